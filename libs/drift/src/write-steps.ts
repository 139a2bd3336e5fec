// The steps that bring a live child to its manifest, for a revert, a revision and an adoption alike.
import {
  field,
  isObject,
  jsonEqual,
  printPath,
  valueAt,
  withValueAt,
  type FieldPath,
  type Json,
  type KubeObject,
  type ManagedFieldsEntry,
  type Step,
} from '@plumbline/model';
import { differencesOf } from './assess';
import type { Baseline, Kept } from './baseline';
import { staleAccountPaths, withLostAllocations } from './built-in-fields';
import { carryKept, pin, pinForeignValues } from './carry';
import { claimedEntries, type Claim } from './claim';
import { fieldsAt, stepOfKey, type FieldSet } from './field-set';
import { isAboutField, stillShows, undo, type Finding } from './finding';
import { Ownership } from './ownership';
import type { Policy } from './policy';

export interface WriteGoal {
  /** Holds the manifest to apply. */
  policy: Policy;
  baseline: Baseline;
  revert: Finding[];
  /** Drift that must stay for now. */
  spare: Finding[];
  adopts?: boolean;
  /** Paths that a refusal has shown to be in the way. */
  obstacles?: FieldPath[];
  /** A refusal has shown that the address or port which a Service lost is not to be had again. */
  allocatesAnew?: boolean;
}

export interface WriteSteps {
  /** To merge-patch first, if any. */
  managedFields?: ManagedFieldsEntry[];
  body: KubeObject;
  kept: Kept[];
}

/** What we applied before and `body` leaves out. `tops` stops at each dropped parent; otherwise only items are taken whole. */
function droppedPaths(applied: FieldSet, body: Json | undefined, tops: boolean, path: FieldPath = []): FieldPath[] {
  return [...applied.children].flatMap(([key, below]) => {
    const step = stepOfKey(key);
    const value = valueAt(body, [step]);
    const isDropped = value === undefined && (tops || step.type !== 'field' || !below.children.size);
    return isDropped ? [[...path, step]] : droppedPaths(below, value, tops, [...path, step]);
  });
}

/** A dropped field survives an apply if someone else holds it too, or if nobody does. */
function survivors(
  { policy, baseline }: WriteGoal,
  body: KubeObject,
  live: KubeObject,
  before: Ownership,
  now: Ownership,
): FieldPath[] {
  if (baseline.declared === policy.declared) return [];
  return droppedPaths(before.ours, body, false).filter((path) => {
    if (valueAt(live, path) === undefined) return false;
    const owners = now.ownersOf(path);
    const isDrift = ({ manager }: { manager: string }): boolean =>
      !policy.allows(path, 'added', manager) && policy.mindsAddition(path, manager);
    return owners.length ? owners.every(isDrift) : !now.weOwn(path) && valueAt(baseline.declared, path) !== undefined;
  });
}

export function writeSteps(goal: WriteGoal, live: KubeObject): WriteSteps {
  const { policy, revert, spare, obstacles = [] } = goal;
  const before = new Ownership(goal.baseline.object);
  const now = new Ownership(live, before);
  const carried = carryKept(policy, pinForeignValues(goal.baseline, revert, now), live, now);
  const body = spare
    .filter(({ path }) => path.length && valueAt(carried.body, now.unitOf(path)) !== undefined)
    .reduce((rest, { path, found }) => withValueAt(rest, path, found), carried.body);

  // The apply itself takes back what it names, except for what was added below an empty map or list.
  const unnamed = revert.filter((one) => {
    if (!isAboutField(one) || one.found === undefined) return false;
    const unit = now.unitOf(one.path);
    return valueAt(body, unit) === undefined || (one.expected === undefined && unit.length === one.path.length);
  });
  const claim: Claim = {
    paths: [...unnamed.map(({ path }) => now.unitOf(path)), ...survivors(goal, body, live, before, now), ...obstacles],
    adopts: goal.adopts,
    dropsOtherVersionsOf: unnamed.some(({ owner }) => !owner)
      ? (manager) => !policy.allows([], 'changed', manager)
      : undefined,
  };
  const claimed = claimedEntries(live, body.apiVersion, claim);
  const stale = staleAccountPaths(body, live, () =>
    claimed ? new Ownership({ ...live, metadata: { ...live.metadata, managedFields: claimed } }) : now,
  );
  const reallocates = revert.length > 0 && !goal.allocatesAnew;
  return {
    managedFields: stale.length
      ? claimedEntries(live, body.apiVersion, { ...claim, paths: [...claim.paths, ...stale] })
      : claimed,
    body: reallocates ? withLostAllocations(body, goal.baseline.object, live) : body,
    kept: carried.kept,
  };
}

/** The path of a field as a validation error spells it: `spec.containers[0].env`. */
function pathOfCause(text: string, live: KubeObject, ownership: Ownership): FieldPath {
  const path: Step[] = [];
  for (const [, name, index] of text.matchAll(/([^.[\]]+)|\[(\d+)\]/g)) {
    const keys = ownership.listKeysAt(path);
    const item = valueAt(live, [...path, { type: 'index', index: Number(index) }]);
    if (name !== undefined) path.push(field(name));
    else if (!Array.isArray(keys) || !isObject(item)) break;
    else path.push({ type: 'item', keys: Object.fromEntries(keys.map((key) => [key, item[key] as string])) });
  }
  return path;
}

