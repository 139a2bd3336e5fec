import type { Command } from 'commander';
import type { Condition } from '@plumbline/model';
import { refusal } from '../failure';
import { note } from '../output/terminal';
import { openSession, type Session } from '../session';

interface PauseOptions {
  all?: boolean;
  for?: string;
  reason: string;
}

function subjectOf(session: Session, name: string | undefined, all?: boolean): { route: string; title: string } {
  if (name !== undefined && !all) return { route: session.composition(name), title: name };
  if (name === undefined && all) return { route: session.workspace(), title: `Workspace ${session.chosen.workspace}` };
  throw refusal('It is not clear what is meant.', 'Name one composition, or give --all for the whole workspace.');
}

async function pause(name: string | undefined, options: PauseOptions, command: Command): Promise<void> {
  const session = openSession(command);
  const { route, title } = subjectOf(session, name, options.all);
  await session.api.send('POST', `${route}/pause`, { body: { for: options.for, reason: options.reason } });
  const end = options.for ? `for ${options.for}` : `until \`plumbline resume ${name ?? '--all'}\``;
  note(`${title} is paused ${end}. Edits are recorded, and nothing is written.`);
}

async function resume(name: string | undefined, options: { all?: boolean }, command: Command): Promise<void> {
  const session = openSession(command);
  const { route, title } = subjectOf(session, name, options.all);
  await session.api.send('POST', `${route}/resume`, { body: {} });
  // A composition stays paused while its workspace is.
  const conditions = name ? await session.api.list<Condition>(`${route}/conditions`) : [];
  const other = conditions.find(({ type, status }) => type === 'Paused' && status === 'True');
  note(other ? `${title} has no pause of its own now, but is still paused: ${other.message}` : `${title} is resumed.`);
}

export function addPause(program: Command): void {
  program
    .command('pause [name]')
    .description('stop all writes, and keep recording')
    .option('--all', 'the whole workspace')
    .requiredOption('--reason <text>', 'why, for the history')
    .option('--for <duration>', 'end the pause by itself after this time, such as 2h')
    .action(pause);
  program.command('resume [name]').description('end a pause').option('--all', "the workspace's pause").action(resume);
}
