// The steps that bring a live child to its manifest, for a revert, a revision and an adoption alike.
import {
  field,
  filterPaced,
  inTurn,
  isObject,
  jsonEqual,
  mapPaced,
  PathIndex,
  printPath,
  valueAt,
  withValuesAt,
  type FieldPath,
  type KubeObject,
  type ManagedFieldsEntry,
  type Step,
} from '@plumbline/model';
import { eachDifference } from './assess';
import type { Baseline, KeptChange } from './baseline';
import { staleAccountPaths, withLostAllocations } from './built-in-fields';
import { carryKept, pinForeignValues, type Carried } from './carry';
import { claimedEntries, type Claim } from './claim';
import { droppedPaths, undeclaredPaths } from './dropped';
import { fieldsAt } from './field-set';
import { isAboutField, stillShows, undo, type Finding } from './finding';
import { pathOf, pin } from './kept';
import { Ownership } from './ownership';
import type { Policy } from './policy';
import { asServerSpells } from './rebase';

export interface WriteGoal {
  /** Holds the manifest to apply. */
  policy: Policy;
  baseline: Baseline;
  revert: Finding[];
  /** Drift that must stay for now. */
  spare: Finding[];
  adopts?: boolean;
  /** To write before. Drift that was found in one API version can be reverted only in that version. */
  first?: WriteGoal;
  /** Paths that a refusal has shown to be in the way. */
  obstacles?: FieldPath[];
  /** A refusal has shown that the address or port which a Service lost is not to be had again. */
  allocatesAnew?: boolean;
  /** The manifest has just been applied, and only edited defaults are left to write. */
  spellsDefaults?: boolean;
}

export interface WriteSteps extends Pick<Carried, 'body' | 'kept' | 'rebased'> {
  /** To merge-patch first, if any. */
  managedFields?: ManagedFieldsEntry[];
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
  const undeclared = undeclaredPaths(now.all, baseline.declared, body).filter((path) => now.ownersOf(path).length);
  // What we only carried for someone else is theirs again, if they may have it.
  const unapplied = droppedPaths(before.parseOurs(), body, 'leaves').filter((path) => {
    const [found, owners] = [valueAt(live, path), now.ownersOf(path)];
    if (found === undefined) return false;
    if (!owners.length) return !now.weOwn(path) && valueAt(baseline.declared, path) !== undefined;
    return owners.every((owner) => !policy.allows(path, found, owner) && policy.mindsAddition(path, owner));
  });
  return [...undeclared, ...unapplied];
}

export async function writeSteps(goal: WriteGoal, live: KubeObject): Promise<WriteSteps> {
  const { policy, revert, spare, obstacles = [] } = goal;
  const before = new Ownership(goal.baseline.object);
  const now = new Ownership(live, before);
  const carried = await carryKept(policy, await pinForeignValues(goal.baseline, revert, now), live, now);
  const spared = spare.filter(({ path }) => path.length && valueAt(carried.body, now.unitOf(path)) !== undefined);
  const body = withValuesAt(
    carried.body,
    spared.map(({ path, found }) => ({ path, value: found })),
  );

  // The apply itself takes back what it names, but not what was added below that.
  const unnamed = await filterPaced(revert, (one) => {
    if (!isAboutField(one) || one.found === undefined) return false;
    const unit = now.unitOf(one.path);
    if (valueAt(body, unit) === undefined) return true;
    if (one.reorder || unit.length < one.path.length) return false;
    return one.expected === undefined || now.hasParts(unit);
  });
  const claim: Claim = {
    paths: [
      ...(await mapPaced(unnamed, ({ path }) => now.unitOf(path))),
      ...(await inTurn(() => survivors(goal, body, live, before, now))),
      ...carried.dropped,
      ...obstacles,
    ],
    adopts: goal.adopts,
    dropsOtherVersionsOf: unnamed.some(({ owner }) => !owner)
      ? (manager) => !policy.allows([], live, { manager })
      : undefined,
  };
  const claimed = await claimedEntries(live, body.apiVersion, claim);
  const stale = staleAccountPaths(body, live, () =>
    claimed ? new Ownership({ ...live, metadata: { ...live.metadata, managedFields: claimed } }) : now,
  );
  const yielding = PathIndex.of(obstacles);
  const reallocates = revert.length > 0 && !goal.allocatesAnew;
  return {
    managedFields: stale.length
      ? await claimedEntries(live, body.apiVersion, { ...claim, paths: [...claim.paths, ...stale] })
      : claimed,
    body: reallocates ? withLostAllocations(body, goal.baseline.object, live) : body,
    kept: obstacles.length ? carried.kept.filter((one) => !yielding.covers(pathOf(one))) : carried.kept,
    rebased: carried.rebased,
  };
}

