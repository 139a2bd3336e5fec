// `--wait`: following a rollout or a deletion to its end.
import { setTimeout as sleep } from 'node:timers/promises';
import { Option } from 'commander';
import { firstFew, HELD_UNTIL, isAmendment, isTrue, type Condition } from '@plumbline/model';
import { isPassing } from '../api/failures';
import type { Child, Composition, Revision } from '../api/replies';
import { milliseconds } from '../arguments';
import { EXIT, Failure } from '../failure';
import { childName } from '../output/cells';
import { startProgress } from '../output/progress';
import { note } from '../output/terminal';
import type { Session } from '../session';

export interface WaitOptions {
  wait?: 'ready' | 'applied';
  timeout: number;
}

/** Either the end, or what is still awaited. */
export type WaitState = { done: string } | { waiting: string };

const END_THE_HOLD = 'The revision stands. Removing the annotation plumbline.dev/hold-until ends a hold.';

export const waitOption = (): Option =>
  new Option('--wait [state]', 'wait until it is ready, or only applied').choices(['ready', 'applied']);

export const timeoutOption = (): Option =>
  new Option('--timeout <duration>', 'how long --wait waits').argParser(milliseconds).default(300_000, '5m');

/** Asks until the answer is the end. A service that is briefly away is waited for too. `status` is the command that tells more. */
export async function waitFor(
  { name, status = `plumbline status ${name}` }: { name: string; status?: string },
  timeoutMs: number,
  look: (signal: AbortSignal) => Promise<WaitState>,
): Promise<void> {
  const signal = AbortSignal.timeout(Math.min(Math.ceil(timeoutMs), 2 ** 31 - 1));
  const progress = await startProgress(`Waiting for ${name}`);
  let waiting = 'the service has not answered';
  let lost: Failure | undefined;
  try {
    for (let delay = 50; !signal.aborted; delay = Math.min(delay * 1.5, 1000)) {
      try {
        const state = await look(signal);
        if ('done' in state) {
          progress.end();
          return note(state.done);
        }
        waiting = state.waiting;
        lost = undefined;
      } catch (error) {
        if (signal.aborted) break;
        if (!isPassing(error)) throw error;
        lost = error;
      }
      progress.show(`Waiting for ${name}: ${lost?.message ?? waiting}`);
      await sleep(delay, null, { signal }).catch(() => undefined);
    }
  } finally {
    progress.end();
  }
  const advice = `The work goes on. See \`${status}\`, or give a longer --timeout.`;
  throw lost ?? new Failure(EXIT.unfinished, `Timed out waiting for ${name}: ${waiting}`, advice);
}

function adviceOnStall(name: string, generation: number, { reason }: Condition): string | undefined {
  if (reason === 'PruneUnconfirmed') return undefined;
  const again = reason === 'HookFailed' && `Applying again, or \`plumbline reconcile ${name}\`, runs the hook again.`;
  const back = generation > 1 && `\`plumbline get revisions ${name}\` lists those to roll back to.`;
  return [again, back].filter(Boolean).join(' ') || undefined;
}

const newestIn = (conditions: Condition[]): number =>
  Math.max(...conditions.map(({ observedGeneration = 0 }) => observedGeneration));

