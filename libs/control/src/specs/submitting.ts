// The one way in which a caller changes a spec: read, derive, check, and write if nothing came between.
import {
  fatesOf,
  isAmendment,
  isTrue,
  nameSchema,
  parseOrRefuse,
  Problem,
  consumerOf,
  reachesWorkspace,
  targetsOf,
  withoutExpired,
  Turns,
} from '@plumbline/model';
import type { HistoryDraft, PathFate, RevisionCause, Scope, Spec } from '@plumbline/model';
import { checkOrder, declaredBy, type Declared } from '@plumbline/planner';
import { tooManyChildren } from '@plumbline/render';
import { checkDependencies, requestRetry, unknownTarget, writeRevision, type Composition } from '@plumbline/store';
import { z } from 'zod';
import { actorOf, isViewer } from '../access/caller';
import { checkIfMatch, etagOf, ifMatchSchema } from '../etags';
import { compositionIfAny, compositionOf, enqueue, type CompositionName } from '../lookups';
import type { Call } from '../operation';
import { currentOf, type Current } from './current';
import type { Draft } from './drafting';
import { checkAccessFits } from './fitting-access';
import { checkIndirectReach } from './indirect-reach';
import { withLapses } from './lapses';
import { checkLimit, inheritsSteering, liftsLimit, scopeOfNext, type KeptRevision } from './limiting';
import { splitPlanTag } from './plan-tags';
import { forecastPrune, needsConfirming, type PruneForecast } from './prune-forecast';
import { checkSendable } from './sendable';
import { settleSpec } from './settling';
import { asViewed } from './viewing';

export const ATTEMPTS = 10;

/** Calls on one replica take turns, so only those on other replicas can make an attempt stale. */
const turns = new Turns(1);

export const submissionOptions = {
  confirmPrune: z
    .boolean()
    .optional()
    .describe('Needed to drop more than half of the children, if they are more than five'),
  ifMatch: ifMatchSchema,
};

export interface Submission extends CompositionName {
  confirmPrune?: boolean;
  ifMatch?: string;
  /** `change`, unless it is given. */
  cause?: RevisionCause;
  /** For the plan of a fleet's member, which a caller may otherwise only amend. */
  isFromFleet?: boolean;
  /** A `PUT` or a rollback, which has what is stalled try again. A change of one rule does not. */
  isDeploy?: boolean;
  /** Absent where the caller sends the manifests, or a blueprint's values, whole. */
  keeps?: KeptRevision;
  /** The fields that the caller has sent, where the others stay as they are. */
  given?: string[];
}

export interface Prepared {
  current?: Current;
  /** The name is that of a composition which the caller may not know of. All else is as if it were free. */
  isTaken: boolean;
  spec: Spec;
  scope: Scope;
  /** It makes a revision even where the spec is as before. */
  isRevised: boolean;
  declared: Declared;
  fates: PathFate[];
  /** Undefined for a new composition, and where only accepted edits change. */
  forecast?: PruneForecast;
}

/** A viewer's `current` has no secret in its spec. */
export type Derive = (current: Current | undefined) => Draft | Promise<Draft>;

export function checkWritable({ name, owner }: Composition): void {
  if (!owner) return;
  const place = consumerOf(owner)?.path ?? 'its workspace';
  const where = owner.type === 'fleet' ? `the fleet "${owner.name}"` : `${owner.kind}/${owner.name} in ${place}`;
  throw new Problem('Conflict', `composition "${name}" is read-only here: change ${where}`);
}

