// Finds a child's drift, and asks the server wherever a watch or a changed CRD could have invented it.
import {
  assess,
  possibleDefaults,
  stillShows,
  undo,
  type Assessment,
  type AssessOptions,
  type Finding,
  type Policy,
} from '@plumbline/drift';
import { failedWith, dryRunReplace } from '@plumbline/kube';
import { fields, jsonEqual, PathIndex, valueAt, type FieldPath, type KubeObject } from '@plumbline/model';
import type { Situation, Subject } from './decision';
import { dryRunUnfinished } from './leftover-intent';
import type { StoredBaseline } from './context';

/** What returns after a dry run without it is a default, and what takes a third value is a webhook's stamp. */
async function derivedPaths(
  { target }: Subject,
  live: KubeObject,
  findings: Finding[],
  policy: Policy,
): Promise<FieldPath[]> {
  const suspects = possibleDefaults(findings);
  if (!suspects.length) return [];
  try {
    const rehearsed = await dryRunReplace(target.connection, undo(live, findings));
    const isStamp = ({ path, expected }: Finding): boolean =>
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
  // A prune changes no value, and a revert only moves values back. Neither can be mistaken for drift, unless the object is new.
  const unfinished = child.intent !== undefined && (!['prune', 'revert'].includes(child.intent.type) || isReplaced);
  const landed = unfinished && !isReplaced ? await dryRunUnfinished(subject, live, policy) : undefined;
  const evidence: AssessOptions = { upcoming: desired?.object, unfinished, landed };
  const assessment = await assess(baseline, live, policy, evidence);
  if (assessment.findings.every(({ owner }) => owner)) return assessment;
  if (event) return undefined;
  const derived = isReplaced ? [] : await derivedPaths(subject, live, assessment.findings, policy);
  return derived.length ? assess(baseline, live, policy, { ...evidence, derived }) : assessment;
}

/** Taking these off is how a deletion proceeds. */
const WAYS_OUT = PathIndex.of([
  fields('metadata', 'finalizers'),
  fields('metadata', 'ownerReferences'),
  fields('spec', 'finalizers'),
]);

/** The edits of a child that is on its way out. They are recorded, but nothing is written to undo them. */
export async function lastEdits({ rules }: Situation, subject: Subject, live: KubeObject): Promise<Finding[]> {
  const { baseline } = subject;
  if (!baseline || live.apiVersion !== baseline.object.apiVersion) return [];
  const policy = rules.policyFor(baseline.declared, baseline.origin?.id);
  const assessment = await inspect({ ...subject, event: undefined }, baseline, live, policy);
  return assessment?.findings.filter(({ path }) => !WAYS_OUT.covers(path)) ?? [];
}
