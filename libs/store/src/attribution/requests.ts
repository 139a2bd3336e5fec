// Stores what a workspace's audit events say of requests to children.
import type { AuditBatch } from '@plumbline/audit';
import { mapPaced } from '@plumbline/model';
import type { Database } from '../database';
import { workspacesIn, type View } from '../views';

const SLICE = 1000;

/**
 * The workspaces that the events may be about, each with its logical cluster. One kcp sends the events of all its
 * workspaces to one address, so the others on the same host count too, as far as the caller reaches them.
 */
const TARGETS = `
  SELECT w.id, w.identity ->> 'id' AS cluster FROM workspaces w
  WHERE w.id = $workspaceId OR (
    w.tenant_id = $tenantId AND w.identity ->> 'id' = ANY($clusters) AND ($names::text[] IS NULL OR w.name = ANY($names))
    AND split_part(w.server, '/', 3) = split_part($server, '/', 3)
  )`;

/** The order keeps two calls from locking each other out. A second's lag spares most calls the write. */
const NOTE_FEEDS = `
  INSERT INTO audit_feeds SELECT id, now() FROM (${TARGETS}) t
  WHERE NOT EXISTS (SELECT FROM audit_feeds WHERE workspace_id = t.id AND last_event_at > now() - interval '1 s')
  ORDER BY id
  ON CONFLICT (workspace_id) DO UPDATE SET last_event_at = excluded.last_event_at`;

/** A child goes by its name, since it has another UID once its deletion is reverted. One that is gone, by its edits. */
const STORE_REQUESTS = `
  WITH stored AS (
    INSERT INTO audit_requests (target_id, uid, base, key, is_deletion, request)
    SELECT t.id, r.uid, (r.request ->> 'base')::numeric, r.key, (r.request ->> 'isDeletion')::boolean, r.request
    FROM json_to_recordset($requests) AS r (
      request jsonb, key text, uid text, cluster text, "apiGroup" text, resource text, namespace text, name text
    )
    JOIN (${TARGETS}) t ON t.cluster = r.cluster OR (t.id = $workspaceId AND (r.cluster IS NULL OR t.cluster IS NULL))
    WHERE EXISTS (
        SELECT FROM children k
        WHERE k.target_id = t.id AND k.name = r.name AND k.namespace = r.namespace AND k.api_group = r."apiGroup"
          AND coalesce(k.status ->> 'plural', r.resource) = r.resource
      )
      OR EXISTS (SELECT FROM bursts b WHERE b.target_id = t.id AND b.uid = r.uid)
      OR EXISTS (SELECT FROM edits e WHERE e.target_id = t.id AND e.uid = r.uid AND e.burst_id IS NULL)
    ORDER BY 1, 2, 3, 4
    ON CONFLICT DO NOTHING RETURNING target_id, uid, base
  )
  INSERT INTO due_matches (tenant_id, target_id, uid, version) SELECT $tenantId, target_id, uid, base FROM stored`;

/** It may be repeated after a failure: a request is stored once. */
export async function storeAuditBatch(
  db: Database,
  view: View,
  { id: workspaceId, server }: { id: string; server: string },
  { counts, clusters, requests }: AuditBatch,
): Promise<void> {
  if (counts.received === counts.malformed) return;
  const values = { tenantId: view.tenantId, names: workspacesIn(view.scopes), workspaceId, server, clusters };
  await db.query(NOTE_FEEDS, values);
  for (let start = 0; start < requests.length; start += SLICE) {
    const texts = await mapPaced(requests.slice(start, start + SLICE), (request) => JSON.stringify(request));
    await db.query(STORE_REQUESTS, { ...values, requests: `[${texts.join()}]` });
  }
}

/** SQL for whether a row of `audit_feeds` still counts. A feed that is silent for longer is taken to be removed. */
export const FEED_IS_SET_UP = `last_event_at > now() - interval '7 days'`;

export async function hasAuditFeed(db: Database, workspaceId: string): Promise<boolean> {
  const text = `SELECT FROM audit_feeds WHERE workspace_id = $workspaceId AND ${FEED_IS_SET_UP}`;
  return (await db.prepared('has-audit-feed', text, { workspaceId })).length > 0;
}
