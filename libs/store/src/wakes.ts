// A change wakes a composition by raising its `wanted` counter in the same transaction. The caller enqueues a job after
// the commit. If that job is lost, the sweep finds that `wanted` is ahead of `served`.
import { isSpanContextValid, trace } from '@opentelemetry/api';
import type { Queryable } from './database';

export interface Woken {
  id: string;
  workspaceId: string;
}

/** Lets the composer's pass join the trace of the call that asked for it. */
export function currentTraceparent(): string | null {
  const span = trace.getActiveSpan()?.spanContext();
  return span && isSpanContextValid(span) ? `00-${span.traceId}-${span.spanId}-0${span.traceFlags & 1}` : null;
}

/** SQL, because it locks the rows in the order of their ids, so that two such calls cannot deadlock. */
export function wakeCompositions(db: Queryable, ids: string[]): Promise<Woken[]> {
  return db.query(
    `UPDATE compositions SET wanted = wanted + 1, trace = $trace
     WHERE id IN (SELECT id FROM compositions WHERE id = ANY($ids) ORDER BY id FOR NO KEY UPDATE)
     RETURNING id, workspace_id`,
    { ids, trace: currentTraceparent() },
  );
}

/**
 * The ids of the compositions that live in one of these workspaces, have children or hooks in it, or name it as a target. SQL,
 * because `targets` is a list of names, which is no relation to Prisma.
 */
export async function compositionsTouching(db: Queryable, workspaceIds: string[]): Promise<string[]> {
  const rows = await db.query<{ id: string }>(
    `SELECT id FROM compositions WHERE workspace_id = ANY($workspaceIds)
     UNION SELECT composition_id FROM children WHERE target_id = ANY($workspaceIds)
     UNION SELECT composition_id FROM hook_runs WHERE target_id = ANY($workspaceIds) AND remains IS NOT NULL
     UNION SELECT c.id FROM workspaces target
       JOIN workspaces home ON home.tenant_id = target.tenant_id
       JOIN compositions c ON c.workspace_id = home.id
       WHERE target.id = ANY($workspaceIds) AND c.targets <> '{}' AND target.name = ANY(c.targets)`,
    { workspaceIds },
  );
  return rows.map(({ id }) => id);
}
