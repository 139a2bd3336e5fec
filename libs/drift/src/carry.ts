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
  type Edit,
  type FieldPath,
  type Json,
  type KubeObject,
} from '@plumbline/model';
import { eachDifference } from './assess';
import type { Baseline, KeptChange } from './baseline';
import { split, type ListKeying } from './compare';
import { isAboutField, type Finding } from './finding';
import { itemFollower } from './follow-item';
import { editorOf, foreignPaths, isRevoked, keptOf, pathOf, pin } from './kept';
import { Ownership } from './ownership';
import type { Policy } from './policy';
import { isAboutList, rebase } from './rebase';

export interface Carried {
  /** The manifest, with the values that it carries. */
  body: KubeObject;
  /** What is still kept under that manifest. */
  kept: KeptChange[];
  /** The lists in `body` that join a revision with an allowed edit. */
  rebased: Set<string>;
  /** Values that the revision does away with. Another manager holds them, so leaving them out is not enough. */
  dropped: FieldPath[];
}

function hasEnclosingItem(object: KubeObject, path: FieldPath): boolean {
  const depth = path.slice(0, -1).findLastIndex(({ type }) => type !== 'field');
  return valueAt(object, path.slice(0, depth + 1)) !== undefined;
}

class Carrier {
  private readonly edits: Edit[] = [];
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
    return { body: withValuesAt(this.policy.declared, this.edits), kept: [...this.kept.values()], rebased, dropped };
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

  private carryUnrevised(one: KeptChange, path: FieldPath): void {
    const { policy, baseline, live, ownership } = this;
    const from = pathOf(one);
    const value = valueAt(baseline.object, from);
    const isAllowed = policy.allows(path, value, editorOf(one, ownership));
    const isDeclared = valueAt(policy.declared, path) !== undefined;
    if (isDeclared && !isAllowed) return;
    // The revision has taken away what allowed it, such as a role's aggregationRule. But the first key that it declares
    // in a Secret must not cost the keys that a controller has put there, which may exist nowhere else.
    if (isRevoked(policy, path, value, one, ownership)) return policy.isInData(path) ? undefined : this.drop(from);
    if (this.carried.covers(from)) return this.keep(one, path);

    const unit = ownership.unitOf(path);
    const isInDeclaredWhole =
      unit.length < path.length && [policy.declared, baseline.declared].some((one) => valueAt(one, unit) !== undefined);
    const restsOnUs = isAllowed && ownership.weOwn(path) && !ownership.ownersOf(path).length;
    if (!(one.pinned || isDeclared || isInDeclaredWhole || restsOnUs)) return this.keep(one, path);
    // A value in an item that the revision drops goes with it. A pin may stand in another manager's item.
    const fits =
      hasEnclosingItem(policy.declared, path) ||
      (one.pinned && !hasEnclosingItem(baseline.declared, from) && hasEnclosingItem(live, from));
    if (!fits) return;
    this.edits.push({ path, value });
    this.carried.add(from, 'as it is');
    this.keep(one, path);
  }

  private carryRevised(one: KeptChange, path: FieldPath): void {
    const { policy, baseline, ownership } = this;
    const from = pathOf(one);
    const [was, wanted] = [valueAt(baseline.declared, from), valueAt(policy.declared, path)];
    const [original, edited] = [one.original, valueAt(baseline.object, from)];
    const isAllowed = policy.allows(path, edited, editorOf(one, ownership));
    if (one.pinned && !isAllowed) return;

    // The revision may leave alone the very keys or items that were edited.
    const parts = split({ path: from, expected: original, found: edited }, this.keying);
    if (parts && edited !== undefined) {
      const finer = parts.filter(({ reorder }) => !reorder);
      for (const part of finer) this.carry({ ...one, path: printPath(part.path), original: part.expected });
      return;
    }

    const versions = { was, wanted, original, edited };
    const mayStay = isAllowed && !parts && isAboutList(versions) && hasEnclosingItem(policy.declared, path);
    const value = mayStay ? rebase(versions) : wanted;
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

  /** Inside a value that the server holds whole, the manifest's own value for that whole does it. */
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

/** Dropping a field brings back a default, but not another manager's value: that we must write. */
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
  return pin(baseline, await filterPaced(undeclared, await foreignPaths(baseline, new Ownership(baseline.object))));
}

/**
 * The baseline from which an adoption starts. It keeps what the rules allow, such as an autoscaler's replicas. A list
 * that is allowed also gets the declared items that it lacks.
 */
export async function baselineAtAdoption(live: KubeObject, policy: Policy): Promise<Baseline> {
  const allowed = await filterPaced(
    eachDifference(policy.declared, live, policy),
    ({ path, found, owner }) => owner !== undefined && policy.allows(path, found, owner),
  );
  const joined = ({ expected: wanted, found: edited }: Finding): Json | undefined =>
    rebase({ was: undefined, wanted, original: undefined, edited });
  const lists = allowed.filter(({ expected, found }) => Array.isArray(expected) && Array.isArray(found));
  const object = withValuesAt(
    live,
    lists.map((one) => ({ path: one.path, value: joined(one) })),
  );
  return { object, declared: policy.declared, kept: await mapPaced(allowed, (one) => keptOf(one, one.expected)) };
}
