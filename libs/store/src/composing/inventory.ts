import { eachPaced, groupOf } from '@plumbline/model';
import type { Change, ChildStatus, DriftState, ExactChange, Intent, ObjectRef } from '@plumbline/model';
import type { Database } from '../database';
import { openChanges } from '../sealing/exact-changes';

/** A drift record as its composer keeps it in memory. */
export interface RecordState {
  readonly id: string;
  readonly state: DriftState;
  readonly changes: readonly ExactChange[];
  readonly message?: string;
  readonly uid?: string;
  readonly detectedAt: number;
  /** Once it has had a further edit: when each shown path got the value that it lists. See `listedAtOf`. */
  readonly listedAt?: Readonly<Record<string, number>>;
  readonly closedAt?: number;
}

/** When a record came to list the value that it has at a shown path. That tells one edit of the path from the next. */
export function listedAtOf(
  { detectedAt, listedAt }: Pick<RecordState, 'detectedAt' | 'listedAt'>,
  path: string,
): number {
  return listedAt ? (listedAt[path] ?? 0) : detectedAt;
}

export interface StoredChild {
  readonly id: string;
  readonly targetId: string;
  readonly ref: ObjectRef;
  /** The object's UID, which is set while the child is ours. */
  readonly uid?: string;
  readonly appliedHash?: string;
  /** The digest of the guarded part of the child's baseline. */
  readonly digest?: string;
  readonly status: ChildStatus;
  readonly intent?: Intent;
  /** For how long, from when this was read, the intent's write could still arrive. */
  readonly intentMs?: number;
  /** The child's unclosed drift record. */
  readonly record?: RecordState;
}

interface Row {
  id: string;
  targetId: string;
  apiVersion: string;
  kind: string;
  namespace: string;
  name: string;
  uid: string | null;
  appliedHash: string | null;
  digest: string | null;
  status: ChildStatus;
  intent: Intent | null;
  intentMs: number | null;
}

interface RecordRow extends Omit<RecordState, 'detectedAt' | 'listedAt' | 'message' | 'uid'> {
  childId: string;
  changes: Change[];
  exact: Buffer | null;
  detectedAt: Date;
  listedAt: Record<string, number> | null;
  message: string | null;
  uid: string | null;
}

const UNCLOSED = 'FROM drift_records WHERE composition_id = $compositionId AND closed_at IS NULL';

/** Prepared SQL, because intents expire by the database's clock, and Prisma takes twice the CPU for 10,000 children. */
export async function readInventory(db: Database, compositionId: string): Promise<StoredChild[]> {
  const rows = await db.gathered<Row & { hasRecords: boolean }>(
    'inventory',
    `SELECT id, target_id, api_version, kind, namespace, name, uid, applied_hash, digest, status, intent,
       CASE WHEN intent_until > now() THEN date_part('epoch', intent_until - now()) * 1000 END AS intent_ms,
       EXISTS (SELECT ${UNCLOSED}) AS has_records
     FROM children WHERE composition_id = $compositionId`,
    { compositionId },
  );
  const text = `SELECT child_id, id, state, changes, exact, message, uid, detected_at, listed_at ${UNCLOSED}`;
  const unclosed = rows[0]?.hasRecords ? await db.prepared<RecordRow>('unclosed-records', text, { compositionId }) : [];
  const records = new Map<string, RecordState>();
  await eachPaced(unclosed, async ({ childId, id, state, changes, exact, detectedAt, listedAt, message, uid }) =>
    records.set(childId, {
      id,
      state,
      changes: await openChanges(db, id, changes, exact),
      detectedAt: detectedAt.getTime(),
      listedAt: listedAt ?? undefined,
      message: message ?? undefined,
      uid: uid ?? undefined,
    }),
  );
  return rows.map(
    ({ id, targetId, apiVersion, kind, namespace, name, uid, appliedHash, digest, status, intent, intentMs }) => ({
      id,
      targetId,
      ref: { apiVersion, kind, namespace: namespace || undefined, name },
      uid: uid ?? undefined,
      appliedHash: appliedHash ?? undefined,
      digest: digest ?? undefined,
      status,
      intent: intent ?? undefined,
      intentMs: intentMs ?? undefined,
      record: records.get(id),
    }),
  );
}

export interface OtherOwner {
  tenantId: string;
  workspace: string;
  composition: string;
}

/**
 * Finds another composition that owns an object, or is about to. `mark` is the id of the composition that the object's
 * label names. Prepared SQL, because adopting asks this once for each child.
 */
export async function findOtherOwner(
  db: Database,
  object: { targetId: string; ref: ObjectRef; uid?: string; mark?: string; isMarkApplied: boolean },
  askerId: string,
): Promise<OtherOwner | undefined> {
  const { targetId, ref, uid, mark, isMarkApplied } = object;
  const { kind, name, namespace = '' } = ref;
  const [owner] = await db.prepared<OtherOwner>(
    'other-owner',
    `SELECT w.tenant_id, w.name AS workspace, c.name AS composition
     FROM children k JOIN compositions c ON c.id = k.composition_id JOIN workspaces w ON w.id = c.workspace_id
     WHERE k.name = $name AND k.kind = $kind AND k.namespace = $namespace AND k.api_group = $apiGroup AND c.id <> $askerId
       AND (
         -- It has the object's UID in this workspace or, since one cluster may go by several names, the mark names it.
         (k.uid = $uid AND (k.target_id = $targetId OR k.composition_id = $mark))
         -- We applied the mark that names it, and it owns an object of this name or has an intent to write one.
         OR ($isMarkApplied AND k.composition_id = $mark AND (k.uid IS NOT NULL OR k.intent IS NOT NULL))
       )
     LIMIT 1`,
    { targetId, name, kind, namespace, apiGroup: groupOf(ref.apiVersion), uid, mark, askerId, isMarkApplied },
  );
  return owner;
}
