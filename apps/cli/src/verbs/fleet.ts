import type { Command } from 'commander';
import type { Fleet } from '../api/replies';
import { confirm, yesOption } from '../input/confirm';
import { fileOption, sendFiles } from '../input/files';
import { counted } from '../output/cells';
import { printedData, printList, type Row } from '../output/print';
import { note } from '../output/terminal';
import { fleetRow } from '../output/views';
import { openSession, segment, type Session } from '../session';
import { fateOf, orphanOption } from './delete';
import { confirmPruneOption, explainPrune } from './submission';

const fleetRoute = (session: Session, name: string): string => `${session.tenant()}/fleets/${segment(name)}`;

/** All fleets, or the members of one. */
export async function getFleets(session: Session, name: string | undefined): Promise<void> {
  const { api, output } = session;
  if (name === undefined)
    return printList(output, await api.list<Fleet>(`${session.tenant()}/fleets`), { rows: fleetRow });
  const fleet = await api.send<Fleet>('GET', fleetRoute(session, name));
  const rows = ({ workspace, state, message }: Fleet['status']['members'][number]): Row => ({
    workspace,
    state,
    message,
  });
  await printList(output, fleet.status.members, { rows, none: 'It selects no workspace.' }, fleet);
}

async function apply(
  name: string,
  options: { filename: string[]; confirmPrune?: boolean },
  command: Command,
): Promise<void> {
  const session = openSession(command);
  const route = fleetRoute(session, name);
  const query = { confirmPrune: options.confirmPrune };
  const put = (body: Uint8Array): Promise<Fleet> => session.api.send('PUT', route, { body, query });
  const fleet = await sendFiles(options.filename, put).catch(explainPrune);
  const { members, unmatched } = fleet.status;
  const selected = counted(members.length - unmatched.length, 'workspace');
  note(`Fleet ${name} is at generation ${fleet.generation}, for ${selected}. See \`plumbline get fleets ${name}\`.`);
  await printedData(session.output, fleet);
}

async function remove(
  name: string,
  { orphan, yes }: { orphan?: boolean; yes?: boolean },
  command: Command,
): Promise<void> {
  const session = openSession(command);
  await confirm(`This deletes fleet ${name} and its compositions in every workspace, and ${fateOf(orphan)}.`, yes);
  await session.api.send('DELETE', fleetRoute(session, name), { query: { children: orphan ? 'orphan' : undefined } });
  note(`Fleet ${name} is being deleted. It is gone once its compositions are.`);
}

export function addFleet(program: Command): void {
  const fleet = program.command('fleet').description('roll one composition out to many workspaces');
  fleet
    .command('apply <name>')
    .description('create a fleet, or replace its spec')
    .addOption(fileOption("the fleet's spec"))
    .addOption(confirmPruneOption())
    .action(apply);
  fleet
    .command('delete <name>')
    .description('delete a fleet, its compositions and their children')
    .addOption(orphanOption())
    .addOption(yesOption())
    .action(remove);
}
