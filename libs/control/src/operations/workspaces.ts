import { mergePatch, childRefSchema, invalid, jsonObjectSchema, parseOrRefuse, textSchema } from '@plumbline/model';
import { readCapabilities } from '@plumbline/planner';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { bodyOf } from '../bodies/body';
import { actorOf, notFound } from '../access/caller';
import { checkIfMatch, etagOf, ifMatchSchema } from '../etags';
import { enqueue, inTenant, inWorkspace, workspaceOf } from '../lookups';
import { createdIf, operation, type Call, type Created } from '../operation';
import { pageOf, paging, readPage, textKey } from '../paging';
import { loginOf, checkMayUseOwnAccount, settingsOf, workspaceBodySchema } from '../workspace-settings';
import { showWorkspace, workspaceSchema, type ShownWorkspace } from '../workspace-view';

const guarded = inWorkspace.extend({ ifMatch: ifMatchSchema });

async function write(
  call: Call,
  { workspace: name, ifMatch }: z.infer<typeof guarded>,
  settle: (current?: store.WorkspaceSettings) => store.WorkspaceSettings,
): Promise<ShownWorkspace | Created<ShownWorkspace>> {
  const change = { tenantId: call.tenant.id, name, ...actorOf(call.access) };
  const { workspace, created } = await store.writeWorkspace(call.db, change, (current) => {
    checkIfMatch(ifMatch, current && etagOf(current.workspace.id, current.workspace.version));
    return settle(current?.settings);
  });
  call.onWorkspaceWritten();
  return createdIf(created, showWorkspace(workspace));
}

export const listWorkspaces = operation({
  name: 'listWorkspaces',
  summary: 'List the workspaces',
  role: 'viewer',
  input: inTenant.extend({
    q: textSchema(400).optional().describe('Part of the name'),
    attention: z
      .boolean()
      .optional()
      .describe(
        'Only those that are unreachable, fail to discover or are paused, or whose credential has at most 14 days left',
      ),
    ...paging,
  }),
  output: pageOf(workspaceSchema),
  handler: ({ db, tenant, view }, input) =>
    readPage(input, {
      key: textKey,
      read: (range) => store.listWorkspaces(db, tenant.id, store.workspacesIn(view.scopes), range, input),
      keyOf: ({ name }: store.Workspace) => name,
      show: showWorkspace,
    }),
});

export const getWorkspace = operation({
  name: 'getWorkspace',
  summary: 'Read a workspace and its conditions',
  role: 'viewer',
  input: inWorkspace,
  output: workspaceSchema,
  handler: async (call, { workspace }) => showWorkspace(await workspaceOf(call, workspace)),
});

export const getCapabilities = operation({
  name: 'getCapabilities',
  summary: "Read a workspace's Kubernetes version and APIs, for which a chart is to be rendered",
  role: 'viewer',
  lasts: true,
  input: inWorkspace,
  output: z.object({
    kubeVersion: z.string(),
    apiVersions: z.array(z.string()).describe('Each `group/version` that is served, and each `group/version/Kind`'),
  }),
  handler: async (call, { workspace }) => readCapabilities(call, (await workspaceOf(call, workspace)).id),
});

export const putWorkspace = operation({
  name: 'putWorkspace',
  summary: 'Register a workspace, or replace its credential and labels',
  role: 'owner',
  writes: true,
  input: guarded,
  body: bodyOf(workspaceBodySchema),
  output: workspaceSchema,
  async handler(call, input, body) {
    const login = await loginOf(call, body);
    if (!login) throw invalid('.kubeconfig', 'is required: send the text of a kubeconfig');
    return write(call, input, () => settingsOf(login, body));
  },
});

export const patchWorkspace = operation({
  name: 'patchWorkspace',
  summary: "Change a workspace's credential, path or labels, and keep the rest",
  role: 'owner',
  writes: true,
  input: guarded,
  body: bodyOf(jsonObjectSchema.describe('A JSON merge patch of the body of a PUT')),
  output: workspaceSchema,
  async handler(call, input, patch) {
    const login = await loginOf(call, parseOrRefuse(workspaceBodySchema, mergePatch({}, patch)));
    return write(call, input, (current) => {
      if (!current) throw notFound('workspace');
      const { path, discover, labels, credential } = current;
      const dropsCredential = patch.kubeconfig === null || (credential.inCluster && 'inCluster' in patch);
      if (!login && dropsCredential) throw invalid('.kubeconfig', 'a workspace needs a credential: send a kubeconfig');
      const body = parseOrRefuse(workspaceBodySchema, mergePatch({ path: path ?? undefined, discover, labels }, patch));
      const settings = settingsOf(login ?? current, body);
      if (settings.credential.inCluster && (settings.path !== path || settings.discover !== discover)) {
        checkMayUseOwnAccount(call);
      }
      return settings;
    });
  },
});

export const deleteWorkspace = operation({
  name: 'deleteWorkspace',
  summary: 'Delete a workspace that no composition uses, or forget those that do',
  role: 'owner',
  writes: true,
  input: guarded.extend({
    forget: z.boolean().default(false).describe('Drop its compositions, and leave their children as they are'),
  }),
  output: z.object({ leftBehind: z.array(childRefSchema) }),
  async handler(call, { workspace, forget, ifMatch }) {
    const { leftBehind, woken } = await store.deleteWorkspace(
      call.db,
      await workspaceOf(call, workspace),
      { forget, scope: call.access.scope, ...actorOf(call.access) },
      ({ id, version }) => checkIfMatch(ifMatch, etagOf(id, version)),
    );
    enqueue(call, woken);
    call.onWorkspaceWritten();
    return { leftBehind };
  },
});