/** Throws where waiting for this generation can no longer succeed. */
export function judge(
  name: string,
  generation: number,
  until: 'ready' | 'applied',
  conditions: Condition[],
): WaitState {
  const newest = newestIn(conditions);
  if (newest > generation) {
    const advice = `See who submitted it with \`plumbline get revisions ${name}\`.`;
    throw new Failure(EXIT.unfinished, `Generation ${generation} of ${name} is superseded by ${newest}.`, advice);
  }
  const current = (type: string): Condition | undefined =>
    conditions.find((condition) => condition.type === type && condition.observedGeneration === generation);
  const applied = current('Applied');
  const stalled = current('Stalled');
  const wanted = until === 'ready' ? current('Ready') : applied;
  const paused = conditions.find(({ type }) => type === 'Paused');

  if (wanted?.status === 'True') {
    // After its first clause, the message names what is not as declared, such as a field that a webhook drops.
    const remarks = /; .*/s.exec(applied?.message ?? '')?.[0] ?? '';
    const drift = current('ComponentDrift');
    const edits =
      drift?.status === 'True' && drift.reason !== 'ChildEditReverted' ? ` An edit stands: ${drift.message}.` : '';
    return { done: `${name} is ${until}${remarks}.${edits}` };
  }
  if (stalled?.status === 'True') {
    const advice = adviceOnStall(name, generation, stalled);
    throw new Failure(EXIT.stalled, `${name} is stalled (${stalled.reason}): ${stalled.message}`, advice);
  }
  if (applied?.reason === 'Observing') {
    const differs =
      current('ComponentDrift')?.status === 'True' ? ' It differs from what is live: see `plumbline drift`.' : '';
    return { done: `${name} is in mode observe, so nothing is applied.${differs}` };
  }
  if (paused?.status === 'True') {
    const advice = `The revision is stored, and is applied when the pause ends: see \`plumbline resume --help\`.`;
    throw new Failure(EXIT.unfinished, `${name} is not ${until}: ${paused.message}`, advice);
  }
  if (applied?.message.includes(HELD_UNTIL))
    throw new Failure(EXIT.unfinished, `${name} is not ${until}: ${applied.message}`, END_THE_HOLD);
  const blocker = applied?.status === 'True' ? wanted : applied;
  return { waiting: blocker?.message || `generation ${generation} is not yet applied` };
}

/** The conditions may say ready of a child that a pause or a hold leaves with an edit. */
async function checkNoEditIsKept(
  session: Session,
  { name, workspace, mode }: Composition,
  conditions: Condition[],
): Promise<void> {
  const pause = conditions.find(({ type, status }) => type === 'Paused' && status === 'True');
  if (mode !== 'revert' || !(pause || isTrue(conditions, 'ComponentDrift'))) return;
  const children = await session.api.list<Child>(`${session.composition(name)}/children`, { attention: true });
  const kept = children.filter(({ drift, heldUntil }) => drift && (pause || heldUntil));
  if (!kept[0]) return;
  const names = firstFew(kept, 5, (child) => childName(child, workspace));
  const cause = pause?.message ?? `${HELD_UNTIL} ${kept[0].heldUntil}`;
  const advice = pause ? 'The revision stands. `plumbline drift --state open` shows the edits.' : END_THE_HOLD;
  throw new Failure(EXIT.unfinished, `${name} is not as declared, since an edit stands on ${names}: ${cause}`, advice);
}

/** A revision that only accepts or drops an edit carries the deploy on. */
async function isOnlyAmended(session: Session, name: string, since: number): Promise<boolean> {
  for await (const { generation, cause } of session.api.items<Revision>(`${session.composition(name)}/revisions`)) {
    if (generation <= since) break;
    if (!isAmendment(cause)) return false;
  }
  return true;
}

export async function waitForRollout(
  session: Session,
  composition: Composition,
  { wait, timeout }: WaitOptions,
): Promise<void> {
  if (!wait) return;
  const { name } = composition;
  let { generation } = composition;
  await waitFor({ name }, timeout, async (signal) => {
    const page = await session.api.find<{ items: Condition[] }>(`${session.composition(name)}/conditions`, { signal });
    if (!page) {
      const advice = `See who deleted it with \`plumbline history --composition ${name}\`.`;
      throw new Failure(EXIT.unfinished, `${name} was deleted meanwhile.`, advice);
    }
    const newest = newestIn(page.items);
    if (newest > generation && (await isOnlyAmended(session, name, generation))) generation = newest;
    const state = judge(name, generation, wait, page.items);
    // The revision may accept the edit, so only what it has left standing counts.
    const isSeen = page.items.some(
      (one) => one.type === 'Applied' && one.observedGeneration === generation && one.status === 'True',
    );
    if (isSeen) await checkNoEditIsKept(session, composition, page.items);
    return state;
  });
}
