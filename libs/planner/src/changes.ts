import {
  changeOf,
  eachDifference,
  keptFindings,
  Ownership,
  type Finding,
  type Policy,
  type Rules,
} from '@plumbline/drift';
import { digestOf, groupKindOf, jsonEqual, mapPaced, printPath, readNeighbours } from '@plumbline/model';
import { redact, redactChange, redactPath, secretPathsOf } from '@plumbline/model';
import type { ExactChange, KubeObject } from '@plumbline/model';
import { withoutMarks } from './marks';
import type { Origin, StoredBaseline } from './context';

type SecretOrigin = { readonly secretPaths?: readonly string[] } | undefined;

/** The states of a child that were compared, and the origins that say where its secret values are. */
export interface Compared {
  kind: string;
  objects: (KubeObject | undefined)[];
  origins: SecretOrigin[];
}

/** Findings without a Secret's values. They still contain other passwords, which records and viewers' plans mask. */
export function publicChanges(
  findings: Iterable<Finding>,
  { kind, objects, origins }: Compared,
): Promise<ExactChange[]> {
  const secrets = secretPathsOf(
    { kind },
    origins.flatMap((origin) => origin?.secretPaths ?? []),
  );
  return mapPaced(findings, (finding) => {
    const change: ExactChange = redactChange(changeOf(finding), secrets);
    if (!jsonEqual(change.found, finding.found)) change.digest = digestOf(finding.found);
    const { masked, isPassword } = readNeighbours(finding.path, objects);
    const maskedPath = printPath(redactPath(masked, secrets));
    if (isPassword) change.isPassword = true;
    if (maskedPath !== change.path) change.maskedPath = maskedPath;
    return change;
  });
}

/** A Secret's value is on record as a digest, except in a record that 0.1.0 wrote. */
export function findsTheSame(earlier: ExactChange, change: ExactChange): boolean {
  if (earlier.digest === undefined) return jsonEqual(earlier.found, change.found);
  return earlier.digest === (change.digest ?? digestOf(change.found));
}

const FROM_THE_APPLY = { added: 'removed', removed: 'added', changed: 'changed' } as const;

/** A drift's change, named by what the apply that undoes it does. */
export function undoing(change: ExactChange): ExactChange {
  return { ...change, change: FROM_THE_APPLY[change.change] };
}

/** What an apply does to `live`. As for drift, `expected` is what we want and `found` what stood there. */
export async function changesOfApply(
  live: KubeObject,
  applied: KubeObject,
  policy: Policy,
  ...origins: SecretOrigin[]
): Promise<ExactChange[]> {
  // With the maps present on both sides, each label and annotation is a change of its own.
  const comparable = (object: KubeObject): KubeObject => {
    const { metadata, ...rest } = withoutMarks(object);
    return { ...rest, metadata: { labels: {}, annotations: {}, ...metadata } };
  };
  // Reading the managedFields of a large object takes a turn of its own. The comparison then finds them read.
  await mapPaced([live, applied], (object) => new Ownership(object).all);
  const differences = eachDifference(comparable(applied), comparable(live), policy);
  const changes = await publicChanges(differences, { kind: live.kind, objects: [live, applied], origins });
  return mapPaced(changes, undoing);
}

/** A child that is to be created, whole and without a Secret's values. */
export function changeOfCreation(object: KubeObject, origin?: Origin): ExactChange {
  const expected = redact(withoutMarks(object), secretPathsOf(object, origin?.secretPaths));
  return { path: '.', change: 'added', expected, manager: null, operation: null };
}

/** How a child that is made anew differs from the one before. No dry run can tell, so the manifests are compared. */
export function changesOfRecreation(
  earlier: StoredBaseline,
  policy: Policy,
  origin: Origin | undefined,
): Promise<ExactChange[]> {
  return changesOfApply(earlier.declared, policy.declared, policy, origin, earlier.origin);
}

/** What stands on the child by a rule. */
export async function keptChanges(baseline: StoredBaseline, rules: Rules): Promise<ExactChange[]> {
  const { object, declared, origin } = baseline;
  if (!baseline.kept.length) return [];
  const findings = await keptFindings(baseline, rules.policyFor(declared, origin?.id));
  return publicChanges(findings, { kind: declared.kind, objects: [object, declared], origins: [origin] });
}

const ROLLS_PODS = ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps'];

export function restartsPods(live: KubeObject, changes: ExactChange[]): boolean {
  return ROLLS_PODS.includes(groupKindOf(live)) && changes.some(({ path }) => path.startsWith('.spec.template'));
}
