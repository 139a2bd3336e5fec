import { InvalidArgumentError, Option, type Command } from 'commander';
import { historyTypeSchema, type Change, type HistoryEntry, type HistoryType, type Link } from '@plumbline/model';
import type { Query } from '../api/client';
import { follow } from '../api/follow';
import { pastTime, repeated } from '../arguments';
import { refusal } from '../failure';
import { childName, shortValuesOf, userDetails } from '../output/cells';
import { csvOf, documentOf, printEach, type Format, type Row } from '../output/print';
import { note, printable, printableLines, warn, write } from '../output/terminal';
import { openSession, type Session } from '../session';
import { checkNames, listFiltered, queryOf, withFilters, type FilterOptions } from './filters';
import { showChild, shownChild, type Shown } from './history-show';
import { verifyExport, verifyStored } from './history-verify';
import { wholeRecordId } from './record-ids';

interface HistoryOptions extends FilterOptions {
  type?: string[];
  actor?: string[];
  record?: string[];
  condition?: string[];
  follow?: boolean;
  show?: Shown;
  at?: string;
  export?: boolean;
  verify?: boolean;
  head?: Link;
  file?: string;
  checkpoint?: Link;
}

function changeText(type: HistoryType, change: Change): string {
  const { expected, found } = shortValuesOf(change);
  if (!type.startsWith('drift.')) return `${change.path}: from ${found} to ${expected}`;
  return `${change.path}: expected ${expected}, found ${found}${change.manager ? `, manager ${change.manager}` : ''}`;
}

function rowOf(entry: HistoryEntry): Row {
  const { time, type, workspace, composition, child, actor, changes: [first, ...rest] = [], message } = entry;
  const more = rest.length + (entry.omittedChanges ?? 0);
  const summary = first && changeText(type, first) + (more > 0 ? ` and ${more} more` : '');
  return {
    time,
    type,
    workspace,
    composition,
    child: child && childName(child, workspace),
    actor,
    detail: entry.users
      ? `${userDetails(entry.users)}: ${summary}`
      : type === 'drift.allowed' || type === 'drift.accepted'
        ? [message, summary].filter(Boolean).join(': ')
        : (summary ?? message),
  };
}

/** The service's export, which has every field and holds one batch at a time. */
async function exportAs(type: string, { api }: Session, route: string, query: Query): Promise<void> {
  const response = await api.open('GET', route, { query, headers: { accept: type } });
  try {
    let carriedOver = '';
    for await (const chunk of response.setEncoding('utf8') as AsyncIterable<string>) {
      // A chunk may end between the CR and the LF of a line end.
      const text = carriedOver + chunk;
      carriedOver = text.endsWith('\r') ? '\r' : '';
      await write(printableLines(carriedOver ? text.slice(0, -1) : text));
    }
  } catch (error) {
    api.lost(error);
  }
}

async function lineOf({ output }: Session, entry: HistoryEntry, isFirst: boolean): Promise<string> {
  if (output === 'json') return `${printable(JSON.stringify(entry))}\n`;
  if (output === 'yaml') return `---\n${await documentOf(entry, output)}`;
  if (output === 'csv') return csvOf([rowOf(entry)], isFirst);
  const { time, type, ...rest } = rowOf(entry);
  return `${printable([time, `${type}`.padEnd(20), ...Object.values(rest).filter(Boolean)].join('  '))}\n`;
}

/** Oldest first: what `--since` or `--limit` asks for, and then each new entry. */
async function tail(session: Session, route: string, query: Query, limit: number | undefined): Promise<void> {
  // The stream starts before the oldest entry that is asked for, so that no list is kept and nothing falls between.
  const [newest] = await session.api.list<HistoryEntry>(route, {}, 1);
  let after = newest?.id;
  if (newest && (query.since !== undefined || limit !== undefined)) {
    for await (const { seq } of session.api.items<HistoryEntry>(route, query, limit || Infinity)) after = `${seq - 1}`;
  }
  note('Following the history. Ctrl-C ends.');
  let count = 0;
  for await (const entry of follow(session.api, `${route}/stream`, query, after)) {
    await write(await lineOf(session, entry, count++ === 0));
  }
}