/** All that a submission does short of writing. `plan` stops here. */
export async function prepare(call: Call, submission: Submission, derive: Derive): Promise<Prepared> {
  const { cause = 'change', isFromFleet } = submission;
  const named = await compositionIfAny(call, submission);
  const isTaken = named === 'taken';
  const found = isTaken ? undefined : named;
  checkIfMatch(splitPlanTag(submission.ifMatch).etag, found && etagOf(found.id, found.generation));
  const isLeftToCaller = found?.owner?.type === 'fleet' && (isFromFleet || isAmendment(cause));
  if (found && !isLeftToCaller) checkWritable(found);
  const current = found && (await currentOf(call, found));
  const seen = current && isViewer(call) ? { ...current, spec: await asViewed(call, current.spec) } : current;
  const derived = await derive(seen);
  // An old revision, or a spec that was read a while ago, may still have an accepted edit that has expired.
  const sent = { ...derived, overrides: withoutExpired(derived.overrides, Date.now()) };
  // Only the compositions of roots have dots in their names.
  if (!found) parseOrRefuse(z.object({ composition: nameSchema }), submission);
  const spec = await settleSpec(
    call,
    seen && (cause === 'change' || isFromFleet) ? await withLapses(call, sent, seen) : sent,
    current?.spec,
  );

  const outside = targetsOf(spec).find(
    (target) => !reachesWorkspace(call.access.scope, target) || target.includes('\0'),
  );
  if (outside !== undefined) {
    call.attempts.keepOnly(({ scope }) => reachesWorkspace(scope, outside));
    throw unknownTarget(outside);
  }
  const dependent = { tenantId: call.tenant.id, workspace: submission.workspace, name: submission.composition };
  const declared = await declaredBy(call.db, { ...dependent, id: found?.id, owner: found?.owner }, spec);
  const { limits } = call.parser;
  if (declared.children.length > limits.maxChildren) throw new Problem('TooLarge', tooManyChildren(limits));
  const isInherited = current && (await inheritsSteering(call, current, { spec, declared, given: submission.given }));
  const scope = await scopeOfNext(
    call,
    current,
    spec,
    isAmendment(cause) || isInherited ? 'current' : submission.keeps,
  );
  checkLimit(call, scope, spec, declared);
  checkAccessFits(call, spec, declared, !current);
  await checkIndirectReach(call, submission.workspace, current, { scope, spec, declared });
  if (spec.blueprint) await checkOrder(declared.children, spec);
  if (!isAmendment(cause)) await checkDependencies(call.db, dependent, spec.dependsOn, call.access.scope);
  const isRevised = Boolean(submission.isDeploy && current && (await liftsLimit(call, current, scope, declared)));
  const next = { spec, confirmPrune: submission.confirmPrune, isRevised };
  const forecast = current && !isAmendment(cause) ? await forecastPrune(call, current, next) : undefined;
  return { current, isTaken, spec, scope, isRevised, declared, forecast, fates: fatesOf(seen?.spec, sent, spec) };
}

export interface Submitted extends Pick<Prepared, 'fates'> {
  /** As of this submission, even if a later one has come since. */
  composition: Composition & { spec: Spec };
  created: boolean;
}

/** Whoever sends a stalled composition the spec that it has means it to try again. */
async function retryIfStalled(call: Call, current: Current): Promise<Current> {
  const { id, generation, status } = current;
  if (status.observedGeneration !== generation || !isTrue(status.conditions, 'Stalled')) return current;
  enqueue(call, await requestRetry(call.db, id));
  return { ...current, isRetrying: true };
}

export function submit(
  call: Call,
  submission: Submission,
  derive: Derive,
  entry?: Partial<HistoryDraft>,
): Promise<Submitted> {
  const { tenant, access } = call;
  const { workspace, composition: name, cause, isDeploy } = submission;
  const { presence } = splitPlanTag(submission.ifMatch);
  return turns.take(`${tenant.id}/${workspace}/${name}`, async () => {
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const { current, isTaken, spec, scope, isRevised, declared, forecast, fates } = await prepare(
        call,
        submission,
        derive,
      );
      if (isTaken) throw new Problem('Conflict', `the name "${name}" is taken in this workspace: choose another`);
      await checkSendable(call, spec, current?.spec);
      const { largePrune, guardChange } = forecast ?? {};
      if (largePrune && !submission.confirmPrune) throw needsConfirming(name, largePrune);
      const childCount = declared.children.length;
      const draft = { tenant, workspace, name, basis: current, spec, childCount, entry, guardChange, fates, cause };
      // A member stays its fleet's, whoever accepts an edit there.
      const rights = { owner: current?.owner ?? undefined, scope, isRevised, ...actorOf(access) };
      const outcome = await writeRevision(call.db, { ...draft, ...rights, presence, retriesHooks: isDeploy });
      if (outcome.result === 'stale') continue;
      if (outcome.result === 'unchanged')
        return {
          composition: isDeploy ? await retryIfStalled(call, current!) : current!,
          created: false,
          fates,
        };
      enqueue(call, [outcome]);
      const generation = (current?.generation ?? 0) + 1;
      return {
        composition: { ...(await compositionOf(call, submission)), generation, spec },
        created: !current,
        fates,
      };
    }
    throw new Problem('Conflict', `composition "${name}" keeps being changed by other calls: try again`);
  });
}
