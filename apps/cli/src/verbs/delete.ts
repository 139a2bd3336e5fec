import { Option, type Command } from 'commander';
import type { Condition, Plan } from '@plumbline/model';
import type { HookRun } from '../api/replies';
import { EXIT, Failure } from '../failure';
import { confirm, yesOption } from '../input/confirm';
import { note } from '../output/terminal';
import { printDeletionPlan } from '../plans/print-plan';
import { openSession } from '../session';
import { PLAN_SILENCE_MS } from './plan';
import { timeoutOption, waitFor, waitOption, type WaitOptions } from './wait';

export const orphanOption = (): Option =>
  new Option('--orphan', "leave the children in place, without Plumbline's marks");

export const fateOf = (orphan?: boolean): string => (orphan ? 'leaves the children in place' : 'deletes the children');

async function remove(
  name: string,
  { orphan, yes, dryRun, wait, timeout }: WaitOptions & { orphan?: boolean; yes?: boolean; dryRun?: boolean },
  command: Command,
): Promise<void> {
  const session = openSession(command, { printsPlan: dryRun });
  const route = session.composition(name);
  const query = { children: orphan ? 'orphan' : undefined };
  if (dryRun) {
    const plan = await session.api.send<Plan>('POST', `${route}/delete/plan`, {
      query,
      body: {},
      silenceMs: PLAN_SILENCE_MS,
    });
    return printDeletionPlan(session, name, plan);
  }
  await confirm(`This deletes ${name} from workspace ${session.chosen.workspace}, and ${fateOf(orphan)}.`, yes);
  await session.api.send('DELETE', route, { query });
  if (!wait) return note(`${name} is being deleted. It is gone once its children are ${orphan ? 'released' : 'gone'}.`);
  await waitFor({ name }, timeout, async (signal) => {
    const page = await session.api.find<{ items: Condition[] }>(`${route}/conditions`, { signal });
    if (!page) return { done: `${name} is deleted${orphan ? ', and its children are left in place' : ''}.` };
    const failed = page.items.find(({ type, reason }) => type === 'Stalled' && reason === 'HookFailed');
    // Until a pass has taken the deletion in, the conditions may still tell of a revision's hook.
    const runs = failed && !orphan ? await session.api.list<HookRun>(`${route}/hooks`) : [];
    if (failed && runs.some(({ event }) => event === 'delete')) {
      const advice = `Correct the cause. \`plumbline reconcile ${name}\` then runs the hook again.`;
      throw new Failure(EXIT.stalled, `${name} is not deleted: ${failed.message}`, advice);
    }
    const blocker =
      page.items.find(({ type, status }) => type === 'Paused' && status === 'True') ??
      page.items.find(({ type, status }) => type === 'Applied' && status === 'False');
    return { waiting: blocker?.message ?? 'its children are being deleted' };
  });
}

export function addDelete(program: Command): void {
  program
    .command('delete <name>')
    .description('delete a composition and its children')
    .addOption(orphanOption())
    .option('--dry-run', 'only show the plan')
    .addOption(yesOption())
    .addOption(Object.assign(waitOption(), { description: 'wait until it is gone' }))
    .addOption(timeoutOption())
    .action(remove);
}
