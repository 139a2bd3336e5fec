import type { Command } from 'commander';
import { ApiFailure } from '../api/failures';
import type { Blueprint, Publication } from '../api/replies';
import { repeated, wholeNumber } from '../arguments';
import { refusal } from '../failure';
import { confirm, yesOption } from '../input/confirm';
import { fileOption, sendFiles } from '../input/files';
import { printedData } from '../output/print';
import { note } from '../output/terminal';
import { openSession, segment, type Session } from '../session';
import { confirmPruneOption, withConfirmFlags } from './submission';

const blueprintRoute = (session: Session, name: string): string => `${session.tenant()}/blueprints/${segment(name)}`;
const publicationRoute = (session: Session, name: string): string =>
  `${session.workspace()}/publications/${segment(name)}`;

async function apply(name: string, { filename }: { filename: string[] }, command: Command): Promise<void> {
  const session = openSession(command);
  const route = blueprintRoute(session, name);
  const blueprint = await sendFiles(filename, (body) => session.api.send<Blueprint>('PUT', route, { body }));
  note(`Blueprint ${name} is at version ${blueprint.version}.`);
  await printedData(session.output, blueprint);
}

interface PublishOptions {
  version?: number;
  overridable?: string[];
  target?: string[];
  defaultTarget?: string | false;
  export?: boolean;
  filename?: string[];
  confirmPrune?: boolean;
  confirmBreaking?: boolean;
}

function explainLoss(error: unknown): never {
  if (!(error instanceof ApiFailure && /confirm(Prune|Breaking)=true/.test(error.message))) throw error;
  throw refusal(withConfirmFlags(error.message), 'Nothing was published.');
}

/** A PUT replaces, so what no flag gives is taken from the publication as it is. */
function publicationFrom(options: PublishOptions, before: Publication | undefined): object {
  // Changing a rule must not upgrade every root.
  const changesRules = [options.overridable, options.target, options.defaultTarget, options.export].some(
    (flag) => flag !== undefined,
  );
  const version = options.version ?? (changesRules ? before?.version : undefined);
  const { overridable = before?.overridable, target = before?.targets, export: isExport = before?.export } = options;
  const defaultTarget = (options.defaultTarget ?? before?.defaultTarget) || undefined;
  const targets = defaultTarget ? [...new Set([...(target ?? []), defaultTarget])] : target;
  return { version, overridable, targets, defaultTarget, export: isExport, drift: before?.drift };
}

async function publish(name: string, options: PublishOptions, command: Command): Promise<void> {
  const session = openSession(command);
  const route = publicationRoute(session, name);
  const query = { confirmPrune: options.confirmPrune, confirmBreaking: options.confirmBreaking };
  const put = (body: object): Promise<Publication> =>
    session.api.send<Publication>('PUT', route, { body, query }).catch(explainLoss);
  const publication = options.filename
    ? await sendFiles(options.filename, put)
    : await put(publicationFrom(options, await session.api.find<Publication>(route)));
  const { version, kind } = publication;
  const how = publication.export ? 'exported from' : 'published in';
  note(`Version ${version} of ${name} is ${how} ${session.chosen.workspace}, as ${kind}.`);
  if (publication.export) note(`Next: plumbline blueprint binding ${name}, which each consumer applies`);
  await printedData(session.output, publication);
}

async function binding(name: string, _: object, command: Command): Promise<void> {
  const session = openSession(command);
  const object = await session.api.send('GET', `${publicationRoute(session, name)}/binding`);
  await printedData(session.output === 'json' ? 'json' : 'yaml', object);
}

async function unpublish(name: string, _: object, command: Command): Promise<void> {
  const session = openSession(command);
  const route = publicationRoute(session, name);
  const definition = (await session.api.find<Publication>(route))?.export ? 'APIExport' : 'CRD';
  await session.api.send('DELETE', route);
  note(`${name} is no longer published in ${session.chosen.workspace}. Its ${definition} stays.`);
}

async function remove(name: string, { yes }: { yes?: boolean }, command: Command): Promise<void> {
  const session = openSession(command);
  await confirm(`This deletes every version of blueprint ${name}.`, yes);
  await session.api.send('DELETE', blueprintRoute(session, name));
  note(`Blueprint ${name} is deleted.`);
}

export function addBlueprint(program: Command): void {
  const blueprint = program.command('blueprint').description('upload, publish or delete a blueprint');
  blueprint
    .command('apply <name>')
    .description('upload a definition; a changed one is the next version')
    .addOption(fileOption('a ResourceGraphDefinition'))
    .action(apply);
  blueprint
    .command('publish <name>')
    .description("install the blueprint's CRD in the workspace, or export it; rules that are not given stay")
    .option('--version <number>', 'this version (default: the newest, unless only rules are changed)', wholeNumber)
    .option('--overridable <path>', 'a path that roots may override; may be repeated', repeated)
    .option('--target <workspace>', 'another workspace that roots may reach; may be repeated', repeated)
    .option('--default-target <workspace>', 'where children go that name no workspace; it becomes a target too')
    .option('--no-default-target', 'such children go to the workspace itself')
    .option('--export', 'on kcp: publish an APIExport in place of the CRD, and serve all who bind it')
    .option('--no-export', 'publish a CRD')
    .addOption(
      fileOption('the whole publication')
        .makeOptionMandatory(false)
        .conflicts(['version', 'overridable', 'target', 'defaultTarget', 'export']),
    )
    .addOption(confirmPruneOption())
    .option('--confirm-breaking', 'agree to drop or retype fields that roots set')
    .action(publish);
  blueprint
    .command('binding <name>')
    .description('print the APIBinding that a consumer of the export applies')
    .action(binding);
  blueprint.command('unpublish <name>').description('end a publication that has no roots').action(unpublish);
  blueprint
    .command('delete <name>')
    .description('delete a blueprint that nothing uses')
    .addOption(yesOption())
    .action(remove);
}
