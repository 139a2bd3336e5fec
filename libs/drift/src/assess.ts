// Compares a live child with its baseline, and sorts the differences.
import {
  inTurn,
  jsonEqual,
  mapPaced,
  printPath,
  valueAt,
  type FieldPath,
  type KubeObject,
  type ManagedFieldsEntry,
} from '@plumbline/model';
import { guardedPart, type Baseline } from './baseline';
import { compare, split, type Difference } from './compare';
import { isAboutField, replacementFinding, undo, type Finding, type Judged } from './finding';
import { withCopiesFrom } from './item-order';
import { foreignPaths, keptWith, pathOf, withoutRevoked } from './kept';
import { isOurApplyEntry, Ownership, withManagedFields } from './ownership';
import type { Policy } from './policy';
import { isDrift, joinPositions, judge, type Comparison } from './verdict';

/** What else than an edit may explain a difference. */
export interface AssessOptions {
  /** The manifest of a revision that is still to be applied. What it changes is not drift. */
  upcoming?: KubeObject;
  /** One of our writes may have landed unrecorded, so a change that no other manager made may be ours. */
  unfinished?: boolean;
  /** The object as that write leaves it. A field that it has was not removed by the write. */
  landed?: KubeObject;
  /** Paths whose live value the server itself supplies. */
  derived?: readonly FieldPath[];
}

export interface Assessment {
  /** The drift. */
  findings: Finding[];
  /** The baseline, once the differences that are not drift have joined it. With none, it is the very object that was given. */
  baseline: Baseline;
  /** Those differences, apart from the server's own. */
  tolerated?: Judged[];
  /** The edits that are no drift because `upcoming` has their values. They do not join the baseline. */
  early?: Finding[];
}

/** Finds the drift of `live`. An object may have a hundred thousand differences, so the work is done in slices. */
export async function assess(
  stored: Baseline,
  live: KubeObject,
  policy: Policy,
  options: AssessOptions = {},
): Promise<Assessment> {
  const before = new Ownership(stored.object);
  const now = new Ownership(live, before);
  await inTurn(() => now.all); // Parsing managedFields may take a turn of the event loop by itself.
  const baseline = await withoutRevoked(stored, policy, now);
  const wasForeign = await foreignPaths(baseline, before);
  const judged = await judgeAll({ policy, now, keying: policy.keyingOf(live, now), wasForeign }, baseline, live);

  const { upcoming, unfinished, landed } = options;
  const derived = new Set(options.derived?.map(printPath));
  const isReplaced = live.metadata.uid !== baseline.object.metadata.uid;
  const isWiped = !live.metadata.managedFields?.some(isOurApplyEntry);
  const isUndeclared = ({ path }: Finding): boolean => valueAt(policy.declared, path) === undefined;

  const mayBeOurWrite = (difference: Judged): boolean => {
    const { path, expected, found, owner } = difference;
    if (!unfinished || owner) return false;
    // A write of ours leaves our entry in managedFields. Without that entry, an addition that no manifest has is someone else's.
    const isUnwantedAddition =
      expected === undefined && isUndeclared(difference) && valueAt(upcoming, path) === undefined;
    if (isWiped && !isReplaced && isUnwantedAddition) return false;
    const isRemovedByOthers = found === undefined && valueAt(landed, path) !== undefined;
    return !isRemovedByOthers;
  };
  const anticipatesRevision = ({ path, found, verdict }: Judged): boolean =>
    verdict === 'drift' &&
    upcoming !== undefined &&
    jsonEqual(valueAt(upcoming, path), found) &&
    !jsonEqual(valueAt(policy.declared, path), found);
  const isSetByServer = (difference: Judged): boolean => {
    if (derived.size > 0 && derived.has(printPath(difference.path))) return true;
    // Whoever makes an object owns all that they sent, so the rest is the server's: a new cluster IP, a Job's selector.
    return isReplaced && !difference.owner && isUndeclared(difference) && Boolean(live.metadata.managedFields);
  };

  // What our own write has done, or is about to do, is neither drift nor part of the baseline until that write is stored.
  const counted = judged
    .filter((difference) => !mayBeOurWrite(difference) && !anticipatesRevision(difference))
    .map((difference): Judged => (isSetByServer(difference) ? { ...difference, verdict: 'harmless' } : difference));

  // The server puts a removed default back at once. So where undeclared fields are missing and nothing else has drifted,
  // they went with an allowed change.
  const drift = counted.filter(isDrift);
  const onlyLacksUndeclared = drift.every((finding) => finding.found === undefined && isUndeclared(finding));
  const findings: Finding[] = onlyLacksUndeclared ? [] : drift;
  const tolerated = onlyLacksUndeclared ? counted : counted.filter((difference) => !isDrift(difference));

  const isAllTolerated = tolerated.length === judged.length && !isReplaced;
  return {
    findings: isReplaced && !unfinished ? [replacementFinding(baseline.object, live), ...findings] : findings,
    baseline: await withTolerated(baseline, live, tolerated, isAllTolerated, policy),
    tolerated: tolerated.filter((difference) => !isSetByServer(difference)),
    early: upcoming ? judged.filter(anticipatesRevision) : [],
  };
}

async function judgeAll(
  comparison: Comparison,
  { object: expected, kept }: Baseline,
  live: KubeObject,
): Promise<Judged[]> {
  const differences = compare(guardedPart(expected), guardedPart(live), comparison.keying);
  const wholeAt = (path: FieldPath): Difference => ({
    path,
    expected: valueAt(expected, path),
    found: valueAt(live, path),
  });
  const judged = await mapPaced(differences, (difference) => judge(comparison, difference));
  return joinPositions(judged.flat(), await mapPaced(kept, pathOf), wholeAt);
}

