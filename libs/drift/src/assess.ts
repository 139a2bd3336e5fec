// Compares a live child with its baseline, and sorts the differences.
import {
  covers,
  jsonEqual,
  parsePath,
  printPath,
  valueAt,
  withValueAt,
  type FieldPath,
  type KubeObject,
  type ManagedFieldsEntry,
} from '@plumbline/model';
import { guardedPart, type Baseline, type Kept } from './baseline';
import { compare, kindOfChange, type Difference } from './compare';
import { isAboutField, replacementFinding, undo, type Finding } from './finding';
import { isOurs, Ownership } from './ownership';
import type { Policy } from './policy';
import { joinPositions, judge, type Court, type Judged } from './verdict';

export interface Evidence {
  /** The manifest of a revision that is still to be applied. What it changes is not drift. */
  upcoming?: KubeObject;
  /** One of our writes may have landed unrecorded, so what no other manager made may be ours. */
  unfinished?: boolean;
  /** Paths whose live value the server itself supplies. */
  derived?: readonly FieldPath[];
}

export interface Assessment {
  findings: Finding[];
  /** With everything that is not drift taken in. The very same object where there was nothing. */
  baseline: Baseline;
}

/** Takes out of the baseline what the rules no longer allow, so that it shows as drift. */
function withoutRevoked(baseline: Baseline, policy: Policy): Baseline {
  const isRevoked = ({ path: text, manager, original, pinned }: Kept): boolean => {
    const path = parsePath(text);
    const change = kindOfChange({ expected: original, found: valueAt(baseline.object, path) });
    if (pinned || policy.allows(path, change, manager ?? undefined)) return false;
    if (change !== 'added' && valueAt(policy.declared, path) !== undefined) return true;
    return change !== 'removed' && policy.mindsAddition(path, manager ?? undefined);
  };
  const revoked = baseline.kept.filter(isRevoked);
  if (!revoked.length) return baseline;
  return {
    ...baseline,
    object: revoked.reduceRight(
      (object, { path, original }) => withValueAt(object, parsePath(path), original),
      baseline.object,
    ),
    kept: baseline.kept.filter((one) => !revoked.includes(one)),
  };
}

function remember(kept: Kept[], { path, expected, found, owner, verdict }: Judged, policy: Policy): Kept[] {
  const text = printPath(path);
  const earlier = kept.find((one) => one.path === text);
  const others = kept.filter((one) => !covers(path, parsePath(one.path)));
  const original = earlier ? earlier.original : expected;
  if (verdict !== 'kept' || jsonEqual(original, found)) return others;
  // A manager that goes on changing what it added leaves no further trace.
  const isOwnBusiness =
    !earlier && expected !== undefined && !policy.allows(path, kindOfChange({ expected, found }), owner?.manager);
  return isOwnBusiness ? others : [...others, { path: text, manager: owner?.manager ?? null, original }];
}

function takeIn(baseline: Baseline, live: KubeObject, tolerated: Judged[], isAll: boolean, policy: Policy): Baseline {
  if (!tolerated.length) return baseline;
  const values = tolerated.filter(({ reorder, verdict }) => !reorder || verdict === 'kept');
  // After a wipe, only the earlier managedFields still know the list keys and what we applied.
  const { managedFields } = (live.metadata.managedFields?.some(isOurs) ? live : baseline.object).metadata;
  const object = isAll
    ? { ...live, status: undefined, metadata: { ...live.metadata, managedFields } }
    : values.reduce((rest, { path, found }) => withValueAt(rest, path, found), baseline.object);
  return { ...baseline, object, kept: values.reduce((kept, one) => remember(kept, one, policy), baseline.kept) };
}

function judgeAll(court: Court, expected: KubeObject, live: KubeObject): Judged[] {
  const differences = compare(guardedPart(expected), guardedPart(live), court.keying);
  const wholeAt = (path: FieldPath): Difference => ({
    path,
    expected: valueAt(expected, path),
    found: valueAt(live, path),
  });
  return joinPositions(
    differences.flatMap((difference) => judge(court, difference)),
    wholeAt,
  );
}

