// Whether a write whose outcome was lost has landed. Only what the object proves counts.
import {
  changeOf,
  differencesOf,
  isAboutField,
  isOurApplyEntry,
  Ownership,
  undo,
  type Baseline,
  type Finding,
} from '@plumbline/drift';
import { filterPaced, inTurn, jsonEqual, mapPaced, valueAt, type ExactChange, type KubeObject } from '@plumbline/model';
import { changesOfApply, findsTheSame } from './changes';
import type { Desired } from './context';
import type { Situation, Subject } from './decision';
import { isApply, type ApplyIntent } from './leftover-intent';
import { markOf, wasAppliedBy } from './marks';
import { sentManifest } from './sent-manifests';
import { policyOf } from './situation';

export type Proving = Pick<Situation, 'context' | 'rules' | 'manifestsOf'>;

/** What the write has done, by the type of its history entry. */
export interface LandedWrite {
  type: 'child.created' | 'child.recreated' | 'child.adopted' | 'child.updated';
  /** Undefined where it is not known how the write found the child. */
  changes?: ExactChange[];
}

/** When an apply of ours last changed the object, to the second. No other manager's write moves it. */
export function appliedAtOf({ metadata }: KubeObject): string {
  return metadata.managedFields?.find(isOurApplyEntry)?.time ?? '';
}

const wasAppliedSince = ({ appliedAt }: ApplyIntent, live: KubeObject): boolean =>
  appliedAt !== undefined && appliedAtOf(live) > appliedAt;

/** An object with copies of our marks would have its maker's managedFields. With none at all, they were wiped after our create. */
export function isOurUnfinishedCreate({ context }: Proving, { child }: Subject, live: KubeObject): boolean {
  if (child.intent?.type !== 'create') return false;
  return wasAppliedBy(context, live) || (!live.metadata.managedFields && markOf(live) === context.id);
}

/** The child's unfinished write, where it has landed and the history does not have it yet. */
export async function landedWrite(
  proving: Proving,
  subject: Subject,
  live: KubeObject,
): Promise<LandedWrite | undefined> {
  const { intent, uid, appliedHash, status } = subject.child;
  if (!isApply(intent)) return undefined;
  const isKnown = live.metadata.uid === uid || live.metadata.uid === status.overtaken?.uid;
  if (!isKnown && isOurUnfinishedCreate(proving, subject, live))
    return { type: uid ? 'child.recreated' : 'child.created' };
  if (!wasAppliedBy(proving.context, live)) return undefined;
  if (!isKnown) {
    // An object that we had once given up bore our marks before its adoption.
    const isAdopted = intent.type === 'adopt' && (!intent.appliedAt || wasAppliedSince(intent, live));
    return isAdopted ? { type: 'child.adopted' } : undefined;
  }
  if (intent.hash === (status.overtaken?.hash ?? appliedHash)) return undefined;
  return status.overtaken ? furtherUpdate(proving, subject, intent, live) : update(proving, subject, intent, live);
}

/** The manifest of the last write that has landed since the baseline was stored. */
export async function landedManifest(
  proving: Proving,
  subject: Subject,
  live: KubeObject,
): Promise<Desired | undefined> {
  const { intent, status } = subject.child;
  // Part of a write may land before the rest is refused.
  const isRefused = isApply(intent) && status.failure?.stalls && status.failure.hash === intent.hash;
  if (isApply(intent) && !isRefused && (await landedWrite(proving, subject, live)))
    return sentManifest(proving, subject, intent);
  const { overtaken } = status;
  if (!overtaken || overtaken.uid !== live.metadata.uid) return undefined;
  return sentManifest(proving, subject, overtaken);
}

/** The edits as differences from `landed`, where that manifest has another value than the baseline's. */
export function editsOfLanded(edits: Finding[], baseline: Baseline, landed: Desired): Promise<Finding[]> {
  return mapPaced(edits, (edit) => {
    const expected = valueAt(landed.object, edit.path);
    const isRevised = isAboutField(edit) && !jsonEqual(expected, valueAt(baseline.declared, edit.path));
    return isRevised && !edit.reorder && !jsonEqual(expected, edit.found) ? { ...edit, expected } : edit;
  });
}

/** Whether a difference shows a value of our apply. Whoever else sets a value takes its field from us. */
function showsOurValue(differences: Finding[], live: KubeObject): boolean {
  const ownership = new Ownership(live);
  return differences.some(
    ({ path, found, reorder }) =>
      found !== undefined && !reorder && jsonEqual(valueAt(live, path), found) && ownership.weOwn(path),
  );
}

async function update(
  proving: Proving,
  subject: Subject,
  intent: ApplyIntent,
  live: KubeObject,
): Promise<LandedWrite | undefined> {
  const { baseline, child } = subject;
  if (baseline?.object.apiVersion !== live.apiVersion)
    return wasAppliedSince(intent, live) ? { type: 'child.updated' } : undefined;

  const policy = policyOf(proving, subject, baseline);
  const differences = await inTurn(() => differencesOf(baseline.object, live, policy));
  // A write claims an edited field before it drops it. The field is ours then, and only the record tells that it is an edit.
  const onRecord = new Map(child.record?.changes.map((change) => [change.path, change]));
  const isEdit = (difference: Finding): boolean => {
    const change = changeOf(difference);
    const listed = onRecord.get(change.path);
    return difference.owner !== undefined || (listed !== undefined && findsTheSame(listed, change));
  };
  const edits = new Set(await filterPaced(differences, isEdit));
  const ours = differences.filter((one) => !edits.has(one));
  if (!wasAppliedSince(intent, live) && !showsOurValue(ours, live)) return undefined;
  const sent = await sentManifest(proving, subject, intent);
  const asWritten = undo(live, sent ? await editsOfLanded([...edits], baseline, sent) : [...edits]);
  const changes = await changesOfApply(baseline.object, asWritten, policy, baseline.origin, intent);
  return { type: 'child.updated', changes };
}

/** After an overtaken write, the baseline no longer shows the child as the next one found it. So the manifests are compared. */
async function furtherUpdate(
  proving: Proving,
  subject: Subject,
  intent: ApplyIntent,
  live: KubeObject,
): Promise<LandedWrite | undefined> {
  const before = await sentManifest(proving, subject, subject.child.status.overtaken!);
  const sent = await sentManifest(proving, subject, intent);
  if (!before || !sent) return wasAppliedSince(intent, live) ? { type: 'child.updated' } : undefined;

  const policy = proving.rules.policyFor(sent.object, sent.origin?.id);
  const differences = await inTurn(() => differencesOf(before.object, sent.object, policy));
  if (!wasAppliedSince(intent, live) && !showsOurValue(differences, live)) return undefined;
  const changes = await changesOfApply(before.object, sent.object, policy, before.origin, sent.origin);
  return { type: 'child.updated', changes };
}
