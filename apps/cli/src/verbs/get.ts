import { Argument, type Command } from 'commander';
import { healthSchema } from '@plumbline/model';
import type * as reply from '../api/replies';
import { refusal } from '../failure';
import { printEach, printList, type Row } from '../output/print';
import * as views from '../output/views';
import { openSession, segment, type Session } from '../session';
import { checkNames } from './filters';
import { getFleets } from './fleet';
import { findToken } from './token';

interface Request {
  session: Session;
  name?: string;
  everywhere?: boolean;
  unhealthy?: boolean;
}

/** A collection, or one of it by name. */
async function show<T>({ session, name }: Request, route: string, rows: (item: T) => Row): Promise<void> {
  if (name === undefined) return printList(session.output, await session.api.list<T>(route), { rows });
  const item = await session.api.send<T>('GET', `${route}/${segment(name)}`);
  await printList(session.output, [item], { rows }, item);
}

async function showCompositions(request: Request): Promise<void> {
  const { session, everywhere, unhealthy } = request;
  if (!everywhere && !unhealthy) return show(request, `${session.workspace()}/compositions`, views.compositionRow);
  if (request.name !== undefined) throw refusal('-A and --unhealthy make a list, and take no name.');
  const workspace = everywhere ? undefined : session.chosen.workspace || undefined;
  await checkNames(session, { workspace }, { isGate: true });
  const health = unhealthy ? healthSchema.options.filter((one) => one !== 'ready') : undefined;
  const items = session.api.items<reply.CompositionOverview>(`${session.tenant()}/compositions`, { workspace, health });
  await printEach(session.output, items, { rows: views.overviewRow, none: unhealthy ? 'All are ready.' : undefined });
}

async function showWorkspaces(request: Request): Promise<void> {
  const { session, name, unhealthy } = request;
  const route = `${session.tenant()}/workspaces`;
  if (!unhealthy) return show(request, route, views.workspaceRow);
  if (name !== undefined) throw refusal('--unhealthy makes a list, and takes no name.');
  const items = await session.api.list<reply.Workspace>(route, { attention: true });
  await printList(session.output, items, { rows: views.workspaceRow, none: 'None needs attention.' });
}

async function showPublications(request: Request): Promise<void> {
  const { session, name, everywhere } = request;
  if (!everywhere) return show(request, `${session.workspace()}/publications`, views.publicationRow);
  if (name !== undefined) throw refusal('A name is looked up in one workspace.', 'Leave out the name, or -A.');
  const workspaces = await session.api.list<reply.Workspace>(`${session.tenant()}/workspaces`);
  const { default: pLimit } = await import('p-limit');
  const lists = await pLimit(8).map(workspaces, async ({ name: workspace }) => {
    const items = await session.api.list<reply.Publication>(`${session.workspace(workspace)}/publications`);
    return items.map((item) => ({ workspace, ...item }));
  });
  await printList(session.output, lists.flat(), {
    rows: (item) => ({ workspace: item.workspace, ...views.publicationRow(item) }),
  });
}

/** A list below the composition that the name stands for. */
async function showPart<T>({ session, name, unhealthy }: Request, part: string, rows: (item: T) => Row): Promise<void> {
  if (name === undefined) throw refusal('No composition is named.', `Run \`plumbline get ${part} COMPOSITION\`.`);
  const items = await session.api.list<T>(`${session.composition(name)}/${part}`, { attention: unhealthy });
  await printList(session.output, items, { rows });
}

async function showTokens({ session, name }: Request): Promise<void> {
  const id = name === undefined ? undefined : (await findToken(session, name)).id;
  await show({ session, name: id }, `${session.tenant()}/tokens`, views.tokenRow);
}

const KINDS: Record<string, (request: Request) => Promise<void>> = {
  compositions: showCompositions,
  children: (request) =>
    showPart(request, 'children', (child: reply.Child) => views.childRow(child, request.session.chosen.workspace)),
  hooks: (request) =>
    showPart(request, 'hooks', (run: reply.HookRun) => views.hookRow(run, request.session.chosen.workspace)),
  revisions: (request) => showPart(request, 'revisions', views.revisionRow),
  workspaces: showWorkspaces,
  blueprints: (request) => show(request, `${request.session.tenant()}/blueprints`, views.blueprintRow),
  publications: showPublications,
  fleets: ({ session, name }) => getFleets(session, name),
  tokens: showTokens,
  grants: (request) => show(request, `${request.session.tenant()}/grants`, views.grantRow),
  subscriptions: (request) => show(request, `${request.session.tenant()}/subscriptions`, views.subscriptionRow),
  tenants: (request) => show(request, '/v1/tenants', views.tenantRow),
};

async function get(
  kind: string,
  name: string | undefined,
  { allWorkspaces: everywhere, unhealthy }: { allWorkspaces?: boolean; unhealthy?: boolean },
  command: Command,
): Promise<void> {
  // As in kubectl, the singular will do.
  const [, list] = Object.entries(KINDS).find(([plural]) => [kind, `${kind}s`, `${kind}ren`].includes(plural)) ?? [];
  if (!list) throw refusal(`There is no list of "${kind}".`, `Choose one of ${Object.keys(KINDS).join(', ')}.`);
  if (unhealthy && ![KINDS.compositions, KINDS.children, KINDS.workspaces].includes(list))
    throw refusal('--unhealthy is for compositions, children and workspaces.');
  await list({ session: openSession(command), name, everywhere, unhealthy });
}

async function summary(_: object, command: Command): Promise<void> {
  const session = openSession(command);
  const counts = await session.api.send<reply.Summary>('GET', `${session.tenant()}/summary`);
  await printList(session.output, [counts], { rows: views.summaryRows }, counts);
}

export function addGet(program: Command): void {
  program
    .command('get')
    .description('list things, or show one')
    // The choices are only listed, since a singular will do too.
    .addArgument(Object.assign(new Argument('<kind>', 'what to list'), { argChoices: Object.keys(KINDS) }))
    .argument('[name]', 'only this one; for children, hooks and revisions, their composition')
    .option('-A, --all-workspaces', 'compositions or publications of the whole tenant')
    .option('--unhealthy', 'only the compositions, children or workspaces that need attention')
    .action(get);
  program
    .command('summary')
    .description("count the tenant's compositions by health, its workspaces and its drift")
    .action(summary);
}
