// Two things keep a new spec from deleting children: a large prune waits until someone confirms it, and a child stays if
// a fleet or a publication has marked it to be kept, though that mark has not reached the composition yet.
import { counted, type ChildRef, type ChildStatus, type HistoryDraft, type Intent, type Actor } from '@plumbline/model';
import { childRefOf, type ChildColumns } from './children';
import type { Composition } from './compositions';
import type { Database, Queryable } from './database';
import { appendHistory } from './history/append';
import { wakeCompositions } from './wakes';

/** What has been confirmed for one composition. It names children by the keys of the planner's outlines. */
export interface PruneGuard {
  /** The children that may be pruned. */
  confirmed: string[];
  /** The generation whose spec drops those children. It may not have been stored yet. */
  generation: number;
  /** Whether all that the first complete render of that generation drops may be pruned too. */
  coversAll: boolean;
  /** How many children there were when the prune that is under way began. */
  basis: number | null;
  /** The last value of the root's confirm-prune annotation that was used. Each value confirms once. */
  annotation: string | null;
}

/** How an API call changes one composition's confirmations and marks, along with the spec that it gives. */
export interface PruneGuardChange {
  compositionId: string;
  /** Whether the spec will be the composition's next generation. If not, the composition has that spec already. */
  isForNext: boolean;
  /** The children whose prune the call confirms. */
  confirm: string[];
  /** The children whose prune was confirmed earlier, and which the spec declares again. */
  revoke: string[];
  coversAll: boolean;
  /** A fleet's or a publication's spec becomes a revision only later. It marks these children to be kept. */
  mark: string[];
  /** Such a spec no longer marks these children. */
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

/**
 * SQL for the set `column`, with the members of one array added and those of another taken out. Prisma can only replace
 * a list or append to it, so the statements that amend a set are SQL.
 */
const amended = (column: string, added: string, removed: string): string =>
  `ARRAY(SELECT unnest(${column}) EXCEPT SELECT unnest(${removed}) UNION SELECT unnest(${added}))`;

export async function readPruneGuard(db: Database, compositionId: string): Promise<PruneGuard> {
  return (
    (await db.prisma.pruneGuard.findFirst({ omit: { compositionId: true }, where: { compositionId } })) ?? UNGUARDED
  );
}

/** Lists the revisions from the newest down to `generation` itself. */
export function listRevisionsSince(db: Database, compositionId: string, generation: number): Promise<RevisionMarks[]> {
  return db.prisma.revision.findMany({
    select: { generation: true, upcomingMarks: true },
    where: { compositionId, generation: { gte: generation } },
    orderBy: { generation: 'desc' },
  });
}

/**
 * The children that exist or may exist, and that a prune would have to write to. SQL, because Prisma takes three times
 * the CPU for a large inventory, and in one piece.
 */
export function listOwnedChildren(db: Queryable, compositionId: string): Promise<OwnedChild[]> {
  return db.query(
    `SELECT k.id, t.name AS target, k.api_version, k.kind, k.namespace, k.name, k.uid, k.status, k.intent
     FROM children k JOIN workspaces t ON t.id = k.target_id
     WHERE k.composition_id = $compositionId AND (k.uid IS NOT NULL OR k.intent IS NOT NULL) AND NOT t.gone`,
    { compositionId },
  );
}

/** Gives each of the compositions a guard. The lock skips one that is being deleted, where a plain insert would fail. */
async function ensureGuards(db: Queryable, compositionIds: string[]): Promise<void> {
  if (!compositionIds.length) return;
  await db.query(
    `INSERT INTO prune_guards (composition_id)
     SELECT id FROM compositions WHERE id = ANY($compositionIds) ORDER BY id FOR KEY SHARE ON CONFLICT DO NOTHING`,
    { compositionIds },
  );
}

const STORE_GUARD_CHANGES = `
  WITH given AS (
    SELECT f.*, c.generation AS current_generation, c.generation + f."isForNext"::integer AS spec_generation
    FROM json_to_recordset($guardChanges) AS f (
      "compositionId" uuid, "isForNext" boolean, confirm text[], revoke text[], "coversAll" boolean, mark text[], unmark text[]
    ) JOIN compositions c ON c.id = f."compositionId"
  ),
  -- The marks are noted on the current revision, and so lapse with it.
  marked AS (
    UPDATE revisions r SET upcoming_marks = ${amended('r.upcoming_marks', 'f.mark', 'f.unmark')}
    FROM given f
    WHERE r.composition_id = f."compositionId" AND r.generation = f.current_generation
      AND cardinality(f.mark || f.unmark) > 0
  )
  -- A new confirmation is for the generation of the spec. An older one is never left waiting for a later generation.
  UPDATE prune_guards g SET
    confirmed = ${amended('g.confirmed', 'f.confirm', 'f.revoke')},
    covers_all = f."coversAll",
    generation = CASE WHEN cardinality(f.confirm) > 0 OR f."coversAll" THEN f.spec_generation
      ELSE least(g.generation, f.spec_generation) END
  FROM given f WHERE g.composition_id = f."compositionId"`;

/** Call it in the transaction that stores the spec, before any new revision of it. */
export async function storeGuardChanges(tx: Queryable, guardChanges: PruneGuardChange[]): Promise<void> {
  if (!guardChanges.length) return;
  const confirming = guardChanges.filter(({ confirm, coversAll }) => confirm.length || coversAll);
  const idsOf = (some: PruneGuardChange[]): string[] => some.map(({ compositionId }) => compositionId);
  await ensureGuards(tx, idsOf(confirming));
  await tx.query(STORE_GUARD_CHANGES, { guardChanges: JSON.stringify(guardChanges) });
  // A new revision wakes its composition anyway. A confirmation that comes without one must do so itself.
  const due = idsOf(confirming.filter(({ isForNext }) => !isForNext));
  if (due.length) await wakeCompositions(tx, due);
}

interface Confirmation extends Partial<Actor> {
  /** The value of the root's annotation, where the confirmation comes from that. */
  annotation?: string;
  keyOf(child: ChildRef): string;
}

/** Confirms the prune of exactly the children that the composer has shown as waiting, and returns them. */
export function confirmWaitingPrune(
  db: Database,
  { id, tenantId, workspace, name, generation }: Composition,
  { annotation, keyOf, ...by }: Confirmation,
): Promise<ChildRef[]> {
  return db.transaction(async (tx) => {
    const waiting = (await listOwnedChildren(tx, id)).filter(({ status }) => status.awaitsConfirmation).map(childRefOf);
    if (!waiting.length) return [];
    await wakeCompositions(tx, [id]);
    await ensureGuards(tx, [id]);
    const changed = await tx.query(
      `UPDATE prune_guards SET confirmed = ${amended('confirmed', '$keys::text[]', `'{}'::text[]`)},
         annotation = coalesce($annotation, annotation)
       WHERE composition_id = $id AND NOT confirmed @> $keys RETURNING 1`,
      { id, keys: waiting.map(keyOf), annotation },
    );
    const message = `${counted(waiting.length, 'child', 'children')} may be pruned${annotation ? ", by its root's annotation" : ''}`;
    const entry: HistoryDraft = { type: 'prune.confirmed', workspace, composition: name, generation, ...by, message };
    await appendHistory(tx, tenantId, changed.length ? [entry] : []);
    return waiting;
  });
}

export async function storeSpentAnnotation(db: Database, compositionId: string, value: string | null): Promise<void> {
  await ensureGuards(db, [compositionId]);
  await db.prisma.pruneGuard.updateMany({ where: { compositionId }, data: { annotation: value } });
}

/** Stores nothing unless `load` is the composition's newest, so that a composer which has been replaced changes nothing. */
export async function storePruneBasis(db: Database, id: string, load: number, basis: number | null): Promise<void> {
  await db.query(
    `INSERT INTO prune_guards (composition_id, basis)
     SELECT id, $basis FROM compositions WHERE id = $id AND loads = $load FOR KEY SHARE
     ON CONFLICT (composition_id) DO UPDATE SET basis = $basis`,
    { id, load, basis },
  );
}

/**
 * Narrows the confirmation to what a complete render of `generation` drops. It stores nothing where `load` is not the
 * composition's newest, or where a call has meanwhile confirmed a later generation.
 */
export async function narrowConfirmation(
  db: Database,
  { id, generation }: Pick<Composition, 'id' | 'generation'>,
  load: number,
  { confirm, revoke }: Pick<PruneGuardChange, 'confirm' | 'revoke'>,
): Promise<void> {
  await db.query(
    `UPDATE prune_guards g
     SET confirmed = ${amended('confirmed', '$confirm::text[]', '$revoke::text[]')}, covers_all = false
     FROM compositions c
     WHERE c.id = $id AND c.loads = $load AND g.composition_id = $id AND g.generation <= $generation`,
    { id, generation, load, confirm, revoke },
  );
}

/**
 * For a revision that has the manifests of the one before. It takes over that one's marks, and what was confirmed for
 * that one, or for a fleet's spec that is still to come, moves on by a generation.
 */
export async function passGuardsOn(tx: Queryable, compositionId: string, generation: number): Promise<void> {
  await tx.query(
    `WITH marked AS (
       UPDATE revisions r SET upcoming_marks = before.upcoming_marks FROM revisions before
       WHERE (r.composition_id, r.generation) = ($compositionId, $generation)
         AND (before.composition_id, before.generation) = ($compositionId, $generation - 1)
     )
     UPDATE prune_guards SET generation = generation + 1 WHERE composition_id = $compositionId AND generation >= $generation - 1`,
    { compositionId, generation },
  );
}