/** What else to claim after a 422: ownerless fields that it calls forbidden or invalid, and all below a parent that the revision drops. */
export function obstaclesIn(
  goal: WriteGoal,
  live: KubeObject,
  body: KubeObject,
  forbidden: readonly string[],
): FieldPath[] {
  const before = new Ownership(goal.baseline.object);
  const now = new Ownership(live, before);
  const isInTheWay = (path: FieldPath): boolean =>
    valueAt(live, path) !== undefined && valueAt(body, path) === undefined;
  const isDisowned = (path: FieldPath): boolean =>
    now
      .ownersOf(path)
      .every(({ manager }) => goal.policy.isHandTool(manager) && !goal.policy.allows(path, 'added', manager));
  // The server may name our new field, and not the default that it clashes with: a volume's `emptyDir`.
  const defaultsBeside = (path: FieldPath): FieldPath[] => {
    const item = path.slice(0, -1);
    const value = item.at(-1)?.type === 'item' && valueAt(live, path) === undefined && valueAt(live, item);
    const siblings = Object.keys(isObject(value) ? value : {}).map((name) => [...item, field(name)]);
    return siblings.filter((one) => !now.ownersOf(one).length);
  };
  const named = forbidden.map((text) => pathOfCause(text, live, now));
  return [
    ...[...named, ...named.flatMap(defaultsBeside)].filter((path) => isInTheWay(path) && isDisowned(path)),
    ...droppedPaths(before.ours, body, true).filter((path) => isInTheWay(path) && now.ownersOf(path).length > 0),
  ];
}

function isRevised({ policy, baseline }: WriteGoal, { path }: Finding): boolean {
  return !jsonEqual(valueAt(policy.declared, path), valueAt(baseline.declared, path));
}

/** The edits that turn out to be what the revision says, in other words: `3000m` for `3`, or `false` for nothing. */
export function declaredEdits(goal: WriteGoal, response: KubeObject): Finding[] {
  return goal.revert.filter((one) => isRevised(goal, one) && stillShows(response, one));
}

/** The goal again, with the baseline's value spelled out where dropping an edited default did not bring it back. */
export function withDefaultsSpelled(goal: WriteGoal, response: KubeObject): WriteGoal | undefined {
  const { policy, baseline } = goal;
  // A revision may bring another default, so there only the edited value itself is wrong.
  const isWrong = (one: Finding): boolean =>
    baseline.declared === policy.declared
      ? !jsonEqual(valueAt(response, one.path), one.expected)
      : stillShows(response, one) && !isRevised(goal, one);
  const missed = goal.revert.filter(
    (one) =>
      isAboutField(one) &&
      one.expected !== undefined &&
      one.found !== undefined &&
      valueAt(policy.declared, one.path) === undefined &&
      isWrong(one),
  );
  if (!missed.length) return undefined;
  return {
    ...goal,
    revert: [],
    baseline: pin(
      baseline,
      missed.map(({ path }) => path),
    ),
  };
}

/** What the response shows of the drift, and the next baseline. A path with standing drift keeps its earlier value. */
export function outcomeOf(
  goal: WriteGoal,
  steps: WriteSteps,
  response: KubeObject,
): { standing: Finding[]; baseline: Baseline } {
  const isOurConcern = (one: Finding): boolean =>
    one.found !== undefined || valueAt(goal.policy.declared, one.path) !== undefined;
  const declared = declaredEdits(goal, response);
  const standing = [...goal.revert, ...goal.spare].filter(
    (one) => isOurConcern(one) && stillShows(response, one) && !declared.includes(one),
  );
  const paths = new Set(standing.map(({ path }) => printPath(path)));
  const kept = steps.kept.filter(({ path, pinned }) => !(pinned && paths.has(path)));
  return {
    standing,
    baseline: { object: undo({ ...response, status: undefined }, standing), declared: goal.policy.declared, kept },
  };
}

/** The live object as `steps` would leave it, before the server's defaults. A claim cannot be tried by a dry run. */
export function predict({ policy }: WriteGoal, { managedFields, body }: WriteSteps, live: KubeObject): KubeObject {
  const claimed = new Ownership({ ...live, metadata: { ...live.metadata, managedFields } }, new Ownership(live));
  const dropped = droppedPaths(claimed.ours, body, true)
    .flatMap((path) =>
      claimed.ownersOf(path).length ? droppedPaths(fieldsAt(claimed.ours, path)!, undefined, false, path) : [path],
    )
    .filter((path) => !claimed.ownersOf(path).length);
  const left = dropped.reduce((rest, path) => withValueAt(rest, path, undefined), live);
  const isSet = ({ path, expected, reorder }: Finding): boolean =>
    !reorder &&
    (expected !== undefined ||
      (claimed.unitOf(path).length < path.length && valueAt(body, claimed.unitOf(path)) !== undefined));
  return undo(left, differencesOf(body, left, policy).filter(isSet));
}
