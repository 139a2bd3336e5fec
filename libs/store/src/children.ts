// A composition's children, as the API lists them.
import type { ChildRef, ChildStatus } from '@plumbline/model';
import type { Database } from './database';
import type { Range } from './sql';

export interface ChildColumns {
  target: string;
  apiVersion: string;
  kind: string;
  namespace: string | null;
  name: string;
  uid: string | null;
}

export interface InventoryEntry extends ChildColumns {
  /** What the list is sorted by. */
  key: string;
  status: ChildStatus;
  applied: boolean;
  driftId: string | null;
  needsAttention: boolean;
  /** What the order `worst` sorts by before `key`. */
  rank: WorstRank;
}

/** 0 where a child needs attention and else 1; its wave; 0 where it has failed, 1 where it has drifted and else 2. */
type WorstRank = [attention: number, wave: number, trouble: number];

/** Where a page ends: an entry's `key`, which in the order `worst` follows its `rank`. */
export type InventoryKey = string | [rank: WorstRank, key: string];

export interface InventoryFilter {
  attention?: boolean;
  /** Part of `Kind/name` or of the namespace, in any letter case. */
  q?: string;
  order?: 'name' | 'worst';
}

export function childRefOf({ target, apiVersion, kind, namespace, name, uid }: ChildColumns): ChildRef {
  return { workspace: target, apiVersion, kind, namespace: namespace || undefined, name, uid: uid ?? undefined };
}

/** SQL for whether child `k` is under a hold. */
export const IS_HELD = `(k.status -> 'hold' ->> 'until')::numeric > extract(epoch FROM now()) * 1000`;

/** SQL for whether child `k`, with its unclosed record `r`, is not ready, has failed, is held or has drifted. See `unreadinessIn`. */
const NEEDS_ATTENTION = `(
  r.id IS NOT NULL OR k.status ?| '{failure,awaitsConfirmation}' OR ${IS_HELD}
  OR (k.uid IS NULL AND NOT k.status ? 'observed')
  OR (k.status ? 'unready' AND (k.status -> 'unready' -> 'storageClass' = k.status -> 'delayingClass') IS NOT TRUE)
)`;

const WORST_RANK = `ARRAY[
  CASE WHEN ${NEEDS_ATTENTION} THEN 0 ELSE 1 END,
  coalesce((k.status -> 'place' ->> 'wave')::int, 0),
  CASE WHEN k.status ? 'failure' THEN 0 WHEN r.id IS NOT NULL THEN 1 ELSE 2 END
]`;

/** Without a range, this lists every child. SQL, because it sorts and pages by a computed key, in the order of bytes. */
export function listInventory(
  db: Database,
  compositionId: string,
  range?: Range<InventoryKey>,
  { attention = false, q = '', order }: InventoryFilter = {},
): Promise<InventoryEntry[]> {
  const [afterRank, afterKey] = Array.isArray(range?.after) ? range.after : [[], range?.after ?? ''];
  const [sorting, after] = order === 'worst' ? ['rank, key', '$afterRank::int[], $afterKey'] : ['key', '$afterKey'];
  return db.query(
    `SELECT key, rank, t.name AS target, k.api_version, k.kind, k.namespace, k.name, k.uid, k.status,
       k.applied_hash IS NOT NULL AS applied, r.id AS drift_id, ${NEEDS_ATTENTION} IS TRUE AS needs_attention
     FROM children k JOIN workspaces t ON t.id = k.target_id
     LEFT JOIN drift_records r ON r.composition_id = k.composition_id AND r.child_id = k.id AND r.closed_at IS NULL,
     LATERAL (
       SELECT concat_ws(' ', k.kind, k.namespace, k.name, k.api_group, t.name) COLLATE "C" AS key, ${WORST_RANK} AS rank
     ) sorting
     WHERE k.composition_id = $compositionId AND (${sorting}) > (${after}) AND (NOT $attention OR ${NEEDS_ATTENTION})
       AND ($q = '' OR strpos(lower(k.kind || '/' || k.name), lower($q)) > 0 OR strpos(k.namespace, lower($q)) > 0)
     ORDER BY ${sorting} LIMIT $limit`,
    { compositionId, attention, q, afterRank, afterKey, limit: range?.limit },
  );
}
