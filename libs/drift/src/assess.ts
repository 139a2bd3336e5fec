// Compares a live child with its baseline, and sorts the differences.
import {
  inTurn,
  jsonEqual,
  mapPaced,
  printPath,
  valueAt,
  withValuesAt,
  type FieldPath,
  type KubeObject,
  type ManagedFieldsEntry,
} from '@plumbline/model';
import { guardedPart, type Baseline } from './baseline';
import { compare, type Difference } from './compare';
import { isAboutField, replacementFinding, undo, type Finding, type Judged } from './finding';
import { foreignPaths, keptWith, withoutRevoked } from './kept';
import { isOurs, Ownership } from './ownership';
import type { Policy } from './policy';
import { joinPositions, judge, type Comparison } from './verdict';

export interface AssessOptions {
  /** The manifest of a revision that is still to be applied. What it changes is not drift. */
  upcoming?: KubeObject;
  /** One of our writes may have landed unrecorded, so what no other manager made may be ours. */
  unfinished?: boolean;
  /** The object as that write leaves it. What it has, the write has not removed. */
  landed?: KubeObject;
  /** Paths whose live value the server itself supplies. */
  derived?: readonly FieldPath[];
}

export interface Assessment {
  findings: Finding[];
  /** With everything that is not drift taken in. The very same object where there was nothing. */
  baseline: Baseline;
}

async function takeIn(
  baseline: Baseline,
  live: KubeObject,
  tolerated: Judged[],
  isAll: boolean,
  policy: Policy,
): Promise<Baseline> {
  if (!tolerated.length) return baseline;
  const values = tolerated.filter(({ reorder, verdict }) => !reorder || verdict === 'kept');
  // After a wipe, only the earlier managedFields still know the list keys and what we applied.
  const { managedFields } = (live.metadata.managedFields?.some(isOurs) ? live : baseline.object).metadata;
  const object = isAll
    ? { ...live, status: undefined, metadata: { ...live.metadata, managedFields } }
    : withValuesAt(
        baseline.object,
        values.map(({ path, found }) => ({ path, value: found })),
      );
  return { ...baseline, object, kept: await keptWith(baseline, values, policy) };
}

async function judgeAll(comparison: Comparison, expected: KubeObject, live: KubeObject): Promise<Judged[]> {
  const differences = compare(guardedPart(expected), guardedPart(live), comparison.keying);
  const wholeAt = (path: FieldPath): Difference => ({
    path,
    expected: valueAt(expected, path),
    found: valueAt(live, path),
  });
  const judged = await mapPaced(differences, (difference) => judge(comparison, difference));
  return joinPositions(judged.flat(), wholeAt);
}

