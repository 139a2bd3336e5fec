import type { Command } from 'commander';
import { PRUNE_UNCONFIRMED, type ChildRef } from '@plumbline/model';
import { confirm, yesOption } from '../input/confirm';
import { childName, counted } from '../output/cells';
import { printedData } from '../output/print';
import { note, printable } from '../output/terminal';
import { openSession } from '../session';

const MOST_SHOWN = 20;

async function confirmPrune(name: string, { yes }: { yes?: boolean }, command: Command): Promise<void> {
  const session = openSession(command);
  const route = session.composition(name);
  // With the etag, a revision that comes while the user reads the question is refused rather than confirmed.
  const { etag } = await session.api.send<{ etag: string }>('GET', route);
  const children = await session.api.list<ChildRef & { reason?: string }>(`${route}/children`);
  const waiting = children.filter(({ reason }) => reason === PRUNE_UNCONFIRMED);
  if (!waiting.length) return note(`No prune of ${name} waits to be confirmed.`);

  for (const child of waiting.slice(0, MOST_SHOWN)) note(printable(`- ${childName(child, session.chosen.workspace)}`));
  await confirm(`This prunes ${counted(waiting.length, 'child', 'children')} of ${name}.`, yes);
  const call = { body: {}, headers: { 'if-match': etag } };
  const reply = await session.api.send<{ children: ChildRef[] }>('POST', `${route}/confirm-prune`, call);
  note(`The prune of ${counted(reply.children.length, 'child', 'children')} of ${name} is confirmed.`);
  await printedData(session.output, reply);
}

export function addConfirmPrune(program: Command): void {
  program
    .command('confirm-prune <name>')
    .description('let a large prune go on that waits to be confirmed')
    .addOption(yesOption())
    .action(confirmPrune);
}
