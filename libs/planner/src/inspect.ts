// Finds a child's drift, and asks the server wherever a watch or a changed CRD could have invented it.
import {
  assess,
  possibleDefaults,
  stillShows,
  undo,
  type Assessment,
  type Evidence,
  type Finding,
  type Policy,
} from '@plumbline/drift';
import { failedWith, rehearseReplace } from '@plumbline/kube';
import { jsonEqual, valueAt, type FieldPath, type KubeObject } from '@plumbline/model';
import type { Subject } from './decision';
import type { StoredBaseline } from './scope';

/** What returns after a dry run without it is a default, and what takes a third value is a webhook's stamp. */
async function derivedPaths(
  { place }: Subject,
  live: KubeObject,
  findings: Finding[],
  policy: Policy,
): Promise<FieldPath[]> {
  const suspects = possibleDefaults(findings);
  if (!suspects.length) return [];
  try {
    const rehearsed = await rehearseReplace(place.connection, undo(live, findings));
    const isStamp = ({ path, expected }: Finding): boolean =>
      expected !== undefined &&
      valueAt(policy.declared, path) === undefined &&
      valueAt(rehearsed, path) !== undefined &&
      !jsonEqual(valueAt(rehearsed, path), expected);
    return suspects.filter((suspect) => stillShows(rehearsed, suspect) || isStamp(suspect)).map(({ path }) => path);
  } catch (error) {
    if (failedWith(error, 'Invalid', 'Forbidden', 'SchemaMismatch')) return [];
    throw error;
  }
}

/** Undefined where `live` came from a watch and needs a read to confirm it. */
export async function inspect(
  subject: Subject,
  baseline: StoredBaseline,
  live: KubeObject,
  policy: Policy,
): Promise<Assessment | undefined> {
  const { child, desired, event } = subject;
  const isReplaced = live.metadata.uid !== child.uid;
  // A revert only moves values back to the baseline, so it cannot be mistaken for drift unless it made the object anew.
  const unfinished = child.intent !== undefined && (child.intent.type !== 'revert' || isReplaced);
  const evidence: Evidence = { upcoming: desired?.object, unfinished };
  const assessment = assess(baseline, live, policy, evidence);
  if (assessment.findings.every(({ owner }) => owner)) return assessment;
  if (event) return undefined;
  const derived = isReplaced ? [] : await derivedPaths(subject, live, assessment.findings, policy);
  return derived.length ? assess(baseline, live, policy, { ...evidence, derived }) : assessment;
}
