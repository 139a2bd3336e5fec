import { fields, jsonEqual, printPath, valueAt, withValuesAt, type Change, type KubeObject } from '@plumbline/model';
import { kindOfChange, type Difference } from './compare';
import type { Owner } from './ownership';

/** A difference, with the manager that made it where managedFields says so. */
export interface Finding extends Difference {
  owner?: Owner;
}

/**
 * Whether a difference is drift. The other two both join the baseline's object. A `kept` one is also listed in the baseline,
 * so that it outlasts revisions and can be judged again under other rules. A `harmless` one leaves no such trace.
 */
export type Verdict = 'drift' | 'kept' | 'harmless';

export interface Judged extends Finding {
  verdict: Verdict;
}

const UID = fields('metadata', 'uid');

export function deletionFinding(): Finding {
  return { path: [], expected: null, found: undefined };
}

export function replacementFinding(baseline: KubeObject, live: KubeObject): Finding {
  return { path: UID, expected: baseline.metadata.uid, found: live.metadata.uid };
}

/** Whether the finding is about a field, not about the child's existence or identity. */
export function isAboutField({ path }: Finding): boolean {
  return path.length > 0 && path !== UID;
}

/** The finding as records and plans show it, but not yet redacted. */
export function changeOf(finding: Finding): Change {
  const { path, expected, found, owner } = finding;
  return {
    path: printPath(path),
    change: kindOfChange(finding),
    expected: path.length ? expected : undefined,
    found,
    manager: owner?.manager ?? null,
    operation: owner?.operation ?? null,
  };
}

/** `object` as it would be without these differences. */
export function undo(object: KubeObject, differences: readonly Difference[]): KubeObject {
  const edits = differences.filter(isAboutField).map(({ path, expected }) => ({ path, value: expected }));
  return withValuesAt(object, edits);
}

/** Whether `object` has the value that the finding found. */
export function stillShows(object: KubeObject, finding: Finding): boolean {
  return isAboutField(finding) && jsonEqual(valueAt(object, finding.path), finding.found);
}
