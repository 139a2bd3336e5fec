import { digestOfContent, mapPaced, type HistoryDraft } from '@plumbline/model';
import type { Queryable } from '../database';
import { jsonParameter } from '../sql';
import { CONCERN, facetsOfEntry } from './facets';
import { columnsOf, contentOf, type ContentColumns } from './rows';

function entryText(columns: ContentColumns): string {
  const content = contentOf(columns);
  return JSON.stringify({
    ...columns,
    // As text, because Postgres cannot take apart JSON that has a NUL in it.
    changes: jsonParameter(columns.changes),
    condition: jsonParameter(columns.condition),
    users: jsonParameter(columns.users),
    object: jsonParameter(columns.object),
    kept: jsonParameter(columns.kept),
    facets: [...facetsOfEntry(content), ...(columns.concerns ?? []).map((name) => CONCERN + name)],
    digest: digestOfContent(content),
  });
}

const draftText = (draft: HistoryDraft): string => entryText(columnsOf(draft));

/** The `entries` argument of the SQL function `append_entries`. */
export function historyParameter(drafts: readonly HistoryDraft[]): string {
  return `[${drafts.map(draftText).join()}]`;
}

/** As `historyParameter`, but it yields to the event loop, for entries that may have many changes. */
export async function pacedHistoryParameter(drafts: readonly HistoryDraft[]): Promise<string> {
  return `[${(await mapPaced(drafts, draftText)).join()}]`;
}

/** Make this the last step of a transaction: it locks the head of the tenant's history until the commit. */
export function appendHistory(db: Queryable, tenantId: string, drafts: readonly HistoryDraft[]): Promise<void> {
  return appendColumns(db, tenantId, drafts.map(columnsOf));
}

/** As `appendHistory`, for entries that are masked and bounded already. */
export async function appendColumns(db: Queryable, tenantId: string, rows: ContentColumns[]): Promise<void> {
  if (!rows.length) return;
  const entries = `[${(await mapPaced(rows, entryText)).join()}]`;
  await db.query('SELECT FROM append_entries($tenantId, $entries)', { tenantId, entries });
}
