import { Option, type Command } from 'commander';
import type { Change, DriftGrouping, DriftRecord } from '@plumbline/model';
import { driftGroupingSchema } from '@plumbline/model';
import type { Query } from '../api/client';
import { repeated } from '../arguments';
import { EXIT } from '../failure';
import { authorsOf, childName, counted, shortId, shortValuesOf, userDetails, valuesOf } from '../output/cells';
import { diffLines } from '../output/line-diff';
import { printEach, printList, tableOf, type Row } from '../output/print';
import { note, printable, write } from '../output/terminal';
import { openSession, type Session } from '../session';
import { checkNames, listFiltered, queryOf, withFilters, type FilterOptions } from './filters';
import { recordRoute } from './record-ids';

const STANDING = ['open', 'contested', 'blocked'];

const omittedText = ({ omittedChanges }: DriftRecord): string[] =>
  omittedChanges ? [`<${counted(omittedChanges, 'more change')}>`] : [];

/** A row for each change, kept narrow. */
function tableRows(record: DriftRecord, everywhere: boolean): Row[] {
  const { id, detectedAt, workspace, child, changes, state } = record;
  const authors = authorsOf(record);
  const cells = [
    ...changes.map((change) => ({ path: change.path, ...shortValuesOf(change), manager: change.manager })),
    ...omittedText(record).map((path) => ({ path, expected: null, found: null, manager: null })),
  ];
  return cells.map((change) => ({
    id: shortId(id),
    age: new Date(detectedAt),
    ...(everywhere && { workspace }),
    child: childName({ ...child, namespace: undefined }, workspace),
    ...change,
    state,
    user: authors.get(change.path),
  }));
}

function csvRows(whole: DriftRecord): Row[] {
  const { id, detectedAt, workspace, composition, child, changes, state } = whole;
  const authors = authorsOf(whole);
  const record = { id, detectedAt, workspace, composition, child: childName(child, workspace), state };
  const rowOf = (one: Partial<Change>): Row => ({
    ...{ ...record, path: one.path, change: one.change },
    expected: JSON.stringify(one.expectedExcerpt ?? one.expected),
    found: JSON.stringify(one.foundExcerpt ?? one.found),
    manager: one.manager,
    user: authors.get(one.path),
  });
  return [...changes, ...omittedText(whole).map((path) => ({ path }))].map(rowOf);
}

/** A value of several lines is no cell of a table, so it follows that as a diff. */
async function diffOf({ path, expected, expectedExcerpt, found, foundExcerpt }: Change): Promise<string[]> {
  const lines = await diffLines({ value: expected, excerpt: expectedExcerpt }, { value: found, excerpt: foundExcerpt });
  return lines.length ? ['', path, ...lines] : [];
}

async function showRecord(session: Session, id: string): Promise<DriftRecord> {
  const record = await session.api.send<DriftRecord>('GET', await recordRoute(session, id));
  if (session.output !== 'table') {
    await printList(session.output, [record], { rows: csvRows }, record);
    return record;
  }
  const { workspace, composition, child, state, detectedAt, closedAt, message, changes } = record;
  const facts = { id: record.id, composition: `${workspace}/${composition}`, child: childName(child, workspace) };
  const lines = Object.entries({
    ...facts,
    state,
    users: userDetails(record.users),
    detected: detectedAt,
    closed: closedAt,
    message,
  })
    .filter(([, value]) => value)
    .map(([name, value]) => `${`${name}:`.padEnd(13)}${printable(`${value}`)}\n`);
  const authors = authorsOf(record);
  const diffs = await Promise.all(changes.map(diffOf));
  const rows = changes.map((one, at) => ({
    path: one.path,
    change: one.change,
    manager: one.manager,
    ...(diffs[at]!.length ? shortValuesOf(one) : valuesOf(one)),
    user: authors.get(one.path),
  }));
  const notes = [...omittedText(record), ...diffs.flat()].map((line) => `${printable(line)}\n`);
  await write(`${lines.join('')}\n${await tableOf(rows)}${notes.join('')}`);
  return record;
}

async function printCounts(session: Session, by: DriftGrouping, query: Query): Promise<void> {
  type Counts = { items: { key: string; count: number }[]; omittedKeys?: number };
  const counts = await session.api.send<Counts>('GET', `${session.tenant()}/drift-counts`, { query: { ...query, by } });
  await printList(
    session.output,
    counts.items,
    { rows: ({ key, count }) => ({ [by]: key, count }), none: 'No drift matches.' },
    counts,
  );
  if (counts.omittedKeys) note(`${counts.omittedKeys} more are left out.`);
}

async function drift(
  id: string | undefined,
  options: FilterOptions & { state?: string[]; exitCode?: boolean; countBy?: DriftGrouping },
  command: Command,
): Promise<void> {
  const session = openSession(command);
  // Closed records stay for ever, and would fail a pipeline for ever.
  const state = options.state ?? (options.exitCode ? STANDING : undefined);
  const judge = (record: DriftRecord): DriftRecord => {
    if (options.exitCode && state?.includes(record.state)) process.exitCode = EXIT.differs;
    return record;
  };
  if (id !== undefined) return void judge(await showRecord(session, id));
  const query = queryOf(session, options);
  await checkNames(session, query, { isGate: options.exitCode });
  if (options.countBy) return printCounts(session, options.countBy, { ...query, state });
  async function* records(): AsyncIterable<DriftRecord> {
    for await (const one of listFiltered<DriftRecord>(session, 'drift', { ...query, state }, options.limit))
      yield judge(one);
  }
  const rows = session.output === 'csv' ? csvRows : (record: DriftRecord) => tableRows(record, !query.workspace);
  await printEach(session.output, records(), { rows, none: 'No drift matches.' });
}

export function addDrift(program: Command): void {
  withFilters(program.command('drift [id]').description('list edits, newest first, or show one in full'))
    .addOption(new Option('--state <state>', 'open, reverted, contested, blocked or resolved').argParser(repeated))
    .option('--exit-code', 'exit with 1 if any is listed; without --state, list only drift that stands')
    .addOption(
      new Option('--count-by <key>', 'count the records instead')
        .choices(driftGroupingSchema.options)
        .conflicts(['exitCode', 'limit']),
    )
    .action(drift);
}
