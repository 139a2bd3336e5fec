// Reads from the server's reply what an apply has done. That can take long for a large object, so it yields, and comes
// before the transition.
import {
  declaredEdits,
  assessResponse,
  undo,
  unstoredNote,
  type Baseline,
  type Finding,
  type Rules,
  type WriteSteps,
} from '@plumbline/drift';
import { filterPaced, inTurn, jsonEqual, parsePath, PathIndex, printPath, redact } from '@plumbline/model';
import { secretPathsOf, valueAt, type ExactChange, type KubeObject, type Overtaken } from '@plumbline/model';
import {
  changesOfApply,
  changesOfRecreation,
  isApply,
  keptChanges,
  type StoredBaseline,
  type Subject,
} from '@plumbline/planner';
import type { Write } from './write';
import type { Entry } from './transition';

type Apply = Extract<Write, { type: 'create' | 'write' }>;

/** An apply that the server has taken. A create needs no `steps`. */
export interface ApplyReply {
  readonly write: Apply;
  readonly response: KubeObject;
  readonly steps?: WriteSteps;
  readonly warnings?: readonly string[];
}

export interface Applied {
  readonly type: 'applied';
  readonly write: Apply;
  readonly response: KubeObject;
  readonly earlierBaseline: StoredBaseline | undefined;
  readonly baseline: StoredBaseline;
  /** The paths of the edits that the response still shows. */
  readonly standingPaths: ReadonlySet<string>;
  /** The write was meant to revert one of those. */
  readonly isResisted: boolean;
  /** The paths of the edits that stay and are drift no more, since the applied manifest declares or allows them. */
  readonly settledPaths: ReadonlySet<string>;
  /** A revert has no entry of this kind, nor has an apply of the same manifest that changed nothing, unless they follow an overtaken write. */
  readonly entry: Pick<Entry, 'type' | 'changes' | 'object' | 'kept' | 'message'> | undefined;
  /** Names the fields that were sent and not stored. */
  readonly unstored: string | undefined;
  readonly warnings?: readonly string[];
  /** Of the child's kind, as discovery knows it. */
  readonly plural: string | undefined;
}

const CHANGES_UNKNOWN = 'what it changed is not known, since its outcome was lost like that of the write before it';

const pathsOf = (findings: Finding[]): Set<string> => new Set(findings.map(({ path }) => printPath(path)));

async function entryOf(
  { child, baseline, desired }: Subject,
  { write, response }: ApplyReply,
  rules: Rules,
  overtaken: Overtaken | undefined,
): Promise<Applied['entry']> {
  if (write.purpose === 'revert' && !overtaken) return undefined;
  const { origin } = write;
  const manifest = write.type === 'create' ? write.object : write.goal.policy.declared;
  const object = redact(manifest, secretPathsOf(manifest, origin?.secretPaths));
  if (write.type === 'write' && overtaken && overtaken.uid === write.live.metadata.uid) {
    // The write has only guarded the child as the overtaken one left it.
    if (write.hash === overtaken.hash && write.hash !== desired?.hash) return undefined;
    const changesFrom = (before: KubeObject): Promise<ExactChange[]> =>
      changesOfApply(before, response, write.goal.policy, origin, baseline?.origin, overtaken);
    const changes = await changesFrom(write.live);
    const isRetry = isApply(child.intent) && child.intent.hash === write.hash && write.hash !== overtaken.hash;
    const mayHaveLanded = isRetry && !(await changesFrom(undo(write.live, write.goal.revert))).length;
    return { type: 'child.updated', object, ...(mayHaveLanded ? { message: CHANGES_UNKNOWN } : { changes }) };
  }
  if (write.type === 'create' || write.purpose === 'create') {
    if (!baseline) return { type: 'child.created', object };
    const changes = await changesOfRecreation(baseline, rules.policyFor(manifest, origin?.id), origin);
    return { type: 'child.recreated', changes, object };
  }
  // After an unfinished write the live object may be the new one already, so the baseline tells what it changed.
  const before = child.intent && baseline ? baseline.object : write.live;
  const changes = await changesOfApply(before, response, write.goal.policy, origin, baseline?.origin);
  if (write.purpose === 'adopt') return { type: 'child.adopted', changes, object };
  // A manifest that declares what stands already changes nothing, but the history must tell what was declared.
  return changes.length || write.hash !== child.appliedHash ? { type: 'child.updated', changes, object } : undefined;
}

async function unstoredOf({ child }: Subject, { write, response, steps }: ApplyReply): Promise<string | undefined> {
  // A revert sends what was sent before, and is spared the comparison where that was stored whole.
  if (write.purpose === 'revert' && !child.status.unstored) return undefined;
  return unstoredNote(write.type === 'create' ? write.object : steps!.body, response, write.origin?.secretPaths);
}

/** Of the record from the time when the child was observed, which no comparison under the new spec has brought up to date. */
async function pathsLeftByAdoption(
  { child }: Subject,
  live: KubeObject,
  response: KubeObject,
  { kept }: Baseline,
): Promise<string[]> {
  const keptPaths = PathIndex.of(kept.map(({ path }) => parsePath(path)));
  return filterPaced(child.record?.changes.map(({ path }) => path) ?? [], (text) => {
    const path = parsePath(text);
    // After an unfinished adoption, the live object may show its revert already.
    const isUntouched = !child.intent && jsonEqual(valueAt(live, path), valueAt(response, path));
    return isUntouched || keptPaths.covers(path) || keptPaths.reachesInto(path);
  });
}

export async function appliedOf(
  subject: Subject,
  reply: ApplyReply,
  plural: string | undefined,
  rules: Rules,
  overtaken?: Overtaken,
): Promise<Applied> {
  const { write, response, steps, warnings } = reply;
  const { origin } = write;
  const entry = await entryOf(subject, reply, rules, overtaken);
  const unstored = await unstoredOf(subject, reply);
  const earlierBaseline = subject.baseline;
  const facts = { type: 'applied', write, response, earlierBaseline, entry, unstored, warnings, plural } as const;
  if (write.type === 'create') {
    const baseline = { object: { ...response, status: undefined }, declared: write.object, kept: [], origin };
    return { baseline, standingPaths: new Set(), isResisted: false, settledPaths: new Set(), ...facts };
  }

  const { baseline, standing } = await inTurn(() => assessResponse(write.goal, steps!, response));
  const spared = new Set(write.goal.spare);
  const kept = entry ? await keptChanges({ ...baseline, origin }, rules) : [];
  return {
    ...facts,
    entry: entry && kept.length ? { ...entry, kept } : entry,
    baseline: { ...baseline, origin },
    standingPaths: pathsOf(standing),
    isResisted: standing.some((finding) => !spared.has(finding)),
    settledPaths: new Set([
      ...pathsOf(declaredEdits(write.goal, response)),
      ...(write.purpose === 'adopt' ? await pathsLeftByAdoption(subject, write.live, response, baseline) : []),
    ]),
  };
}
