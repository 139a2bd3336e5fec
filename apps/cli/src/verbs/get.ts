import { Argument, type Command } from 'commander';
import type * as reply from '../api/replies';
import { refusal } from '../failure';
import { printList, type Row } from '../output/print';
import * as views from '../output/views';
import { openSession, segment, type Session } from '../session';
import { getFleets } from './fleet';
import { findToken } from './token';

interface Request {
  session: Session;
  name?: string;
  everywhere?: boolean;
}

/** A collection, or one of it by name. */
async function show<T>({ session, name }: Request, route: string, rows: (item: T) => Row): Promise<void> {
  if (name === undefined) return printList(session.output, await session.api.list<T>(route), { rows });
  const item = await session.api.send<T>('GET', `${route}/${segment(name)}`);
  await printList(session.output, [item], { rows }, item);
}

/** The same for a collection that each workspace has. */
async function showInWorkspace<T extends object>(
  request: Request,
  collection: string,
  rowOf: (item: T) => Row,
): Promise<void> {
  const { session, name, everywhere } = request;
  if (!everywhere) return show(request, `${session.workspace()}/${collection}`, rowOf);
  if (name !== undefined) throw refusal('A name is looked up in one workspace.', 'Leave out the name, or -A.');
  const workspaces = await session.api.list<reply.Workspace>(`${session.tenant()}/workspaces`);
  const { default: pLimit } = await import('p-limit');
  const lists = await pLimit(8).map(workspaces, async ({ name: workspace }) => {
    const items = await session.api.list<T>(`${session.workspace(workspace)}/${collection}`);
    return items.map((item) => ({ workspace, ...item }));
  });
  await printList(session.output, lists.flat(), { rows: (item) => ({ workspace: item.workspace, ...rowOf(item) }) });
}

/** A list below the composition that the name stands for. */
function showPart<T>({ session, name }: Request, part: string, rows: (item: T) => Row): Promise<void> {
  if (name === undefined) throw refusal('No composition is named.', `Run \`plumbline get ${part} COMPOSITION\`.`);
  return show({ session }, `${session.composition(name)}/${part}`, rows);
}

async function showTokens({ session, name }: Request): Promise<void> {
  const id = name === undefined ? undefined : (await findToken(session, name)).id;
  await show({ session, name: id }, `${session.tenant()}/tokens`, views.tokenRow);
}

const KINDS: Record<string, (request: Request) => Promise<void>> = {
  compositions: (request) => showInWorkspace(request, 'compositions', views.compositionRow),
  children: (request) =>
    showPart(request, 'children', (child: reply.Child) => views.childRow(child, request.session.chosen.workspace)),
  hooks: (request) =>
    showPart(request, 'hooks', (run: reply.HookRun) => views.hookRow(run, request.session.chosen.workspace)),
  revisions: (request) => showPart(request, 'revisions', views.revisionRow),
  workspaces: (request) => show(request, `${request.session.tenant()}/workspaces`, views.workspaceRow),
  blueprints: (request) => show(request, `${request.session.tenant()}/blueprints`, views.blueprintRow),
  publications: (request) => showInWorkspace(request, 'publications', views.publicationRow),
  fleets: ({ session, name }) => getFleets(session, name),
  tokens: showTokens,
  tenants: (request) => show(request, '/v1/tenants', views.tenantRow),
};

async function get(
  kind: string,
  name: string | undefined,
  options: { allWorkspaces?: boolean },
  command: Command,
): Promise<void> {
  // As in kubectl, the singular will do.
  const [, list] = Object.entries(KINDS).find(([plural]) => [kind, `${kind}s`, `${kind}ren`].includes(plural)) ?? [];
  if (!list) throw refusal(`There is no list of "${kind}".`, `Choose one of ${Object.keys(KINDS).join(', ')}.`);
  await list({ session: openSession(command), name, everywhere: options.allWorkspaces });
}

export function addGet(program: Command): void {
  program
    .command('get')
    .description('list things, or show one')
    .addArgument(new Argument('<kind>', Object.keys(KINDS).join(', ')))
    .argument('[name]', 'only this one; for children, hooks and revisions, their composition')
    .option('-A, --all-workspaces', 'compositions or publications of the whole tenant')
    .action(get);
}
