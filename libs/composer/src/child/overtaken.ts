// A write lands, its outcome is lost, and the next revision changes or drops the child. No apply will then finish that write.
// So it gets its entry before the next one is sent, provided that the object proves that it has landed.
import { changeOf, differencesOf, isOurApplyEntry, Ownership, undo, type Finding, type Rules } from '@plumbline/drift';
import { filterPaced, inTurn, type KubeObject, type Overtaken } from '@plumbline/model';
import { changesOfApply, isApply, keptChanges, wasAppliedBy } from '@plumbline/planner';
import type { ApplyIntent, CompositionContext, Decision, Subject } from '@plumbline/planner';
import { isOnRecord } from './drift-record';
import { childRefOf } from './state';
import type { Draft, Entry } from './transition';

export interface OvertakenWrite extends Overtaken {
  readonly entry: Pick<Entry, 'type' | 'generation' | 'changes' | 'kept'>;
}

type Proven = Omit<OvertakenWrite['entry'], 'generation'>;

const MESSAGE = 'the outcome of its write was lost, and a later write or removal found that it had landed';

/** When an apply of ours last changed the object, to the second. No other manager's write moves it. */
export function appliedAtOf({ metadata }: KubeObject): string {
  return metadata.managedFields?.find(isOurApplyEntry)?.time ?? '';
}

const wasAppliedSince = ({ appliedAt }: ApplyIntent, live: KubeObject): boolean =>
  appliedAt !== undefined && appliedAtOf(live) > appliedAt;

export function joinPaths(...lists: (readonly string[] | undefined)[]): string[] | undefined {
  const paths = lists.flatMap((list) => list ?? []);
  return paths.length ? [...new Set(paths)] : undefined;
}

/** The child's unfinished write, where the decision leaves it behind, it has landed, and it has no entry yet. */
export async function overtakenBy(
  { action, live }: Decision,
  subject: Subject,
  context: CompositionContext,
  rules: Rules,
): Promise<OvertakenWrite | undefined> {
  const { intent, uid: storedUid, status } = subject.child;
  if (!live || !isApply(intent)) return undefined;
  const isLeftBehind = action.type === 'write' ? action.hash !== intent.hash : subject.leaving;
  if (!isLeftBehind) return undefined;

  const uid = live.metadata.uid!;
  const isKnown = uid === storedUid || uid === status.overtaken?.uid;
  // The planner finishes a create also where the object's managedFields were wiped.
  const isOurs = (action.type === 'write' && action.purpose === 'create') || wasAppliedBy(context, live);
  if (!isOurs) return undefined;
  const proven = isKnown ? await updateOn(live, intent, subject, rules) : firstWriteOn(live, intent, subject);
  if (!proven) return undefined;
  const secretPaths = joinPaths(status.overtaken?.secretPaths, intent.secretPaths);
  return { uid, hash: intent.hash, secretPaths, entry: { ...proven, generation: intent.generation } };
}

function firstWriteOn(live: KubeObject, intent: ApplyIntent, { child }: Subject): Proven | undefined {
  if (intent.type === 'create') return { type: child.uid ? 'child.recreated' : 'child.created' };
  // An object that we had once given up bore our marks before its adoption.
  const isAdopted = intent.type === 'adopt' && (!intent.appliedAt || wasAppliedSince(intent, live));
  return isAdopted ? { type: 'child.adopted' } : undefined;
}

async function updateOn(
  live: KubeObject,
  intent: ApplyIntent,
  { child, baseline }: Subject,
  rules: Rules,
): Promise<Proven | undefined> {
  const { overtaken } = child.status;
  if (intent.hash === (overtaken?.hash ?? child.appliedHash)) return undefined;
  // After another overtaken write, the baseline no longer shows the child as this one found it.
  if (overtaken || baseline?.object.apiVersion !== live.apiVersion)
    return wasAppliedSince(intent, live) ? { type: 'child.updated' } : undefined;

  const policy = rules.policyFor(baseline.declared, baseline.origin?.id);
  const differences = await inTurn(() => differencesOf(baseline.object, live, policy));
  const edits = new Set(await editsAmong(differences, child));
  const ownership = new Ownership(live);
  const isOurValue = (one: Finding): boolean =>
    !edits.has(one) && one.found !== undefined && !one.reorder && ownership.weOwn(one.path);
  if (!wasAppliedSince(intent, live) && !differences.some(isOurValue)) return undefined;

  const changes = await changesOfApply(baseline.object, undo(live, [...edits]), policy, baseline.origin, intent);
  const kept = await keptChanges(baseline, rules);
  return { type: 'child.updated', changes, kept: kept.length ? kept : undefined };
}

/** A write claims an edited field before it drops it. The field is ours then, and only the record tells that it is an edit. */
function editsAmong(differences: Finding[], { record }: Subject['child']): Promise<Finding[]> {
  const isRecorded = isOnRecord(record);
  return filterPaced(differences, (one) => one.owner !== undefined || isRecorded(changeOf(one)));
}

export function recordOvertaken(child: Draft, { entry, ...overtaken }: OvertakenWrite): void {
  child.setStatus({ overtaken });
  child.history.push({ ...entry, child: { ...childRefOf(child.state), uid: overtaken.uid }, message: MESSAGE });
}
