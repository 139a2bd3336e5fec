import { eachPaced, groupOf } from '@plumbline/model';
import type { Change, ChildStatus, DriftState, ExactChange, Intent, ObjectRef } from '@plumbline/model';
import type { Database } from '../database';
import { openChanges } from '../sealing/exact-changes';

/** A drift record as its composer holds it. */
export interface RecordState {
  readonly id: string;
  readonly state: DriftState;
  readonly changes: readonly ExactChange[];
  readonly message?: string;
  readonly uid?: string;
  readonly detectedAt: number;
  readonly closedAt?: number;
}

export interface StoredChild {
  readonly id: string;
  readonly targetId: string;
  readonly ref: ObjectRef;
  /** Set while the child is ours. */
  readonly uid?: string;
  readonly appliedHash?: string;
  /** Of the guarded part of its baseline. */
  readonly digest?: string;
  readonly status: ChildStatus;
  readonly intent?: Intent;
  /** For how long, from when this was read, the intent's write could still arrive. */
  readonly intentMs?: number;
  /** Its unclosed drift record. */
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

interface RecordRow extends Omit<RecordState, 'detectedAt' | 'message' | 'uid'> {
  childId: string;
  changes: Change[];
  exact: Buffer | null;
  detectedAt: Date;
  message: string | null;
  uid: string | null;
}

export async function readInventory(db: Database, compositionId: string): Promise<StoredChild[]> {
  const rows = await db.prepared<Row>(
    'inventory',
    `SELECT id, target_id, api_version, kind, namespace, name, uid, applied_hash, digest, status, intent,
       CASE WHEN intent_until > now() THEN date_part('epoch', intent_until - now()) * 1000 END AS intent_ms
     FROM children WHERE composition_id = $1`,
    [compositionId],
  );
  if (!rows.length) return [];
  const unclosed = await db.prepared<RecordRow>(
    'unclosed-records',
    `SELECT child_id, id, state, changes, exact, message, uid, detected_at
     FROM drift_records WHERE composition_id = $1 AND closed_at IS NULL`,
    [compositionId],
  );
  const records = new Map<string, RecordState>();
  await eachPaced(unclosed, async ({ childId, id, state, changes, exact, detectedAt, message, uid }) =>
    records.set(childId, {
      id,
      state,
      changes: await openChanges(db, id, changes, exact),
      detectedAt: detectedAt.getTime(),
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

/** Another composition that owns an object, or is about to: the one that its mark names, or one that holds its UID. */
export async function findOtherOwner(
  db: Database,
  object: { targetId: string; ref: ObjectRef; uid?: string; mark?: string; isMarkApplied: boolean },
  askerId: string,
): Promise<OtherOwner | undefined> {
  const { targetId, ref, uid, mark, isMarkApplied } = object;
  const [holder] = await db.prepared<OtherOwner>(
    'holder',
    `SELECT w.tenant_id, w.name AS workspace, c.name AS composition
     FROM children k JOIN compositions c ON c.id = k.composition_id JOIN workspaces w ON w.id = c.workspace_id
     WHERE k.name = $2 AND k.kind = $3 AND k.namespace = $4 AND k.api_group = $5 AND c.id <> $8
       AND ((k.uid = $6 AND (k.target_id = $1 OR k.composition_id = $7))
         OR ($9 AND k.composition_id = $7 AND (k.uid IS NOT NULL OR k.intent IS NOT NULL)))
     LIMIT 1`,
    [targetId, ref.name, ref.kind, ref.namespace ?? '', groupOf(ref.apiVersion), uid, mark, askerId, isMarkApplied],
  );
  return holder;
}
