// An apply must not undo what is allowed: it carries those live values in place of the declared ones. But what a revision
// itself changes takes effect, so an allowed value stays only while the declared value at its path stays.
import {
  filterPaced,
  jsonEqual,
  mapPaced,
  PathIndex,
  printPath,
  valueAt,
  withValuesAt,
  type FieldPath,
  type Json,
  type KubeObject,
} from '@plumbline/model';
import { eachRuledPart } from './assess';
import type { Baseline, KeptChange } from './baseline';
import { split, type ListKeying } from './compare';
import { isAboutField, type Finding } from './finding';
import { itemFollower } from './follow-item';
import { withCopiesFrom, type Copy } from './item-order';
import { editorOf, foreignPaths, isRevoked, keptOf, pathOf, pin } from './kept';
import { Ownership } from './ownership';
import type { Policy } from './policy';
import { isAboutList, rebase } from './rebase';

export interface Carried {
  /** The manifest, with the values that it carries. */
  body: KubeObject;
  /** What is still kept under that manifest. */
  kept: KeptChange[];
  /** The paths of the lists in `body` that join a revision with an allowed edit. */
  rebased: Set<string>;
  /** Values that the revision does away with. Another manager owns them, so leaving them out is not enough. */
  dropped: FieldPath[];
}

/** Whether `object` has the innermost list item that `path` leads through. True where the path leads through none. */
function hasEnclosingItem(object: KubeObject, path: FieldPath): boolean {
  const depth = path.slice(0, -1).findLastIndex(({ type }) => type !== 'field');
  return valueAt(object, path.slice(0, depth + 1)) !== undefined;
}

/** In its methods, `from` is a kept change's path under the last manifest, and `path` is the same field under the new one. */
class Carrier {
  private readonly edits: Copy[] = [];
  private readonly kept = new Map<string, KeptChange>();
  private readonly rebased = new Set<string>();
  private readonly dropped: FieldPath[] = [];
  /** Paths of the baseline whose value is in the body with all that is below it, and whether it had to be rebased. */
  private readonly carried = new PathIndex<'as it is' | 'rebased'>([]);
  private readonly follow: (path: FieldPath) => FieldPath | undefined;
  private readonly keying: ListKeying;

  constructor(
    private readonly policy: Policy,
    private readonly baseline: Baseline,
    private readonly live: KubeObject,
    private readonly ownership: Ownership,
  ) {
    this.follow = itemFollower(baseline.declared, policy.declared);
    this.keying = policy.keyingOf(live, ownership);
  }

  async carryAll(): Promise<Carried> {
    await mapPaced(this.baseline.kept, (one) => this.carry(one));
    const { rebased, dropped } = this;
    const body = withCopiesFrom(this.baseline.object, this.policy.declared, this.edits);
    return { body, kept: [...this.kept.values()], rebased, dropped };
  }

  private carry(one: KeptChange): void {
    const { policy, baseline, live } = this;
    const from = pathOf(one);
    const path = this.follow(from);
    if (!path || this.carried.covering(from).includes('rebased')) return;
    if (!one.pinned && !hasEnclosingItem(live, from)) return;
    const isRevised = !jsonEqual(valueAt(baseline.declared, from), valueAt(policy.declared, path));
    if (isRevised) this.carryRevised(one, path);
    else this.carryUnrevised(one, path);
  }

  /** The manifest says the same at this path as before. */
  private carryUnrevised(one: KeptChange, path: FieldPath): void {
    const { policy, baseline, live, ownership } = this;
    const from = pathOf(one);
    const value = valueAt(baseline.object, from);
    const isAllowed = policy.allows(path, value, editorOf(one, ownership));
    const isDeclared = valueAt(policy.declared, path) !== undefined;
    if (isDeclared && !isAllowed) return;
    if (isRevoked(policy, path, value, one, ownership)) {
      // The revision has taken away what allowed the value, such as a role's aggregationRule. But the first key that it
      // declares in a Secret must not cost the keys that a controller has put there, which may exist nowhere else.
      if (!policy.isInData(path)) this.drop(from);
      return;
    }
    if (this.carried.covers(from)) return this.keep(one, path);

    // The body needs the value only if the apply would otherwise overwrite or remove it.
    const unit = ownership.unitOf(path);
    const isInDeclaredAtomic =
      unit.length < path.length &&
      [policy.declared, baseline.declared].some((manifest) => valueAt(manifest, unit) !== undefined);
    const isOursAlone = isAllowed && ownership.weOwn(path) && !ownership.ownersOf(path).length;
    const needsCarrying = one.pinned || isDeclared || isInDeclaredAtomic || isOursAlone;
    if (!needsCarrying) return this.keep(one, path);

    // A value in an item that the revision drops goes with it. A pin may stand in another manager's item.
    const isPinInOthersItem = one.pinned && !hasEnclosingItem(baseline.declared, from) && hasEnclosingItem(live, from);
    if (!hasEnclosingItem(policy.declared, path) && !isPinInOthersItem) return;
    this.edits.push({ path, value, from });
    this.carried.add(from, 'as it is');
    this.keep(one, path);
  }

