// Accepted edits: making one, and listing, dropping or exporting those of a composition.
import { Option, type Command } from 'commander';
import { describeAccepted, maskText, type AcceptedFate, type Override, type Spec } from '@plumbline/model';
import type { AcceptedEdit } from '../api/replies';
import { repeated } from '../arguments';
import { withCharts } from '../bundles';
import { EXIT, refusal } from '../failure';
import { childName, counted, shortened } from '../output/cells';
import { documentOf, printedData, printList, type Row } from '../output/print';
import { note, printable, warn, write } from '../output/terminal';
import { openSession, type Session } from '../session';
import { recordRoute } from './record-ids';

interface AcceptedOptions {
  drop?: boolean;
  path?: string[];
  child?: string;
  patch?: boolean;
  exitCode?: boolean;
}

export function acceptedRow(
  { child, path, value, reason, expiresAt }: AcceptedEdit,
  home: string | undefined,
  isWhole = false,
): Row {
  const text = value === null ? '<removed>' : JSON.stringify(value);
  return {
    accepted: childName(child, home),
    path,
    value: isWhole ? text : shortened(text),
    expires: expiresAt,
    reason,
  };
}

async function accept(
  id: string,
  options: { path?: string[]; reason: string; for?: string },
  command: Command,
): Promise<void> {
  const session = openSession(command);
  const route = `${await recordRoute(session, id)}/accept`;
  const body = { paths: options.path, reason: options.reason, for: options.for };
  const reply = await session.api.send<{ generation: number; override: Override }>('POST', route, { body });
  const end = reply.override.accepted?.expiresAt;
  const fate = `${end ? `It is dropped at ${end}, or` : 'It lapses'} when the manifests change its path.`;
  note(`The edit is now an override, in generation ${reply.generation}. ${fate}`);
  await printedData(session.output, reply);
}

async function drop(session: Session, name: string, { path, child }: AcceptedOptions): Promise<void> {
  type Reply = { generation: number; accepted: AcceptedFate[] };
  const reply = await session.api.send<Reply>('DELETE', `${session.composition(name)}/accepted`, {
    query: { path, child },
  });
  const dropped = reply.accepted.filter(({ fate }) => fate !== 'stays');
  for (const one of dropped) note(`- ${childName(one.child, session.chosen.workspace)} ${one.path} (${one.reason})`);
  const count = counted(dropped.length, 'accepted edit is', 'accepted edits are');
  note(dropped.length ? `${count} dropped, in generation ${reply.generation}.` : `${name} has no accepted edit.`);
  await printedData(session.output, reply);
}

/** Returns how many it has printed. */
async function printPatches(session: Session, name: string): Promise<number> {
  const { spec } = await session.api.send<{ spec: Spec }>('GET', session.composition(name));
  if (spec.blueprint) throw refusal(`${name} comes from a blueprint, so it has no manifests to patch.`);
  const { patches, omitted } = await withCharts(({ kustomizePatchesOf }) => kustomizePatchesOf(spec));
  const documents: string[] = [];
  for (const { patch, edits } of patches) {
    const reasons = [...new Set(edits.map(({ reason }) => `# ${printable(maskText(reason))}\n`))];
    documents.push(reasons.join('') + (await documentOf(patch, 'yaml')));
  }
  await write(documents.join('---\n'));
  for (const { edit, why } of omitted) warn(`${describeAccepted([edit])} is in no patch, since ${why}.`);
  if (omitted.length)
    throw refusal(`The patches lack ${counted(omitted.length, 'accepted edit')}.`, 'Carry those home by hand.');
  if (!patches.length) note(`${name} has no accepted edit.`);
  return patches.length;
}

async function list(session: Session, name: string): Promise<number> {
  const edits = await session.api.list<AcceptedEdit>(`${session.composition(name)}/accepted`);
  const rows = (edit: AcceptedEdit): Row => acceptedRow(edit, session.chosen.workspace, session.output === 'csv');
  await printList(session.output, edits, { rows, none: `${name} has no accepted edit.` });
  return edits.length;
}

async function accepted(name: string, options: AcceptedOptions, command: Command): Promise<void> {
  if (!options.drop && (options.path ?? options.child) !== undefined)
    throw refusal('--path and --child go with --drop.');
  const session = openSession(command);
  if (options.drop) return drop(session, name, options);
  const count = await (options.patch ? printPatches(session, name) : list(session, name));
  if (options.exitCode && count > 0) process.exitCode = EXIT.differs;
}

export function addAccepted(program: Command): void {
  program
    .command('accept <id>')
    .description('keep an edit, as an override')
    .requiredOption('--reason <text>', 'why, for the history')
    .option('--path <path>', 'only this path of the edit; may be repeated', repeated)
    .option('--for <duration>', 'drop it after this long, such as 2h')
    .action(accept);
  program
    .command('accepted <name>')
    .description("list a composition's accepted edits, drop them, or print them as patches")
    .addOption(new Option('--drop', 'drop them, in a new revision').conflicts(['patch', 'exitCode']))
    .option('--path <path>', 'for --drop: only at or below this path; may be repeated', repeated)
    .option('--child <kind/name>', 'for --drop: only those of this child')
    .option('--patch', 'print patches that kustomize takes')
    .option('--exit-code', 'exit with 1 if there are any')
    .action(accepted);
}
