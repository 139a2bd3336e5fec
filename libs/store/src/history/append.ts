import { mapPaced, type HistoryDraft } from '@plumbline/model';
import type { Queryable } from '../database';
import { digestOfContent } from './chain';
import { facetsOf } from './facets';
import { columnsOf, contentOf } from './rows';

function entryText(draft: HistoryDraft): string {
  const columns = columnsOf(draft);
  return JSON.stringify({
    ...columns,
    // As text, because Postgres cannot take apart JSON that has a NUL in it.
    changes: columns.changes && JSON.stringify(columns.changes),
    facets: facetsOf(columns.changes ?? []),
    digest: digestOfContent(contentOf(columns)),
  });
}

/** The `entries` argument of the SQL function `append_history`. */
export function historyParameter(drafts: readonly HistoryDraft[]): string {
  return `[${drafts.map(entryText).join()}]`;
}

/** As `historyParameter`, but it yields to the event loop, for entries that may have many changes. */
export async function pacedHistoryParameter(drafts: readonly HistoryDraft[]): Promise<string> {
  return `[${(await mapPaced(drafts, entryText)).join()}]`;
}

/** Make this the last step of a transaction: it locks the head of the tenant's history until the commit. */
export async function appendHistory(db: Queryable, tenantId: string, drafts: readonly HistoryDraft[]): Promise<void> {
  if (!drafts.length) return;
  await db.query('SELECT FROM append_history($tenantId, $entries)', { tenantId, entries: historyParameter(drafts) });
}
