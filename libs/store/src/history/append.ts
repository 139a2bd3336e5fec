import { mapPaced, type HistoryDraft } from '@plumbline/model';
import type { Sql } from '../sql';
import { digestOfContent } from './chain';
import { facetsOf } from './facets';
import { columnsOf, contentOf } from './rows';

function entryText(draft: HistoryDraft): string {
  const columns = columnsOf(draft);
  return JSON.stringify({
    ...columns,
    // As text, because Postgres cannot take apart JSON that holds a NUL.
    changes: columns.changes && JSON.stringify(columns.changes),
    facets: facetsOf(columns.changes ?? []),
    digest: digestOfContent(contentOf(columns)),
  });
}

/** The `entries` argument of the SQL function `append_history`. */
export function historyParameter(drafts: readonly HistoryDraft[]): string {
  return `[${drafts.map(entryText).join()}]`;
}

/** The same for entries that may have many changes. */
export async function pacedHistoryParameter(drafts: readonly HistoryDraft[]): Promise<string> {
  return `[${(await mapPaced(drafts, entryText)).join()}]`;
}

/** Make it the last step of a transaction: it locks the tenant's head. */
export async function appendHistory(sql: Sql, tenantId: string, drafts: readonly HistoryDraft[]): Promise<void> {
  await sql.query('SELECT append_history($1, $2)', [tenantId, historyParameter(drafts)]);
}
