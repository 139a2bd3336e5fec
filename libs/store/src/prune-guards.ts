// What stands between a spec and its deletes: the confirmations of large prunes, and marks that are still on their way.
import type { ChildRef, CompositionStatus, ChildStatus, HistoryDraft, Intent } from '@plumbline/model';
import { childRefOf, type ChildColumns, type Composition } from './compositions';
import type { Database } from './database';
import { appendHistory } from './history/append';
import type { Sql } from './sql';
import { triggerCompositions } from './triggers';

/** Children go by the keys of the planner's outlines. */
export interface PruneGuard {
  /** The children that may go. */
  confirmed: string[];
  /** The one that drops them. It may be still to come. */
  generation: number;
  /** Whatever the first whole render of that generation drops may go. */
  coversAll: boolean;
  /** How many children there were when the prune that is under way began. */
  basis: number | null;
  /** The value of its root's annotation that has had its effect. */
  annotation: string | null;
}

/** What a call has found out about the spec that it gives one composition. */
export interface Foresight {
  compositionId: string;
  /** False where the composition has that spec already. */
  isForNext: boolean;
  confirm: string[];
  /** Confirmed earlier, and declared again now. */
  revoke: string[];
  coversAll: boolean;
  /** For a spec that becomes a revision only later, if at all: the children that it keeps, and no longer keeps. */
  mark: string[];
  unmark: string[];
}

export interface RevisionMarks {
  generation: number;
  /** The children that are kept by a fleet or a publication which has changed since this revision. */
  upcomingMarks: string[];
}

export interface OwnedChild extends ChildColumns {
  id: string;
  status: ChildStatus;
  intent: Intent | null;
}

const UNGUARDED: PruneGuard = { confirmed: [], generation: 0, coversAll: false, basis: null, annotation: null };

/** SQL for the set `column`, with the members of one array added and those of another taken out. */
const amended = (column: string, added: string, removed: string): string =>
  `ARRAY(SELECT unnest(${column}) EXCEPT SELECT unnest(${removed}) UNION SELECT unnest(${added}))`;

export async function readPruneGuard(db: Database, compositionId: string): Promise<PruneGuard> {
  const text =
    'SELECT confirmed, generation, covers_all, basis, annotation FROM prune_guards WHERE composition_id = $1';
  return (await db.prepared<PruneGuard>('prune-guard', text, [compositionId]))[0] ?? UNGUARDED;
}

export async function readStatus(db: Database, compositionId: string): Promise<CompositionStatus | undefined> {
  const text = 'SELECT status FROM compositions WHERE id = $1';
  return (await db.query<{ status: CompositionStatus }>(text, [compositionId]))[0]?.status;
}

/** Newest first, and with `generation` itself. */
export function listRevisionsSince(db: Database, compositionId: string, generation: number): Promise<RevisionMarks[]> {
  return db.query(
    'SELECT generation, upcoming_marks FROM revisions WHERE composition_id = $1 AND generation >= $2 ORDER BY 1 DESC',
    [compositionId, generation],
  );
}

/** The children that exist or may exist, and that a prune would have to write to. */
export function listOwnedChildren(sql: Sql, compositionId: string): Promise<OwnedChild[]> {
  return sql.query(
    `SELECT k.id, t.name AS target, k.api_version, k.kind, k.namespace, k.name, k.uid, k.status, k.intent
     FROM children k JOIN workspaces t ON t.id = k.target_id
     WHERE k.composition_id = $1 AND (k.uid IS NOT NULL OR k.intent IS NOT NULL) AND NOT t.gone`,
    [compositionId],
  );
}

async function ensureGuards(sql: Sql, compositionIds: string[]): Promise<void> {
  await sql.query(
    `INSERT INTO prune_guards (composition_id)
     SELECT id FROM compositions WHERE id = ANY($1) ORDER BY id FOR KEY SHARE ON CONFLICT DO NOTHING`,
    [compositionIds],
  );
}

