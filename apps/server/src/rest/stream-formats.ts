// How history entries are written as a stream.
import type { HistoryEntry } from '@plumbline/model';
import { stringify } from 'csv-stringify/sync';

export interface StreamFormat {
  type: string;
  /** What the query's `format` calls it. */
  name?: string;
  /** This text is sent with the headers, before any entry. */
  opening: string;
  /** An empty batch is a heartbeat. */
  write(entries: HistoryEntry[]): string;
  /** Whether the client resumes by itself. If not, a stream that fails is broken off, so that it never looks whole. */
  resumable?: boolean;
}

export const NDJSON: StreamFormat = {
  type: 'application/x-ndjson',
  name: 'ndjson',
  opening: '',
  write: (entries) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''),
};

const columns = [
  ...['id', 'seq', 'hash', 'time', 'type', 'workspace', 'composition', 'generation', 'actor', 'source'],
  ...['workspace', 'apiVersion', 'kind', 'namespace', 'name', 'uid'].map((name) => `child.${name}`),
  ...['changes', 'message', 'omittedChanges'],
  ...['actorId', 'record', 'condition', 'users', 'object', 'objectDigest', 'kept', 'since', 'until'],
];

export const CSV: StreamFormat = {
  type: 'text/csv',
  name: 'csv',
  opening: stringify([columns]),
  write: (entries) => stringify(entries, { columns, escape_formulas: true, quoted_match: /[\r\n]/ }),
};

export const EVENT_STREAM: StreamFormat = {
  type: 'text/event-stream',
  opening: ': open\n\n',
  write: (entries) => entries.map((entry) => `id: ${entry.id}\ndata: ${JSON.stringify(entry)}\n\n`).join('') || ':\n\n',
  resumable: true,
};
