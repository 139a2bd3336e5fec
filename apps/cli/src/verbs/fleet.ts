import type { Command } from 'commander';
import type { Fleet } from '../api/replies';
import { confirm, yesOption } from '../input/confirm';
import { fileOption, sendFiles } from '../input/files';
import { printedData, printList } from '../output/print';
import { note } from '../output/terminal';
import { openSession, segment, type Session } from '../session';

const fleetRoute = (session: Session, name: string): string => `${session.tenant()}/fleets/${segment(name)}`;

/** All fleets, or the members of one. */
export async function getFleets(session: Session, name: string | undefined): Promise<void> {
  if (name === undefined) {
    const fleets = await session.api.list<Fleet>(`${session.tenant()}/fleets`);
    return printList(session.output, fleets, { rows: ({ name, generation }) => ({ name, generation }) });
  }
  const fleet = await session.api.send<Fleet>('GET', fleetRoute(session, name));
  await printList(session.output, fleet.status?.members ?? [], { rows: (member) => member }, fleet);
}

async function apply(name: string, { filename }: { filename: string[] }, command: Command): Promise<void> {
  const session = openSession(command);
  const route = fleetRoute(session, name);
  const fleet = await sendFiles(filename, (body) => session.api.send<Fleet>('PUT', route, { body }));
  note(`Fleet ${name} is at generation ${fleet.generation}. \`plumbline get fleets ${name}\` shows its rollout.`);
  await printedData(session.output, fleet);
}

async function remove(name: string, { yes }: { yes?: boolean }, command: Command): Promise<void> {
  const session = openSession(command);
  await confirm(`This deletes fleet ${name}, with its compositions and their children in every workspace.`, yes);
  await session.api.send('DELETE', fleetRoute(session, name));
  note(`Fleet ${name} is being deleted.`);
}

export function addFleet(program: Command): void {
  const fleet = program.command('fleet').description('roll one composition out to many workspaces');
  fleet
    .command('apply <name>')
    .description('create a fleet, or replace its spec')
    .addOption(fileOption("the fleet's spec"))
    .action(apply);
  fleet
    .command('delete <name>')
    .description('delete a fleet and its compositions')
    .addOption(yesOption())
    .action(remove);
}