  /** The revision changes this path too. It wins, except in the parts of a map or a list that it leaves alone. */
  private carryRevised(one: KeptChange, path: FieldPath): void {
    const { policy, baseline, ownership } = this;
    const from = pathOf(one);
    const was = valueAt(baseline.declared, from);
    const wanted = valueAt(policy.declared, path);
    const { original } = one;
    const edited = valueAt(baseline.object, from);
    const versions = { was, wanted, original, edited };
    const joined = isAboutList(versions) ? rebase(versions, policy.hasRuleBelow(path)) : undefined;
    // A rule may ask that the declared items be in the list. Only the joined list can have those of the revision.
    const isAllowed = [edited, joined ?? edited].some((value) => policy.allows(path, value, editorOf(one, ownership)));
    if (one.pinned && !isAllowed) return;

    // The revision may leave alone the very keys or items that were edited.
    const parts = split({ path: from, expected: original, found: edited }, this.keying);
    if (parts && edited !== undefined) {
      const finer = parts.filter(({ reorder }) => !reorder);
      for (const part of finer) this.carry({ ...one, path: printPath(part.path), original: part.expected });
      return;
    }

    const mayStay = isAllowed && !parts && isAboutList(versions) && hasEnclosingItem(policy.declared, path);
    const value = mayStay ? joined : wanted;
    if (value === undefined) this.drop(from);
    if (jsonEqual(value, wanted)) return;
    this.edits.push({ path, value });
    this.carried.add(from, 'rebased');
    this.rebased.add(printPath(path));
    this.keep({ ...one, original: wanted }, path);
  }

  private keep(one: KeptChange, path: FieldPath): void {
    const text = printPath(path);
    this.kept.set(text, { ...one, path: text });
  }

  /** Has the value claimed, so that the apply removes it. That is needless where the manifest declares its unit, which overwrites it. */
  private drop(path: FieldPath): void {
    const unit = this.ownership.unitOf(path);
    if (valueAt(this.live, path) !== undefined && valueAt(this.policy.declared, unit) === undefined)
      this.dropped.push(unit);
  }
}

/** The manifest of `policy` with the kept values of `baseline`. */
export function carryKept(
  policy: Policy,
  baseline: Baseline,
  live: KubeObject,
  ownership: Ownership,
): Promise<Carried> {
  return new Carrier(policy, baseline, live, ownership).carryAll();
}

/** Pins the edited values that another manager had set. Dropping a field brings back a default, but such a value we must write ourselves. */
export async function pinForeignValues(
  baseline: Baseline,
  findings: readonly Finding[],
  ownership: Ownership,
): Promise<Baseline> {
  const units = await mapPaced(findings.filter(isAboutField), ({ path }) => ownership.unitOf(path));
  const undeclared = await filterPaced(
    units,
    (path) => valueAt(baseline.object, path) !== undefined && valueAt(baseline.declared, path) === undefined,
  );
  if (!undeclared.length) return baseline;
  const wasForeign = await foreignPaths(baseline, new Ownership(baseline.object));
  return pin(baseline, await filterPaced(undeclared, wasForeign));
}

/**
 * The baseline from which an adoption starts. It keeps what the rules allow, such as an autoscaler's replicas. A list
 * that is allowed also gets the declared items that it lacks.
 */
export async function baselineAtAdoption(live: KubeObject, policy: Policy): Promise<Baseline> {
  // A value with no manager is a default, unless an autoscaler has scaled it to zero.
  const isEdit = ({ path, found, owner }: Finding): boolean =>
    owner !== undefined || policy.referrersNeeded(path, found, owner).length > 0;
  const allowed = await filterPaced(
    eachRuledPart(policy.declared, live, policy),
    (one) => isEdit(one) && policy.allows(one.path, one.found, one.owner),
  );
  const joined = ({ expected: wanted, found: edited }: Finding): Json | undefined =>
    rebase({ was: undefined, wanted, original: undefined, edited });
  // A rule that would not allow an empty list has found the declared items there. Added again, each would stand twice: once as
  // it is declared, and once with its defaults or weights.
  const mayLackDeclared = ({ path, expected, found, owner }: Finding): boolean =>
    Array.isArray(expected) && Array.isArray(found) && policy.allows(path, [], owner);
  const lists = allowed.filter(mayLackDeclared);
  const object = withValuesAt(
    live,
    lists.map((one) => ({ path: one.path, value: joined(one) })),
  );
  return { object, declared: policy.declared, kept: await mapPaced(allowed, (one) => keptOf(one, one.expected)) };
}
