import { crdOf } from '@plumbline/blueprint';
import {
  canonicalJson,
  conditionSchema,
  Denial,
  invalid,
  jsonObjectSchema,
  nameSchema,
  Problem,
  publicationInputSchema,
  reachesWorkspace,
} from '@plumbline/model';
import type { PublicationSpec, Scope } from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { bodyOf } from '../bodies/body';
import { actorOf, notFound } from '../access/caller';
import { checkIfMatch, etagOf, etagSchema, ifMatchSchema } from '../etags';
import { absent, inTenant, inWorkspace, missingWorkspaces, workspaceOf } from '../lookups';
import { createdIf, operation, type Call } from '../operation';
import { pageFrom, pageOf, paging } from '../paging';
import { bindingFor, checkExport } from '../specs/exporting';
import { requireBlueprint } from '../specs/require-blueprint';
import { checkRootLosses } from '../specs/root-losses';
import { submissionOptions } from '../specs/submitting';

const inPublication = inWorkspace.extend({ blueprint: nameSchema });
const guarded = inPublication.extend({ ifMatch: ifMatchSchema });

const publicationSchema = z
  .object({
    blueprint: z.string(),
    workspace: z.string(),
    generation: z.int(),
    etag: etagSchema,
    ...publicationInputSchema.shape,
    version: z.int(),
    apiVersion: z.string().describe('Of its roots'),
    kind: z.string().describe('Of its roots'),
    createdAt: z.string(),
    status: z.object({
      conditions: z.array(conditionSchema).describe('`Installed` and `Ready`'),
      consumers: z.int().describe('The workspaces that bind its export'),
      roots: z.int(),
    }),
  })
  .meta({ id: 'Publication' });
type Shown = z.infer<typeof publicationSchema>;

function show(workspace: string, publication: store.Publication): Shown {
  const { id, blueprint, generation, spec, rootType, status } = publication;
  const createdAt = publication.createdAt.toISOString();
  const pending = { status: 'False', reason: 'Progressing', message: 'waiting for its composer' } as const;
  const conditions = status.conditions.length
    ? status.conditions
    : (['Installed', 'Ready'] as const).map((type) => ({
        type,
        ...pending,
        observedGeneration: 0,
        lastTransitionTime: createdAt,
      }));
  const { apiVersion, kind } = rootType;
  const etag = etagOf(id, generation);
  const { consumers = 0, roots = 0 } = status;
  return {
    blueprint,
    workspace,
    generation,
    etag,
    ...spec,
    apiVersion,
    kind,
    createdAt,
    status: { conditions, consumers, roots },
  };
}

const isInScope = (scope: Scope, { spec }: store.Publication): boolean =>
  (spec.targets ?? []).every((target) => reachesWorkspace(scope, target));

const isVisible = ({ view }: Call, workspace: string, publication: store.Publication): boolean =>
  view.scopes.some((scope) => reachesWorkspace(scope, workspace) && isInScope(scope, publication));

async function visiblePublications(call: Call, { id, name }: store.Workspace): Promise<store.Publication[]> {
  return (await store.listPublications(call.db, id)).filter((one) => isVisible(call, name, one));
}

async function publicationOf(call: Call, workspace: store.Workspace, blueprint: string): Promise<store.Publication> {
  const found = (await visiblePublications(call, workspace)).find((one) => one.blueprint === blueprint);
  if (!found) throw notFound('publication');
  return found;
}

function checkCurrent(call: Call, ifMatch: string | undefined, current: store.Publication | undefined): void {
  if (current && !isInScope(call.access.scope, current)) throw notFound('publication');
  checkIfMatch(ifMatch, current && etagOf(current.id, current.generation));
}

/** The publisher lends its own reach to whoever may create a root. */
async function checkTargets(call: Call, { targets = [], defaultTarget }: PublicationSpec): Promise<void> {
  if (defaultTarget !== undefined && !targets.includes(defaultTarget))
    throw invalid('.defaultTarget', `"${defaultTarget}" must be among \`targets\``);
  const missing = await missingWorkspaces(call, targets);
  const index = targets.findIndex((target) => !reachesWorkspace(call.access.scope, target) || missing.includes(target));
  if (index >= 0) throw new Denial(invalid(`.targets[${index}]`, `the workspace "${targets[index]}" does not exist`));
}

export const listPublications = operation({
  name: 'listPublications',
  summary: 'List the blueprints that are published in a workspace',
  role: 'viewer',
  input: inWorkspace.extend(paging),
  output: pageOf(publicationSchema),
  async handler(call, input) {
    const all = await visiblePublications(call, await workspaceOf(call, input.workspace));
    return pageFrom(
      input,
      all.map((one) => show(input.workspace, one)),
      (one) => one.blueprint,
    );
  },
});