/** Each cause costs a look at all the fields beside it. */
const MAX_CAUSES = 100;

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
      .every((owner) => goal.policy.isHandTool(owner) && !goal.policy.allows(path, valueAt(live, path), owner));
  const fieldsOf = (parent: FieldPath): FieldPath[] => {
    const value = valueAt(live, parent);
    return Object.keys(isObject(value) ? value : {}).map((name) => [...parent, field(name)]);
  };
  // The server may name our new field, and not the default that it clashes with: a volume's `emptyDir`.
  const defaultsBeside = (path: FieldPath): FieldPath[] => {
    const item = path.slice(0, -1);
    if (item.at(-1)?.type !== 'item' || valueAt(live, path) !== undefined) return [];
    return fieldsOf(item).filter((one) => !now.ownersOf(one).length);
  };
  const named = forbidden.slice(0, MAX_CAUSES).map((text) => pathOfCause(text, live, now));
  // An allowed value gives way to a revision that changes what is beside it, as one member of a union does to another.
  const allowedBeside = (path: FieldPath): FieldPath[] => {
    const parent = path.slice(0, -1);
    if (parent.length < 2 || !isRevised(goal, { path: parent })) return [];
    return (isInTheWay(path) ? [path] : fieldsOf(parent)).filter(
      (one) => isInTheWay(one) && now.ownersOf(one).length > 0,
    );
  };
  const isNew = (path: FieldPath): boolean => isInTheWay(path) || valueAt(live, path) === undefined;
  return [
    ...named.filter(isNew).flatMap(allowedBeside),
    ...[...named, ...named.flatMap(defaultsBeside)].filter((path) => isInTheWay(path) && isDisowned(path)),
    ...droppedPaths(before.parseOurs(), body, 'tops').filter(
      (path) => isInTheWay(path) && now.ownersOf(path).length > 0,
    ),
  ];
}

function isRevised({ policy, baseline }: WriteGoal, { path }: Pick<Finding, 'path'>): boolean {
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
    spellsDefaults: true,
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
  const after = new Ownership(response);
  const isLeftInPart = (one: Finding): boolean =>
    one.expected === undefined &&
    valueAt(response, one.path) !== undefined &&
    valueAt(steps.body, one.path) === undefined &&
    after.ownersOf(one.path).length > 0 &&
    !after.weOwn(one.path);
  const declared = new Set(declaredEdits(goal, response));
  const standing = [...goal.revert, ...goal.spare].filter(
    (one) => isOurConcern(one) && (stillShows(response, one) || isLeftInPart(one)) && !declared.has(one),
  );
  const paths = new Set(standing.map(({ path }) => printPath(path)));
  const respelled = (one: KeptChange): KeptChange => ({
    ...one,
    original: asServerSpells(one.original, valueAt(steps.body, pathOf(one)), valueAt(response, pathOf(one))),
  });
  const kept = steps.kept
    .filter(({ path, pinned }) => !(pinned && paths.has(path)))
    .map((one) => (steps.rebased.has(one.path) ? respelled(one) : one));
  return {
    standing,
    baseline: { object: undo({ ...response, status: undefined }, standing), declared: goal.policy.declared, kept },
  };
}

/** The live object as `steps` would leave it, before the server's defaults. A claim cannot be tried by a dry run. */
export async function predict(
  { policy }: WriteGoal,
  { managedFields, body }: WriteSteps,
  live: KubeObject,
): Promise<KubeObject> {
  const claimed = new Ownership({ ...live, metadata: { ...live.metadata, managedFields } }, new Ownership(live));
  const ours = claimed.parseOurs();
  const isOursAlone = (path: FieldPath): boolean => !claimed.ownersOf(path).length;
  const dropped = await mapPaced(await inTurn(() => droppedPaths(ours, body, 'tops')), (path) =>
    isOursAlone(path) ? [path] : droppedPaths(fieldsAt(ours, path)!, undefined, 'leaves', path).filter(isOursAlone),
  );
  const removals = dropped.flat().map((path) => ({ path, value: undefined }));
  const left = await inTurn(() => withValuesAt(live, removals));
  const isSet = ({ path, expected, reorder }: Finding): boolean =>
    !reorder &&
    (expected !== undefined ||
      (claimed.unitOf(path).length < path.length && valueAt(body, claimed.unitOf(path)) !== undefined));
  return undo(left, await filterPaced(eachDifference(body, left, policy), isSet));
}
