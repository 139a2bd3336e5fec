// From the body of a workspace to what is stored of it.
import { inClusterCredential, parseKubeconfig } from '@plumbline/kube';
import { invalid, labelsSchema, Problem, storableText, textSchema } from '@plumbline/model';
import type { WorkspaceSettings } from '@plumbline/store';
import { z } from 'zod';
import type { Call } from './operation';

const SEGMENT = '[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?';

export const workspaceBodySchema = z.strictObject({
  kubeconfig: z.string().optional().describe('The text of a kubeconfig. It is never returned'),
  context: textSchema(1000).optional().describe("The kubeconfig's context. By default its current one"),
  inCluster: z.boolean().optional().describe("Use the service's own ServiceAccount. Only for the admin token"),
  path: z
    .string()
    .max(1000)
    .regex(new RegExp(`^${SEGMENT}(?::${SEGMENT})*$`), 'must be a kcp workspace path, such as root:team:prod')
    .optional(),
  discover: z.boolean().optional().describe('Also register the kcp workspaces below this one'),
  labels: labelsSchema.optional(),
});
export type WorkspaceBody = z.infer<typeof workspaceBodySchema>;

export type Login = Pick<WorkspaceSettings, 'credential' | 'credentialExpiresAt' | 'context'>;

export function checkMayUseOwnAccount({ access }: Call): void {
  if (access.role !== 'admin') throw new Problem('Forbidden', 'only the admin token may set up an inCluster workspace');
}

/** Undefined where the body gives no credential. */
export async function loginOf(
  call: Call,
  { kubeconfig, context, inCluster }: WorkspaceBody,
): Promise<Login | undefined> {
  if (context !== undefined && kubeconfig === undefined)
    throw invalid('.context', 'goes with a kubeconfig: send that too');
  if (inCluster) {
    checkMayUseOwnAccount(call);
    if (kubeconfig !== undefined) throw invalid('.inCluster', 'give either a kubeconfig or inCluster, not both');
    return { credential: await inClusterCredential(), credentialExpiresAt: null, context: null };
  }
  if (kubeconfig === undefined) return undefined;
  const parsed = parseKubeconfig(kubeconfig, context);
  await call.guard.checkServer(parsed.credential.server, '.kubeconfig');
  return {
    credential: parsed.credential,
    credentialExpiresAt: parsed.expiresAt ?? null,
    context: storableText(parsed.context, 1000),
  };
}

export function settingsOf(login: Login, { path, discover = false, labels = {} }: WorkspaceBody): WorkspaceSettings {
  return { ...login, path: path ?? null, discover, labels };
}
