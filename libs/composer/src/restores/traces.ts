// What a live child shows of a deploy that the database does not know.
import {
  assess,
  differencesOf,
  isOurApplyEntry,
  Ownership,
  type Baseline,
  type Finding,
  type Policy,
} from '@plumbline/drift';
import { COMPOSITION_LABEL, inTurn, printPath, shortNameOf, valueAt, type KubeObject } from '@plumbline/model';
import type { StoredChild } from '@plumbline/store';

export interface Trace {
  /** A hand edit could have left a `hint` too, so it counts only in a database that is known to be a restored one. */
  weight: 'proof' | 'hint';
  text: string;
}

/** One child, as the database knows it and as it is. */
export interface ChildEvidence {
  compositionId: string;
  child: StoredChild;
  baseline: Baseline;
  policy: Policy;
  live: KubeObject | undefined;
  /** What the composition is set to do to it. */
  duty: 'revert' | 'report' | 'remove';
}

/** When the server took our last apply that changed the object, in whole seconds. Without one, NaN. */
const appliedAt = ({ metadata }: KubeObject): number =>
  Date.parse(String(metadata.managedFields?.find(isOurApplyEntry)?.time));

function traceOfAbsence({ child: { ref, status, record }, policy }: ChildEvidence): Trace | undefined {
  const isOnRecord = record?.changes.some(({ path }) => path === printPath([]));
  if (isOnRecord || status.expires || policy.allowsDeletion) return undefined;
  return { weight: 'hint', text: `${shortNameOf(ref)} is gone` };
}

function traceOfChange({ child, baseline, policy }: ChildEvidence, live: KubeObject): Trace | undefined {
  const { ref, status, record } = child;
  const ownership = new Ownership(live);
  const changes = differencesOf(baseline.object, live, policy).filter(
    ({ owner, path }) => !owner || ownership.weOwn(path),
  );
  if (!changes.length || status.blocked) return undefined;

  // A revert stores no new baseline, and what is on record is known already.
  const knownUntil = Math.max(appliedAt(baseline.object), status.lastRevert?.at ?? 0, record?.detectedAt ?? 0);
  // A hand edit takes a field from us. One that we hold with another value was applied, even within the same second.
  const isReapplied = ({ path, found }: Finding): boolean =>
    found !== undefined && valueAt(baseline.declared, path) !== undefined && ownership.weOwn(path);
  const isProven =
    appliedAt(live) > knownUntil ||
    (!record && appliedAt(live) >= appliedAt(baseline.object) && changes.some(isReapplied));
  if (isProven) return { weight: 'proof', text: `${shortNameOf(ref)} has had a later deploy` };
  return record ? undefined : { weight: 'hint', text: `${shortNameOf(ref)} has changed` };
}

function traceOfDeploy(evidence: ChildEvidence): Trace | undefined {
  const { compositionId, child, live } = evidence;
  if (!live || live.metadata.deletionTimestamp) return traceOfAbsence(evidence);
  if (live.metadata.labels?.[COMPOSITION_LABEL] === compositionId) return traceOfChange(evidence, live);
  return child.record ? undefined : { weight: 'hint', text: `${shortNameOf(child.ref)} has lost its mark` };
}

/** A later revision may have declared or allowed any edit, or kept the child, and left nothing on it to say so. */
async function traceOfDueWrite({ child, baseline, policy, live, duty }: ChildEvidence): Promise<Trace | undefined> {
  const hint = (what: string): Trace => ({ weight: 'hint', text: `${shortNameOf(child.ref)} would be ${what}` });
  if (duty === 'report') return undefined;
  if (!live || live.metadata.deletionTimestamp)
    return duty === 'remove' || child.status.expires || policy.allowsDeletion ? undefined : hint('created');
  if (duty === 'remove') return hint('removed');
  return (await assess(baseline, live, policy)).findings.length ? hint('reverted') : undefined;
}

export async function traceIn(evidence: ChildEvidence): Promise<Trace | undefined> {
  return (await inTurn(() => traceOfDeploy(evidence))) ?? traceOfDueWrite(evidence);
}
