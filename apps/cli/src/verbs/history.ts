import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Change, HistoryEntry } from '@plumbline/model';
import type { Query } from '../api/client';
import { follow } from '../api/follow';
import type { Verification } from '../api/replies';
import { repeated } from '../arguments';
import { EXIT, Failure } from '../failure';
import { childName, counted, shortValuesOf } from '../output/cells';
import { csvOf, documentOf, printEach, printedData, type Row } from '../output/print';
import { note, printable, printableLines, write } from '../output/terminal';
import { openSession, type Session } from '../session';
import { listFiltered, queryOf, withFilters, type FilterOptions } from './filters';

interface HistoryOptions extends FilterOptions {
  type?: string[];
  actor?: string[];
  follow?: boolean;
  verify?: boolean;
  head?: { seq: string; hash: string };
}

function changeText(change: Change): string {
  const { expected, found } = shortValuesOf(change);
  return `${change.path}: expected ${expected}, found ${found}${change.manager ? `, manager ${change.manager}` : ''}`;
}

function rowOf(entry: HistoryEntry): Row {
  const { time, type, workspace, composition, child, actor, changes: [first, ...rest] = [], message } = entry;
  const more = rest.length + (entry.omittedChanges ?? 0);
  const summary = first && changeText(first) + (more > 0 ? ` and ${more} more` : '');
  return {
    time,
    type,
    workspace,
    composition,
    child: child && childName(child, workspace),
    actor,
    detail: summary ?? message,
  };
}

/** The service's export, which has every field and holds one batch at a time. */
async function exportCsv({ api }: Session, route: string, query: Query): Promise<void> {
  const response = await api.open('GET', route, { query, headers: { accept: 'text/csv' } });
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

async function verify({ api, output }: Session, route: string, earlier: Query | undefined): Promise<void> {
  const verification = await api.send<Verification>('GET', `${route}/verify`, { query: earlier });
  const { intact, entries, head, brokenAt, message = `entry ${brokenAt} does not fit` } = verification;
  if (!(await printedData(output, verification)) && intact) {
    await write(`intact: ${counted(entries, 'entry', 'entries')}, head ${printable(`${head.seq}:${head.hash}`)}\n`);
  }
  if (!intact) {
    const advice = 'Someone changed the database, or it was restored. Compare it with a backup or an export.';
    throw new Failure(EXIT.differs, `The history is not intact: ${message}.`, advice);
  }
  if (!earlier) note('Keep the head elsewhere. Given later as --head, it also shows whether entries were cut off.');
}

async function history(options: HistoryOptions, command: Command): Promise<void> {
  const session = openSession(command);
  const route = `${session.tenant()}/history`;
  const query = { ...queryOf(session, options), type: options.type, actor: options.actor };
  if (options.verify) return verify(session, route, options.head);
  if (options.follow) return tail(session, route, query, options.limit);
  if (session.output === 'csv' && !options.limit) return exportCsv(session, route, query);
  const entries = listFiltered<HistoryEntry>(session, 'history', query, options.limit);
  await printEach(session.output, entries, { rows: rowOf, none: 'No entry matches.' });
}

function head(value: string): HistoryOptions['head'] {
  const [, seq, hash] = /^(\d+):(.+)$/.exec(value) ?? [];
  if (!seq || !hash) throw new InvalidArgumentError('Write it as SEQ:HASH, as --verify printed it.');
  return { seq, hash };
}

export function addHistory(program: Command): void {
  withFilters(program.command('history').description('list what happened, newest first'))
    .option('--type <type>', 'of this type, such as drift.reverted', repeated)
    .option('--actor <name>', 'by the token of this name', repeated)
    .addOption(new Option('--follow', 'print entries as they come').conflicts(['verify', 'head', 'until']))
    .option('--verify', "recompute the tenant's whole hash chain; exit with 1 if it is broken")
    .addOption(
      new Option('--head <seq:hash>', 'verify, also against an earlier head').argParser(head).implies({ verify: true }),
    )
    .action(history);
}
