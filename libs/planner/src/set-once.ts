// The step of a render that puts first values in place of a revision's own. Whatever follows sees an ordinary manifest.
import pLimit from 'p-limit';
import { digestOf, field, inTurn, isObject, jsonEqual, mapPaced, MASK, matchesTarget } from '@plumbline/model';
import { namesChild, overlaps, parsePath, shortNameOf, valueAt, withValuesAt } from '@plumbline/model';
import type { Edit, Failure, FieldPath, KubeObject, Spec } from '@plumbline/model';
import type { CompositionContext, Desired, Origin } from './context';
import { joinNotes } from './dry-run';
import { EarlierStates, OWNED_ELSEWHERE, type EarlierState } from './earlier-states';
import { RECHECK_MS, refusal } from './failure';
import { certificateNote } from './kept-certificates';
import { contentOf, hasSameData, isChecksum, isConfig, isLasting, STAMP, stampOf, Stamps } from './kept-checksums';
import { mayHavePods, podUsesOf } from './pod-uses';
import { childKey, type Rendering } from './rendering';
import { hasPlaceFor, SetOnceRules, valuesIn } from './set-once-paths';
import type { Viewer } from './viewer-plan';

const BATCH = 128;
/** Below a workspace's concurrency, so that reverts still have room. */
const CONCURRENCY = 4;
/** In a viewer's plan, for a Secret's key that stays though the manifest has dropped it. */
const STAND_IN = 'AAAA';

/** A child, and its object as it was before the overrides. */
export interface Added {
  given: KubeObject;
  desired: Desired;
}

interface Targeted extends Added {
  patterns: FieldPath[];
}

/** What becomes of a child. `kept` are first values, and `stamp` is the edit of its stamp, if it is to have one. */
interface Settled {
  kept: Edit[];
  stamp?: Edit;
  note?: string;
}

const namespaceOf = ({ target, ref }: Desired): string => `${target.id}/${ref.namespace ?? ''}`;

function hasChecksum({ desired: { ref, object }, patterns }: Targeted): boolean {
  return patterns.length > 0 && mayHavePods(ref) && valuesIn(object, patterns).some(({ path }) => isChecksum(path));
}

/** A live object gives only the values that the manifest declares or `setOnce` names singly, and none of its defaults. */
function valuesOf({ object, isDeclared }: EarlierState, { desired, patterns }: Targeted): Edit[] {
  if (isDeclared) return valuesIn(object, patterns);
  const single = patterns.filter(
    (path) => !isObject(valueAt(object, path)) && path.every(({ type }) => type !== 'any'),
  );
  return valuesIn(object, [...valuesIn(desired.object, patterns).map(({ path }) => path), ...single]);
}

/** A kept value that a blueprint once took from a Secret stays secret, whatever the blueprint puts there now. */
function originOf({ origin }: Desired, earlier: EarlierState | undefined, kept: Edit[]): Origin | undefined {
  if (!origin) return undefined;
  const isKept = (text: string): boolean => kept.some(({ path }) => overlaps(parsePath(text), path));
  const more = earlier?.secretPaths.filter((text) => !origin.secretPaths.includes(text) && isKept(text)) ?? [];
  return more.length ? { ...origin, secretPaths: [...origin.secretPaths, ...more] } : origin;
}

export class FirstValues {
  private readonly rules: SetOnceRules;
  private states?: Promise<EarlierStates>;

  constructor(
    private readonly context: CompositionContext,
    private readonly spec: Spec,
    private readonly rendering: Rendering,
    private readonly viewer: Viewer | undefined,
  ) {
    this.rules = new SetOnceRules(spec.setOnce ?? []);
  }

  /** For a blueprint's child, whose dependents wait for it. Undefined where it has become a fault. */
  async keepIn(added: Added): Promise<Desired | undefined> {
    const child = this.targeted(added);
    if (child.patterns.length) await this.settle([child], (_, earlier) => ({ kept: this.keptOf(child, earlier) }));
    return this.rendering.children.get(childKey(added.desired.target.id, added.desired.ref));
  }

  /** For manifests. The workloads with a checksum go last, since they follow the Secrets and ConfigMaps. */
  async keepInAll(added: Added[]): Promise<void> {
    const children = await mapPaced(added, (one) => this.targeted(one));
    const workloads = new Set((await mapPaced(children, (child) => (hasChecksum(child) ? [child] : []))).flat());
    const namespaces = await this.namespacesOf(workloads);
    const stampsOf = ({ desired }: Added): Stamps | undefined =>
      isConfig(desired.ref) && isLasting(desired.object) ? namespaces.get(namespaceOf(desired)) : undefined;

    const others = children.filter((child) => !workloads.has(child) && (child.patterns.length || stampsOf(child)));
    await this.settle(others, (child, earlier) => {
      const stamps = stampsOf(child);
      return stamps ? this.settleConfig(child, earlier, stamps) : { kept: this.keptOf(child, earlier) };
    });
    // Without all the stamps nothing is compared. The render that follows a fault catches up.
    const compares = this.spec.mode !== 'observe' && !this.rendering.faults.some(({ ref }) => isConfig(ref));
    await this.settle([...workloads], (child, earlier) => {
      const { digest } = namespaces.get(namespaceOf(child.desired))!;
      return this.settleWorkload(child, earlier, compares ? digest : stampOf(earlier?.object));
    });
  }

  private targeted(added: Added): Targeted {
    const { ref, origin } = added.desired;
    return { ...added, patterns: this.rules.patternsFor({ ...ref, id: origin?.id }) };
  }

