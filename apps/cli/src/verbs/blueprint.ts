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
  filename?: string[];
  confirmPrune?: boolean;
  confirmBreaking?: boolean;
}

function explainLoss(error: unknown): never {
  if (!(error instanceof ApiFailure && /confirm(Prune|Breaking)=true/.test(error.message))) throw error;
  throw refusal(withConfirmFlags(error.message), 'Nothing was published.');
}

async function publish(name: string, options: PublishOptions, command: Command): Promise<void> {
  const session = openSession(command);
  const route = publicationRoute(session, name);
  const query = { confirmPrune: options.confirmPrune, confirmBreaking: options.confirmBreaking };
  const put = (body: object): Promise<Publication> =>
    session.api.send<Publication>('PUT', route, { body, query }).catch(explainLoss);
  const fromFlags = async (): Promise<object> => {
    // A PUT replaces, and moving to a new version must not drop the rules.
    const before = await session.api.find<Publication>(route);
    // Changing a rule must not upgrade every root.
    const changesRules = options.overridable ?? options.target;
    const version = options.version ?? (changesRules && before?.version);
    const { overridable = before?.overridable, target: targets = before?.targets } = options;
    return { version, overridable, targets, drift: before?.drift };
  };
  const publication = await (options.filename ? sendFiles(options.filename, put) : put(await fromFlags()));
  note(
    `Version ${publication.version} of ${name} is published in ${session.chosen.workspace}, as ${publication.kind}.`,
  );
  await printedData(session.output, publication);
}

async function unpublish(name: string, _: object, command: Command): Promise<void> {
  const session = openSession(command);
  await session.api.send('DELETE', publicationRoute(session, name));
  note(`${name} is no longer published in ${session.chosen.workspace}. Its CRD stays.`);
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
    .description("install the blueprint's CRD in the workspace; rules that are not given stay")
    .option('--version <number>', 'this version (default: the newest, unless only rules are changed)', wholeNumber)
    .option('--overridable <path>', 'a path that roots may override; may be repeated', repeated)
    .option('--target <workspace>', 'another workspace that roots may reach; may be repeated', repeated)
    .addOption(
      fileOption('the whole publication').makeOptionMandatory(false).conflicts(['version', 'overridable', 'target']),
    )
    .addOption(confirmPruneOption())
    .option('--confirm-breaking', 'agree to drop or retype fields that roots set')
    .action(publish);
  blueprint.command('unpublish <name>').description('end a publication that has no roots').action(unpublish);
  blueprint
    .command('delete <name>')
    .description('delete a blueprint that nothing uses')
    .addOption(yesOption())
    .action(remove);
}
