// New children whose objects exist and are someone else's. They make an upgrade of an adoption, or keep hooks from running.
// Each function throws a KubeError where a workspace leaves its answer in doubt.
import { failedWith, getObject } from '@plumbline/kube';
import { shortNameOf, type Failure, type KubeObject } from '@plumbline/model';
import { positionOf } from '@plumbline/schedule';
import type { CompositionContext, Desired } from '../context';
import { RECHECK_MS, refusal } from '../failure';
import { wasAppliedBy, wasReleasedByEarlierRoot } from '../marks';
import { adviceOnForeign, hasOtherOwner } from '../other-owners';

/** Below a workspace's concurrency, so that reverts still have room. */
const READS_AT_ONCE = 4;

async function foreignObjectOf(context: CompositionContext, { target, ref }: Desired): Promise<KubeObject | undefined> {
  try {
    const live = await getObject(target.connection, ref);
    return live && !live.metadata.deletionTimestamp && !wasAppliedBy(context, live) ? live : undefined;
  } catch (error) {
    if (failedWith(error, 'KindNotFound')) return undefined;
    throw error;
  }
}

/** The first such child, of those that count. A Namespace or a CRD often comes before the first install, so neither does. */
export async function firstForeign(
  context: CompositionContext,
  children: readonly Desired[],
  counts?: (child: Desired, live: KubeObject) => Promise<boolean>,
): Promise<Desired | undefined> {
  const candidates = children.filter(
    ({ ref, placement }) => !placement?.hook && positionOf(ref).tier !== 'prerequisite',
  );
  const isForeign = async (child: Desired): Promise<boolean> => {
    const live = await foreignObjectOf(context, child);
    return live !== undefined && (!counts || counts(child, live));
  };
  for (let start = 0; start < candidates.length; start += READS_AT_ONCE) {
    const some = candidates.slice(start, start + READS_AT_ONCE);
    const index = (await Promise.all(some.map(isForeign))).indexOf(true);
    if (index >= 0) return some[index];
  }
  return undefined;
}

/** No hook runs for a revision that cannot have one of its new children, since it would work on another's application. */
export async function whyNoHookRuns(
  context: CompositionContext,
  adopt: boolean,
  children: readonly Desired[],
): Promise<Failure | undefined> {
  const isOwned = (child: Desired, live: KubeObject): Promise<boolean> => hasOtherOwner(context, child, live);
  const isNotLeftToIt = async ({ target }: Desired, live: KubeObject): Promise<boolean> =>
    !wasReleasedByEarlierRoot(context, target, live);
  const child = await firstForeign(context, children, adopt ? isOwned : isNotLeftToIt);
  if (!child) return undefined;
  const name = shortNameOf(child.ref);
  return adopt
    ? refusal(
        'OwnedElsewhere',
        `${name}: it belongs to another composition, so nothing is written and no hook runs until that releases it`,
        RECHECK_MS,
      )
    : refusal(
        'AlreadyExists',
        `${name}: it exists and is not this composition's, so nothing is written and no hook runs; ${adviceOnForeign(context)}`,
        RECHECK_MS,
      );
}