/** The flags that only a list takes. */
const FILTERS = [
  'composition',
  'kind',
  'name',
  'manager',
  'user',
  'path',
  'since',
  'until',
  'limit',
  'type',
  'actor',
  'record',
  'condition',
];

/** It is not refused, since the service may be of a later release. */
function noteIfUnknown(type: string): void {
  if (historyTypeSchema.safeParse(type).success) return;
  const [noun] = type.split('.');
  const alike = historyTypeSchema.options.filter((known) => known.startsWith(`${noun}.`));
  const hint = alike.length ? `There are ${alike.join(', ')}.` : 'A type is such as drift.reverted.';
  warn(`This client knows no type ${JSON.stringify(type)}. ${hint}`);
}

async function history(options: HistoryOptions, command: Command): Promise<void> {
  const { file, head, checkpoint, show, at, namespace = [] } = options;
  if (checkpoint && file === undefined) throw refusal('--checkpoint is for an export.', 'Name the export with -f.');
  if (at !== undefined && !show) throw refusal('--at goes with --show.', 'For a list, give --since and --until.');
  if (file !== undefined)
    return verifyExport(command.optsWithGlobals<{ output: Format }>().output, file, { head, checkpoint });
  const session = openSession(command);
  const route = `${session.tenant()}/history`;
  if (options.verify) return verifyStored(session, head);
  if (options.export) return exportAs('application/x-ndjson', session, route, {});
  if (show) return showChild(session, { ...show, namespace: show.namespace ?? namespace.at(-1) }, at);

  const { type, actor, condition } = options;
  type?.forEach(noteIfUnknown);
  const record = options.record && (await Promise.all(options.record.map((id) => wholeRecordId(session, id))));
  const query = { ...queryOf(session, options), type, actor, record, condition };
  await checkNames(session, query);
  if (options.follow) return tail(session, route, query, options.limit);
  if (session.output === 'csv' && !options.limit) return exportAs('text/csv', session, route, query);
  const entries = listFiltered<HistoryEntry>(session, 'history', query, options.limit);
  await printEach(session.output, entries, { rows: rowOf, none: 'No entry matches.' });
}

function link(value: string): Link {
  const [, seq, hash] = /^(\d{1,15}):(.+)$/.exec(value) ?? [];
  if (!seq || !hash) throw new InvalidArgumentError('Write it as SEQ:HASH, as --verify printed it.');
  return { seq: Number(seq), hash };
}

export function addHistory(program: Command): void {
  const otherJobs = ['verify', 'head', 'file', 'follow'];
  withFilters(program.command('history').description('list what happened, newest first'))
    .option('--type <type>', 'of this type, such as drift.reverted', repeated)
    .option('--actor <name>', 'by the token of this name', repeated)
    .option('--record <id>', 'of this drift record', repeated)
    .option('--condition <type[=status]>', 'changes of this condition, such as Stalled=True', repeated)
    .addOption(new Option('--follow', 'print entries as they come').conflicts(['verify', 'head', 'file', 'until']))
    .addOption(
      new Option('--show <kind/name>', 'print a child as it was declared, and the edits that stood')
        .argParser(shownChild)
        .conflicts([...otherJobs, ...FILTERS]),
    )
    .option('--at <time>', 'for --show: at this time, or this long ago (default: now)', pastTime)
    .addOption(
      new Option('--export', "print the tenant's whole history as NDJSON").conflicts([
        ...otherJobs,
        ...FILTERS,
        'namespace',
        'show',
      ]),
    )
    .option('--verify', "recompute the tenant's whole hash chain; exit with 1 if it is broken")
    .addOption(
      new Option('--head <seq:hash>', 'verify, also against an earlier head').argParser(link).implies({ verify: true }),
    )
    .addOption(
      new Option('-f, --file <file>', 'verify this export, with no service; - is standard input').implies({
        verify: true,
      }),
    )
    .option('--checkpoint <seq:hash>', 'for -f: the last entry that retention had removed', link)
    .action(history);
}
