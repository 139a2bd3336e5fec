// An apply must not undo what is allowed: it carries those live values in place of the declared ones.
import {
  covers,
  jsonEqual,
  parsePath,
  printPath,
  valueAt,
  withValueAt,
  type FieldPath,
  type KubeObject,
} from '@plumbline/model';
import { differencesOf } from './assess';
import type { Baseline, Kept } from './baseline';
import { kindOfChange } from './compare';
import { isAboutField, type Finding } from './finding';
import { followItems } from './follow-item';
import { Ownership } from './ownership';
import type { Policy } from './policy';
import { earlierManager } from './verdict';

/** A value in an item that the revision drops goes with it. */
function hasEnclosingItem(body: KubeObject, path: FieldPath): boolean {
  const depth = path.slice(0, -1).findLastIndex(({ type }) => type !== 'field');
  return valueAt(body, path.slice(0, depth + 1)) !== undefined;
}

/** The manifest of `policy` with the kept values of `baseline`, and what is still kept under that manifest. */
export function carryKept(
  policy: Policy,
  baseline: Baseline,
  live: KubeObject,
  ownership: Ownership,
): { body: KubeObject; kept: Kept[] } {
  const { declared } = policy;
  let body = declared;
  const kept = baseline.kept.flatMap((one) => {
    const from = parsePath(one.path);
    const path = followItems(from, baseline.declared, declared);
    if (!path) return [];
    const value = valueAt(baseline.object, from);
    const [wanted, found] = [valueAt(declared, path), valueAt(live, from)];
    const isAllowed = policy.allows(
      path,
      kindOfChange({ expected: one.original, found: value }),
      one.manager ?? undefined,
    );
    const isDeclared = wanted !== undefined;
    if ((isDeclared && !isAllowed) || (!one.pinned && !hasEnclosingItem(live, from))) return [];
    // An edit has replaced the value, and the revision declares that edit.
    const isRevised = !jsonEqual(wanted, valueAt(baseline.declared, from));
    if (isRevised && jsonEqual(found, wanted) && !jsonEqual(found, value)) return [];

    const followed = [{ ...one, path: printPath(path) }];
    const unit = ownership.unitOf(path);
    const isInDeclaredWhole = unit.length < path.length && valueAt(declared, unit) !== undefined;
    const restsOnUs = isAllowed && ownership.weOwn(path) && !ownership.ownersOf(path).length;
    if (!(one.pinned || isDeclared || isInDeclaredWhole || restsOnUs)) return followed;
    // A pin may stand in another manager's item, but never brings back one that the revision drops.
    const fits =
      hasEnclosingItem(body, path) ||
      (one.pinned && !hasEnclosingItem(baseline.declared, from) && hasEnclosingItem(live, from));
    if (fits) body = withValueAt(body, path, value);
    return fits ? followed : [];
  });
  return { body, kept };
}

export function pin(baseline: Baseline, paths: readonly FieldPath[]): Baseline {
  return paths.reduce((rest, path) => {
    const text = printPath(path);
    const earlier = rest.kept.find((one) => one.path === text);
    const others = rest.kept.filter((one) => !covers(path, parsePath(one.path)));
    return { ...rest, kept: [...others, { path: text, manager: null, ...earlier, pinned: true }] };
  }, baseline);
}

/** Dropping a field brings back a default, but not another manager's value: that we must write. */
export function pinForeignValues(baseline: Baseline, findings: readonly Finding[], ownership: Ownership): Baseline {
  const undeclared = findings
    .filter(isAboutField)
    .map(({ path }) => ownership.unitOf(path))
    .filter((path) => valueAt(baseline.declared, path) === undefined && valueAt(baseline.object, path) !== undefined);
  if (!undeclared.length) return baseline;
  const before = new Ownership(baseline.object);
  return pin(
    baseline,
    undeclared.filter((path) => earlierManager({ baseline, before }, path) !== undefined),
  );
}

/** The baseline from which an adoption starts. It keeps what the rules allow, such as an autoscaler's replicas. */
export function baselineAtAdoption(live: KubeObject, policy: Policy): Baseline {
  const kept = differencesOf(policy.declared, live, policy)
    .filter((one) => one.owner && policy.allows(one.path, kindOfChange(one), one.owner.manager))
    .map(({ path, owner, expected }) => ({
      path: printPath(path),
      manager: owner?.manager ?? null,
      original: expected,
    }));
  return { object: live, declared: policy.declared, kept };
}