export const listBlueprintPublications = operation({
  name: 'listBlueprintPublications',
  summary: "List a blueprint's publications in all workspaces",
  role: 'viewer',
  input: inTenant.extend({ blueprint: nameSchema, ...paging }),
  output: pageOf(publicationSchema),
  async handler(call, input) {
    const { db, tenant, view } = call;
    if (!(await store.findBlueprint(db, tenant.id, { name: input.blueprint }))) throw absent(call, 'blueprint');
    const all = await store.listPublicationsOf(db, tenant.id, input.blueprint, store.workspacesIn(view.scopes));
    const visible = all.filter(({ workspace, publication }) => isVisible(call, workspace, publication));
    const shown = visible.map(({ workspace, publication }) => show(workspace, publication));
    return pageFrom(input, shown, ({ workspace }) => workspace);
  },
});

export const getPublication = operation({
  name: 'getPublication',
  summary: 'Read a publication, and whether it is installed',
  role: 'viewer',
  input: inPublication,
  output: publicationSchema,
  handler: async (call, { workspace, blueprint }) =>
    show(workspace, await publicationOf(call, await workspaceOf(call, workspace), blueprint)),
});

export const getPublicationBinding = operation({
  name: 'getPublicationBinding',
  summary: 'Get the APIBinding that a consumer of an export applies, with its claims accepted',
  role: 'viewer',
  input: inPublication,
  output: z.object({ apiVersion: z.string(), kind: z.string(), metadata: jsonObjectSchema, spec: jsonObjectSchema }),
  async handler(call, input) {
    const workspace = await workspaceOf(call, input.workspace);
    const publication = await publicationOf(call, workspace, input.blueprint);
    if (!publication.spec.export)
      throw new Problem(
        'Conflict',
        `"${input.blueprint}" is published without \`export\`, so there is nothing to bind`,
      );
    return bindingFor(call, workspace, publication);
  },
});

export const putPublication = operation({
  name: 'putPublication',
  summary: "Install a blueprint's CRD or export in a workspace, and compose the children of its instances",
  role: 'owner',
  writes: true,
  input: inPublication.extend({
    ...submissionOptions,
    confirmBreaking: z.boolean().optional().describe('Needed to drop or retype a field that a root sets'),
  }),
  body: bodyOf(publicationInputSchema),
  output: publicationSchema,
  async handler(call, { blueprint, ifMatch, confirmPrune, confirmBreaking, ...input }, body) {
    const workspace = await workspaceOf(call, input.workspace);
    const { version, compiled } = await requireBlueprint(call, { name: blueprint, version: body.version });
    const spec = { ...body, version, export: body.export || undefined };
    crdOf(compiled, { overridable: Boolean(spec.overridable?.length) });
    await checkTargets(call, spec);
    const { apiVersion, kind, plural, namespaced } = compiled;
    const rootType = { apiVersion, kind, plural, namespaced };
    const all = await store.listPublications(call.db, workspace.id);
    const current = all.find((one) => one.blueprint === blueprint);
    checkCurrent(call, ifMatch, current);
    store.checkRootType(all, blueprint, rootType);
    await checkExport(call, workspace, { current, spec, blueprint: compiled });

    const upgrade = { workspace, name: blueprint, current, spec, blueprint: compiled, confirmPrune, confirmBreaking };
    const isSame = current !== undefined && canonicalJson(current.spec) === canonicalJson(spec);
    const losses = isSame ? { guardChanges: [], confirmed: [] } : await checkRootLosses(call, upgrade);
    const check = (locked: store.Publication | undefined): void => {
      checkCurrent(call, ifMatch, locked);
      // The losses were measured from another spec.
      if (locked?.generation !== current?.generation && canonicalJson(locked?.spec) !== canonicalJson(spec))
        throw new Problem('Conflict', `the publication of "${blueprint}" changed during this call: try again`);
    };
    const change = { workspace, blueprint, ...actorOf(call.access), check };
    const { publication, created } = await store.writePublication(call.db, change, { spec, rootType }, losses);
    call.onWorkspaceWritten();
    return createdIf(created, show(workspace.name, publication));
  },
});

export const deletePublication = operation({
  name: 'deletePublication',
  summary: 'End a publication that has no roots. Its CRD or export stays',
  role: 'owner',
  writes: true,
  input: guarded,
  output: z.object({}),
  async handler(call, { blueprint, ifMatch, workspace }) {
    await store.withdrawPublication(call.db, {
      workspace: await workspaceOf(call, workspace),
      blueprint,
      ...actorOf(call.access),
      check(current) {
        if (!current) throw notFound('publication');
        checkCurrent(call, ifMatch, current);
      },
    });
    call.onWorkspaceWritten();
    return {};
  },
});