/** Call it in the transaction that stores the spec, before any new revision of it. */
export async function storeForesights(tx: Sql, foresights: Foresight[]): Promise<void> {
  if (!foresights.length) return;
  const confirming = foresights.filter(({ confirm, coversAll }) => confirm.length || coversAll);
  const idsOf = (some: Foresight[]): string[] => some.map(({ compositionId }) => compositionId);
  await ensureGuards(tx, idsOf(confirming));
  await tx.query(
    `WITH f AS (
       SELECT f.*, c.generation FROM json_to_recordset($1) AS f ("compositionId" uuid, "isForNext" boolean,
         confirm text[], revoke text[], "coversAll" boolean, mark text[], unmark text[])
       JOIN compositions c ON c.id = f."compositionId"
     ), marked AS (
       UPDATE revisions r SET upcoming_marks = ${amended('r.upcoming_marks', 'f.mark', 'f.unmark')} FROM f
       WHERE r.composition_id = f."compositionId" AND r.generation = f.generation AND cardinality(f.mark || f.unmark) > 0
     )
     UPDATE prune_guards g SET confirmed = ${amended('g.confirmed', 'f.confirm', 'f.revoke')}, covers_all = f."coversAll",
       generation = CASE WHEN cardinality(f.confirm) > 0 OR f."coversAll" THEN f.generation + f."isForNext"::integer
         ELSE least(g.generation, f.generation + f."isForNext"::integer) END
     FROM f WHERE g.composition_id = f."compositionId"`,
    [JSON.stringify(foresights)],
  );
  // A new revision brings its own pass.
  const due = idsOf(confirming.filter(({ isForNext }) => !isForNext));
  if (due.length) await triggerCompositions(tx, due);
}

interface Confirmation {
  actor?: string;
  /** The value of the root's annotation, where that confirms. */
  annotation?: string;
  keyOf(child: ChildRef): string;
}

/** Lets the children go that the composer has shown to be waiting, and no others. Returns them. */
export function confirmWaitingPrune(
  db: Database,
  { id, tenantId, workspace, name, generation }: Composition,
  { actor, annotation, keyOf }: Confirmation,
): Promise<ChildRef[]> {
  return db.transaction(async (tx) => {
    const waiting = (await listOwnedChildren(tx, id)).filter(({ status }) => status.awaitsConfirmation).map(childRefOf);
    if (!waiting.length) return [];
    await triggerCompositions(tx, [id]);
    await ensureGuards(tx, [id]);
    const changed = await tx.query(
      `UPDATE prune_guards SET confirmed = ${amended('confirmed', '$2::text[]', `'{}'::text[]`)},
         annotation = coalesce($3, annotation)
       WHERE composition_id = $1 AND NOT confirmed @> $2 RETURNING 1`,
      [id, waiting.map(keyOf), annotation],
    );
    const message = `${waiting.length} children may be pruned${annotation ? ", by its root's annotation" : ''}`;
    const entry: HistoryDraft = { type: 'prune.confirmed', workspace, composition: name, generation, actor, message };
    await appendHistory(tx, tenantId, changed.length ? [entry] : []);
    return waiting;
  });
}

export async function storeSpentAnnotation(db: Database, compositionId: string, value: string | null): Promise<void> {
  await ensureGuards(db, [compositionId]);
  await db.query('UPDATE prune_guards SET annotation = $2 WHERE composition_id = $1', [compositionId, value]);
}

/** `load` fences off a composer that has been replaced, here and below. */
export async function storePruneBasis(db: Database, id: string, load: number, basis: number | null): Promise<void> {
  await db.query(
    `INSERT INTO prune_guards (composition_id, basis) SELECT id, $3 FROM compositions WHERE id = $1 AND loads = $2
     FOR KEY SHARE ON CONFLICT (composition_id) DO UPDATE SET basis = $3`,
    [id, load, basis],
  );
}

/** Narrows the confirmation to what a whole render of `generation` drops, unless a call has renewed it meanwhile. */
export async function narrowConfirmation(
  db: Database,
  { id, generation }: Pick<Composition, 'id' | 'generation'>,
  load: number,
  { confirm, revoke }: Pick<Foresight, 'confirm' | 'revoke'>,
): Promise<void> {
  await db.query(
    `UPDATE prune_guards g SET confirmed = ${amended('confirmed', '$4::text[]', '$5::text[]')}, covers_all = false
     FROM compositions c WHERE c.id = $1 AND c.loads = $3 AND g.composition_id = $1 AND g.generation <= $2`,
    [id, generation, load, confirm, revoke],
  );
}