export function assess(stored: Baseline, live: KubeObject, policy: Policy, evidence: Evidence = {}): Assessment {
  const baseline = withoutRevoked(stored, policy);
  const before = new Ownership(baseline.object);
  const now = new Ownership(live, before);
  const court = { policy, baseline, before, now, keying: policy.keyingOf(live, now) };
  const isReplaced = live.metadata.uid !== baseline.object.metadata.uid;
  const isUndeclared = ({ path }: Finding): boolean => valueAt(policy.declared, path) === undefined;

  const isServers = (one: Judged): boolean =>
    evidence.derived?.some((path) => printPath(path) === printPath(one.path)) ||
    // Whoever makes an object owns all that they sent, so the rest is the server's: a new cluster IP, a Job's selector.
    (isReplaced && !one.owner && isUndeclared(one) && Boolean(live.metadata.managedFields));
  const isAnticipated = ({ path, found }: Finding): boolean =>
    evidence.upcoming !== undefined &&
    jsonEqual(valueAt(evidence.upcoming, path), found) &&
    !jsonEqual(valueAt(policy.declared, path), found);

  const judged = judgeAll(court, baseline.object, live);
  const unattributed = evidence.unfinished ? judged.filter(({ owner }) => !owner) : [];
  const settled = judged
    .filter((one) => !unattributed.includes(one) && !(one.verdict === 'drift' && isAnticipated(one)))
    .map((one): Judged => (isServers(one) ? { ...one, verdict: 'harmless' } : one));

  // The server puts a removed default back at once, so one that is missing by itself follows an allowed change.
  const drift = settled.filter(({ verdict }) => verdict === 'drift');
  const findings: Finding[] = drift.every((one) => one.found === undefined && isUndeclared(one)) ? [] : drift;
  const tolerated = settled.filter((one) => !findings.includes(one));
  const isAll = tolerated.length === judged.length && !isReplaced;
  return {
    findings: isReplaced && !evidence.unfinished ? [replacementFinding(baseline.object, live), ...findings] : findings,
    baseline: takeIn(baseline, live, tolerated, isAll, policy),
  };
}

/**
 * For a child whose first apply landed unanswered, so that it has no baseline. What other managers have set came since,
 * unless it is undeclared and had a manager in `earlier`, the managedFields from before an adoption.
 */
export function assessUnanswered(live: KubeObject, policy: Policy, earlier?: ManagedFieldsEntry[]): Assessment {
  const now = new Ownership(live);
  const before = new Ownership({ ...live, metadata: { ...live.metadata, managedFields: earlier } }, now);
  const edits = differencesOf(policy.declared, live, policy).filter(
    ({ owner, path, expected }) =>
      owner && !now.weOwn(path) && (expected !== undefined || !before.ownersOf(path).length),
  );
  return assess({ object: undo(live, edits), declared: policy.declared, kept: [] }, live, policy);
}

/** Findings that no manager answers for. They may be a changed CRD's new defaults, so only a dry run can tell. */
export function possibleDefaults(findings: readonly Finding[]): Finding[] {
  return findings.filter((one) => isAboutField(one) && !one.owner && !one.reorder && one.found !== undefined);
}

/** How a live object differs from `applied`, the result of a dry run, apart from what the rules allow. */
export function assessObserved(applied: KubeObject, live: KubeObject, policy: Policy): Finding[] {
  const now = new Ownership(live, new Ownership(applied));
  const baseline = { object: applied, declared: policy.declared, kept: [] };
  const court = { policy, baseline, before: new Ownership(applied), now, keying: policy.keyingOf(live, now) };
  return judgeAll(court, applied, live).filter(({ verdict }) => verdict === 'drift');
}

/** Every difference between two states, with the manager that holds the live value. */
export function differencesOf(expected: KubeObject, live: KubeObject, policy: Policy): Finding[] {
  const now = new Ownership(live, new Ownership(expected));
  return compare(guardedPart(expected), guardedPart(live), policy.keyingOf(live, now)).map((difference) => ({
    ...difference,
    owner: difference.found === undefined || difference.reorder ? undefined : now.ownersOf(difference.path)[0],
  }));
}

/** The declared values that a live object lacks, where no dry run is to be had. Another spelling of a value counts too. */
export function assessDeclared(live: KubeObject, policy: Policy): Finding[] {
  return differencesOf(policy.declared, live, policy).filter(
    (one) =>
      one.expected !== undefined &&
      (one.found !== undefined || valueAt(live, one.path) === undefined) &&
      !policy.allows(one.path, kindOfChange(one), one.owner?.manager),
  );
}
