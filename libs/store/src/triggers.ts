// A trigger raises `wanted` in its transaction. The caller enqueues after the commit; if that is lost, the sweep finds it.
import { isSpanContextValid, trace } from '@opentelemetry/api';
import type { Sql } from './sql';

export interface Triggered {
  id: string;
  workspaceId: string;
}

/** Lets the composer's pass join the trace of the call that asked for it. */
export function currentTraceparent(): string | null {
  const span = trace.getActiveSpan()?.spanContext();
  return span && isSpanContextValid(span) ? `00-${span.traceId}-${span.spanId}-0${span.traceFlags & 1}` : null;
}

export function triggerCompositions(sql: Sql, ids: string[]): Promise<Triggered[]> {
  return sql.query(
    `UPDATE compositions SET wanted = wanted + 1, trace = $2
     WHERE id IN (SELECT id FROM compositions WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE)
     RETURNING id, workspace_id`,
    [ids, currentTraceparent()],
  );
}

/** The ids of the compositions that live in one of these workspaces, name it as a target, or have children in it. */
export async function compositionsTouching(sql: Sql, workspaceIds: string[]): Promise<string[]> {
  const rows = await sql.query<{ id: string }>(
    `SELECT id FROM compositions WHERE workspace_id = ANY($1)
     UNION SELECT composition_id FROM children WHERE target_id = ANY($1)
     UNION SELECT c.id FROM workspaces target
       JOIN workspaces home ON home.tenant_id = target.tenant_id
       JOIN compositions c ON c.workspace_id = home.id
       WHERE target.id = ANY($1) AND c.targets <> '{}' AND target.name = ANY(c.targets)`,
    [workspaceIds],
  );
  return rows.map(({ id }) => id);
}
