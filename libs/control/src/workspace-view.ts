// Workspaces as callers see them.
import { conditionSchema, type Condition } from '@plumbline/model';
import type { Workspace } from '@plumbline/store';
import { z } from 'zod';
import { etagOf, etagSchema } from './etags';
import { pauseSchema, showPause } from './pause-view';
import { pausedCondition } from './paused-condition';

export const workspaceSchema = z
  .object({
    name: z.string(),
    uid: z.string(),
    etag: etagSchema,
    server: z.string(),
    context: z.string().optional(),
    path: z.string().optional(),
    discover: z.boolean(),
    discoveredBy: z.string().optional().describe('The workspace whose credential it shares'),
    labels: z.record(z.string(), z.string()),
    createdAt: z.string(),
    pause: pauseSchema.optional().describe('The pause in force'),
    status: z.object({
      conditions: z.array(conditionSchema),
      identity: z.string().optional().describe("Its logical cluster id or kube-system's UID, pinned at first contact"),
      credentialExpiresAt: z.string().optional(),
      lastAuditEventAt: z.string().optional().describe('When audit events last came for it'),
    }),
  })
  .meta({ id: 'Workspace' });
export type ShownWorkspace = z.infer<typeof workspaceSchema>;

function notContacted({ createdAt }: Workspace): Condition {
  const message = 'it has not been contacted yet';
  const lastTransitionTime = createdAt.toISOString();
  return { type: 'Reachable', status: 'Unknown', reason: 'NotChecked', message, lastTransitionTime };
}

export function showWorkspace(workspace: Workspace): ShownWorkspace {
  const { id, name, version, server, context, path, discover, discoverer, labels, status } = workspace;
  const stored = status.conditions.length > 0 ? status.conditions : [notContacted(workspace)];
  return {
    name,
    uid: id,
    etag: etagOf(id, version),
    server,
    context: context ?? undefined,
    path: path ?? undefined,
    discover,
    discoveredBy: discoverer ?? undefined,
    labels,
    createdAt: workspace.createdAt.toISOString(),
    pause: workspace.pause ? showPause(workspace.pause) : undefined,
    status: {
      conditions: [...stored, pausedCondition(workspace)],
      identity: workspace.identity?.id,
      credentialExpiresAt: workspace.credentialExpiresAt?.toISOString(),
      lastAuditEventAt: workspace.lastAuditEventAt?.toISOString(),
    },
  };
}