/** An object may have a hundred thousand differences, so the work is done in slices. */
export async function assess(
  stored: Baseline,
  live: KubeObject,
  policy: Policy,
  evidence: AssessOptions = {},
): Promise<Assessment> {
  const before = new Ownership(stored.object);
  const now = new Ownership(live, before);
  await inTurn(() => now.all); // Reading managedFields may take a turn of its own.
  const baseline = await withoutRevoked(stored, policy, now);
  const comparison = {
    policy,
    now,
    keying: policy.keyingOf(live, now),
    wasForeign: await foreignPaths(baseline, before),
  };
  const isReplaced = live.metadata.uid !== baseline.object.metadata.uid;
  const isUndeclared = ({ path }: Finding): boolean => valueAt(policy.declared, path) === undefined;

  const derived = new Set(evidence.derived?.map(printPath));
  const isServers = (one: Judged): boolean =>
    (derived.size > 0 && derived.has(printPath(one.path))) ||
    // Whoever makes an object owns all that they sent, so the rest is the server's: a new cluster IP, a Job's selector.
    (isReplaced && !one.owner && isUndeclared(one) && Boolean(live.metadata.managedFields));
  const isAnticipated = ({ path, found }: Finding): boolean =>
    evidence.upcoming !== undefined &&
    jsonEqual(valueAt(evidence.upcoming, path), found) &&
    !jsonEqual(valueAt(policy.declared, path), found);

  const judged = await judgeAll(comparison, baseline.object, live);
  // A write of ours leaves our entry in managedFields. After a wipe, an addition that we do not want is someone else's.
  const isWiped = !live.metadata.managedFields?.some(isOurs);
  const isUnwanted = (one: Judged): boolean =>
    one.expected === undefined && isUndeclared(one) && valueAt(evidence.upcoming, one.path) === undefined;
  const mayBeOurs = (one: Judged): boolean =>
    evidence.unfinished === true &&
    !one.owner &&
    !(isWiped && !isReplaced && isUnwanted(one)) &&
    !(one.found === undefined && valueAt(evidence.landed, one.path) !== undefined);
  const settled = judged
    .filter((one) => !mayBeOurs(one) && !(one.verdict === 'drift' && isAnticipated(one)))
    .map((one): Judged => (isServers(one) ? { ...one, verdict: 'harmless' } : one));

  // The server puts a removed default back at once, so one that is missing by itself follows an allowed change.
  const drift = settled.filter(({ verdict }) => verdict === 'drift');
  const findings: Finding[] = drift.every((one) => one.found === undefined && isUndeclared(one)) ? [] : drift;
  const tolerated = findings.length ? settled.filter(({ verdict }) => verdict !== 'drift') : settled;
  const isAll = tolerated.length === judged.length && !isReplaced;
  return {
    findings: isReplaced && !evidence.unfinished ? [replacementFinding(baseline.object, live), ...findings] : findings,
    baseline: await takeIn(baseline, live, tolerated, isAll, policy),
  };
}

/**
 * For a child whose first apply landed unanswered, so that it has no baseline. What other managers have set came since,
 * unless it is undeclared and had a manager in `earlier`, the managedFields from before an adoption. So did the
 * removal of a declared field that is in `landed`.
 */
export function assessUnanswered(
  live: KubeObject,
  policy: Policy,
  { earlier, landed }: { earlier?: ManagedFieldsEntry[]; landed?: KubeObject },
): Promise<Assessment> {
  const now = new Ownership(live);
  const before = new Ownership({ ...live, metadata: { ...live.metadata, managedFields: earlier } }, now);
  const edits = differencesOf(policy.declared, live, policy).filter(
    ({ owner, path, expected }) =>
      owner && !now.weOwn(path) && (expected !== undefined || !before.ownersOf(path).length),
  );
  const removals = landed
    ? missingFrom(live, landed, policy).filter(({ path }) => valueAt(policy.declared, path) !== undefined)
    : [];
  return assess({ object: undo(live, [...edits, ...removals]), declared: policy.declared, kept: [] }, live, policy);
}

/** Findings that no manager answers for. They may be a changed CRD's new defaults, so only a dry run can tell. */
export function possibleDefaults(findings: readonly Finding[]): Finding[] {
  return findings.filter((one) => isAboutField(one) && !one.owner && !one.reorder && one.found !== undefined);
}

/** How a live object differs from `applied`, the result of a dry run, apart from what the rules allow. */
export async function assessObserved(applied: KubeObject, live: KubeObject, policy: Policy): Promise<Finding[]> {
  const before = new Ownership(applied);
  const now = new Ownership(live, before);
  const wasForeign = await foreignPaths({ object: applied, declared: policy.declared, kept: [] }, before);
  const comparison = { policy, now, keying: policy.keyingOf(live, now), wasForeign };
  return (await judgeAll(comparison, applied, live)).filter(({ verdict }) => verdict === 'drift');
}

/** Every difference between two states, with the manager that holds the live value. Each is found as it is asked for. */
export function* eachDifference(expected: KubeObject, live: KubeObject, policy: Policy): Generator<Finding> {
  const now = new Ownership(live, new Ownership(expected));
  for (const one of compare(guardedPart(expected), guardedPart(live), policy.keyingOf(live, now))) {
    const { path, found, reorder } = one;
    const owner = found === undefined || reorder ? undefined : now.ownersOf(path)[0];
    yield { path, expected: one.expected, found, reorder, owner };
  }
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