/** The baseline with the differences that are not drift. Where those are all the differences, `live` becomes its object. */
async function withTolerated(
  baseline: Baseline,
  live: KubeObject,
  tolerated: Judged[],
  isAllTolerated: boolean,
  policy: Policy,
): Promise<Baseline> {
  if (!tolerated.length) return baseline;
  const changes = tolerated.filter(({ reorder, verdict }) => !reorder || verdict === 'kept');
  const kept = await keptWith(baseline, changes, policy);
  if (!isAllTolerated) {
    const edits = changes.map(({ path, found }) => ({ path, value: found }));
    return { ...baseline, object: withCopiesFrom(live, baseline.object, edits), kept };
  }
  // After a wipe, only the earlier managedFields still know the list keys and what we applied.
  const isWiped = !live.metadata.managedFields?.some(isOurApplyEntry);
  const { managedFields } = isWiped ? baseline.object.metadata : live.metadata;
  return { ...baseline, object: { ...live, status: undefined, metadata: { ...live.metadata, managedFields } }, kept };
}

/**
 * Assesses a child whose first apply landed unanswered, so that it has no baseline. One is made up: `live` without what
 * others have changed since that apply. `earlier` are the managedFields from before an adoption, and `landed` is the
 * object as the apply leaves it.
 */
export function assessUnanswered(
  live: KubeObject,
  policy: Policy,
  { earlier, landed }: { earlier?: ManagedFieldsEntry[]; landed?: KubeObject },
): Promise<Assessment> {
  const now = new Ownership(live);
  const before = new Ownership(withManagedFields(live, earlier), now);
  const isEditedSince = ({ owner, path, expected }: Finding): boolean => {
    if (!owner || now.weOwn(path)) return false;
    // An undeclared field that had a manager before the adoption came with the object.
    return expected !== undefined || !before.ownersOf(path).length;
  };
  const edits = differencesOf(policy.declared, live, policy).filter(isEditedSince);
  const missing = landed ? missingFrom(live, landed, policy) : [];
  const removals = missing.filter(({ path }) => valueAt(policy.declared, path) !== undefined);
  const asApplied = undo(live, [...edits, ...removals]);
  return assess({ object: asApplied, declared: policy.declared, kept: [] }, live, policy);
}

/** Findings that no manager answers for. They may be a changed CRD's new defaults, so only a dry run can tell. */
export function possibleDefaults(findings: readonly Finding[]): Finding[] {
  return findings.filter((one) => isAboutField(one) && !one.owner && !one.reorder && one.found !== undefined);
}

/** How a live object differs from `applied`, the result of a dry run, apart from what the rules allow. */
export async function assessObserved(applied: KubeObject, live: KubeObject, policy: Policy): Promise<Finding[]> {
  const before = new Ownership(applied);
  const now = new Ownership(live, before);
  const baseline = { object: applied, declared: policy.declared, kept: [] };
  const wasForeign = await foreignPaths(baseline, before);
  const comparison = { policy, now, keying: policy.keyingOf(live, now), wasForeign };
  return (await judgeAll(comparison, baseline, live)).filter(isDrift);
}

/** Every difference between two states, with the manager that owns the live value. Each is found as it is asked for. */
export function* eachDifference(expected: KubeObject, live: KubeObject, policy: Policy): Generator<Finding> {
  const now = new Ownership(live, new Ownership(expected));
  for (const one of compare(guardedPart(expected), guardedPart(live), policy.keyingOf(live, now))) {
    const { path, found, reorder } = one;
    const owner = found === undefined || reorder ? undefined : now.ownersOf(path)[0];
    yield { path, expected: one.expected, found, reorder, owner };
  }
}

/** Like `eachDifference`, but an added subtree comes in its parts where a rule may allow some of them, and none allows it whole. */
export function* eachRuledPart(expected: KubeObject, live: KubeObject, policy: Policy): Generator<Finding> {
  const ownership = new Ownership(live);
  const keying = policy.keyingOf(live, ownership);
  function* partsOf(whole: Finding): Generator<Finding> {
    const { path, found, owner } = whole;
    const isMixed = whole.expected === undefined && policy.hasRuleBelow(path) && !policy.allows(path, found, owner);
    const parts = isMixed ? split(whole, keying) : undefined;
    if (!parts) yield whole;
    else for (const part of parts) yield* partsOf({ ...part, owner: ownership.ownersOf(part.path)[0] });
  }
  for (const difference of eachDifference(expected, live, policy)) yield* partsOf(difference);
}

export function differencesOf(expected: KubeObject, live: KubeObject, policy: Policy): Finding[] {
  return [...eachDifference(expected, live, policy)];
}

/** The fields of `expected` that `live` does not have at all. */
export function missingFrom(live: KubeObject, expected: KubeObject, policy: Policy): Finding[] {
  return differencesOf(expected, live, policy).filter(
    ({ path, found }) => found === undefined && valueAt(live, path) === undefined,
  );
}

/** The declared values that a live object lacks, where no dry run is to be had. Another spelling of a value counts too. */
export function assessDeclared(live: KubeObject, policy: Policy): Finding[] {
  return differencesOf(policy.declared, live, policy).filter(
    (one) =>
      one.expected !== undefined &&
      (one.found !== undefined || valueAt(live, one.path) === undefined) &&
      !policy.allows(one.path, one.found, one.owner),
  );
}
