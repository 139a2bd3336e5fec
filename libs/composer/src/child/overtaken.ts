// A write lands, its outcome is lost, and the next revision changes or drops the child. No apply of its own revision will then
// finish that write. So it gets its entry before the next one is sent.
import { redact, secretPathsOf, type Overtaken } from '@plumbline/model';
import { isApply, keptChanges, landedWrite, sentManifest } from '@plumbline/planner';
import type { Decision, Proving, Subject } from '@plumbline/planner';
import { childRefOf } from './state';
import type { Draft, Entry } from './transition';

export interface OvertakenWrite extends Overtaken {
  readonly entry: Pick<Entry, 'type' | 'changes' | 'object' | 'kept'>;
}

const MESSAGE = 'the outcome of its write was lost, and a later write or removal found that it had landed';

export function joinPaths(...lists: (readonly string[] | undefined)[]): string[] | undefined {
  const paths = lists.flatMap((list) => list ?? []);
  return paths.length ? [...new Set(paths)] : undefined;
}

/** The child's unfinished write, where the decision leaves it behind, it has landed, and it has no entry yet. */
export async function overtakenBy(
  { action, live }: Decision,
  subject: Subject,
  proving: Proving,
): Promise<OvertakenWrite | undefined> {
  const { child, desired, baseline, leaving } = subject;
  const { intent } = child;
  if (!live || !isApply(intent)) return undefined;
  const { hash, generation } = intent;
  const isCurrent = hash === (desired?.hash ?? child.appliedHash);
  const isLeftBehind = action.type === 'write' ? action.hash !== hash || !isCurrent : leaving;
  const landed = isLeftBehind && (await landedWrite(proving, subject, live));
  if (!landed) return undefined;

  const sent = await sentManifest(proving, subject, intent);
  const object = sent && redact(sent.object, secretPathsOf(sent.object, sent.origin?.secretPaths));
  const kept = baseline && landed.type === 'child.updated' ? await keptChanges(baseline, proving.rules) : [];
  const entry = { ...landed, object, kept: kept.length ? kept : undefined };
  const secretPaths = joinPaths(child.status.overtaken?.secretPaths, intent.secretPaths);
  return { uid: live.metadata.uid!, hash, generation, secretPaths, entry };
}

export function recordOvertaken(child: Draft, { entry, ...overtaken }: OvertakenWrite): void {
  const { uid, generation } = overtaken;
  child.setStatus({ overtaken });
  child.history.push({ ...entry, child: { ...childRefOf(child.state), uid }, generation, message: MESSAGE });
}