  private earlierStates(): Promise<EarlierStates> {
    return (this.states ??= EarlierStates.open(this.context, this.spec, this.viewer));
  }

  private async namespacesOf(workloads: Set<Targeted>): Promise<Map<string, Stamps>> {
    const namespaces = new Map<string, Stamps>();
    if (!workloads.size) return namespaces;
    const states = await this.earlierStates();
    await mapPaced(workloads, ({ desired }) => {
      const stamps = namespaces.get(namespaceOf(desired)) ?? new Stamps();
      namespaces.set(namespaceOf(desired), stamps);
      if (states.isApplied(desired)) for (const use of podUsesOf(desired.object) ?? []) stamps.inUse.add(use);
    });
    return namespaces;
  }

  private async settle(
    children: Targeted[],
    decide: (child: Targeted, earlier: EarlierState | undefined) => Settled,
  ): Promise<void> {
    const limit = pLimit(CONCURRENCY);
    for (let start = 0; start < children.length; start += BATCH) {
      const batch = children.slice(start, start + BATCH);
      const states = await this.earlierStates();
      await states.load(batch.map(({ desired }) => desired));
      await limit.map(batch, async (child) => {
        const { desired, patterns } = child;
        try {
          const earlier = await states.of(desired, [...patterns, STAMP]);
          if (earlier !== OWNED_ELSEWHERE)
            return await inTurn(() => this.replace(desired, earlier, decide(child, earlier)));
          const message = 'it belongs to another composition, which must release it first';
          this.fail(desired, refusal('OwnedElsewhere', message, RECHECK_MS));
        } catch (error) {
          this.fail(desired, this.rendering.failureOf(error));
        }
      });
    }
  }

  /** Without its first values a child must not be written, so it leaves this render. */
  private fail({ target, ref, placement }: Desired, failure: Failure): void {
    this.rendering.children.delete(childKey(target.id, ref));
    this.rendering.faults.push({ workspace: target.name, ref, failure, placement });
  }

  private replace(desired: Desired, earlier: EarlierState | undefined, { kept, stamp, note }: Settled): void {
    // A first value may be all of the annotations.
    const object = this.rendering.withLimit(withValuesAt(desired.object, stamp ? [...kept, stamp] : kept));
    const origin = originOf(desired, earlier, kept);
    this.rendering.children.set(childKey(desired.target.id, desired.ref), {
      ...desired,
      object,
      origin,
      hash: this.rendering.hashOf(object, origin),
      note: joinNotes(desired.note, note, certificateNote(desired.object, kept)),
    });
  }

  private keptOf(child: Targeted, earlier: EarlierState | undefined): Edit[] {
    const { object, ref } = child.desired;
    if (!earlier || this.spec.rotate?.some((entry) => namesChild(entry, ref))) return [];
    const isOverridden = this.overriddenIn(child);
    const kept = valuesOf(earlier, child).filter(({ path }) => hasPlaceFor(object, path) && !isOverridden(path));
    if (!this.viewer) return kept;
    // A viewer's plan compares such a child masked, so the manifest's own value serves as well as the first one.
    return kept.flatMap(({ path, value }) => {
      if (!JSON.stringify(value).includes(MASK)) return [{ path, value }];
      return valueAt(object, path) === undefined ? [{ path, value: STAND_IN }] : [];
    });
  }

  /** An override or an accepted edit is someone's choice of a value, and so wins. */
  private overriddenIn({ given, desired: { ref, origin, object } }: Targeted): (path: FieldPath) => boolean {
    const overrides = this.spec.overrides?.filter(({ target }) => matchesTarget(target, { ...ref, id: origin?.id }));
    if (!overrides?.length) return () => false;
    return (path) => {
      const spellings = ref.kind === 'Secret' ? [path, [field('stringData'), ...path.slice(1)]] : [path];
      const isPatched = overrides.some(({ patch }) => spellings.some((one) => valueAt(patch, one) !== undefined));
      return isPatched || !jsonEqual(valueAt(given, path), valueAt(object, path));
    };
  }

  private settleConfig(child: Targeted, earlier: EarlierState | undefined, stamps: Stamps): Settled {
    const { ref, object } = child.desired;
    const kept = this.keptOf(child, earlier);
    const config = withValuesAt(object, kept);
    const changes = earlier ? !hasSameData(config, earlier) : stamps.inUse.has(shortNameOf(ref));
    const stamp = changes && this.spec.mode !== 'observe' ? this.newStamp(config) : stampOf(earlier?.object);
    if (stamp) stamps.add(ref, stamp);
    return { kept, stamp: { path: STAMP, value: stamp } };
  }

  /** A viewer can read a stamp, so it is keyed, and a viewer's plan makes none that could be compared with it. */
  private newStamp(config: KubeObject): string {
    return this.viewer ? 'new' : digestOf([this.context.salt, this.context.id, contentOf(config)]);
  }

  private settleWorkload(child: Targeted, earlier: EarlierState | undefined, digest: string | undefined): Settled {
    const kept = this.keptOf(child, earlier);
    const stamp = { path: STAMP, value: digest };
    if (!earlier) return { kept, stamp };
    if (stampOf(earlier.object) !== digest) {
      const note = 'a Secret or a ConfigMap has changed, so its checksums are not kept';
      return { kept: kept.filter(({ path }) => !isChecksum(path)), stamp, note };
    }
    return {
      kept,
      stamp,
      note: this.viewer && "a viewer's plan cannot tell whether a new secret value restarts its pods",
    };
  }
}
