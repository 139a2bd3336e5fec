import { compileBlueprint } from '@plumbline/blueprint';
import {
  fieldOf,
  fields,
  isObject,
  isUnlimited,
  jsonObjectSchema,
  nameSchema,
  Problem,
  redact,
  secretPathsOf,
  type Actor,
} from '@plumbline/model';
import { valueAt, withField, withValueAt, type Json, type JsonObject } from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { bodyOf } from '../bodies/body';
import { actorOf, notFound } from '../access/caller';
import { inTenant } from '../lookups';
import { createdIf, operation, type Call } from '../operation';
import { pageOf, paging, readPage, textKey, versionKey } from '../paging';

const RESOURCES = fields('spec', 'resources');

const inBlueprint = inTenant.extend({ blueprint: nameSchema });
const summarySchema = z.object({ name: z.string(), version: z.int(), actor: z.string(), createdAt: z.string() });
const blueprintSchema = summarySchema
  .extend({ definition: jsonObjectSchema.describe("The data of its Secrets' templates is masked") })
  .meta({ id: 'Blueprint' });

function summaryOf({ name, version, actor, createdAt }: store.BlueprintVersion): z.infer<typeof summarySchema> {
  return { name, version, actor, createdAt: createdAt.toISOString() };
}

/** Expressions are masked too: they can hold literals. */
function masked(definition: JsonObject): JsonObject {
  const maskResource = (resource: Json): Json => {
    const template = fieldOf(resource, 'template');
    if (!isObject(resource) || !isObject(template)) return resource;
    return withField(resource, 'template', redact(template, secretPathsOf({ kind: String(template.kind) })));
  };
  const resources = valueAt(definition, RESOURCES);
  const shown = Array.isArray(resources) ? withValueAt(definition, RESOURCES, resources.map(maskResource)) : definition;
  return redact(shown, secretPathsOf({ kind: 'ResourceGraphDefinition' }));
}

async function show({ db, tenant }: Call, name: string, version?: number): Promise<z.infer<typeof blueprintSchema>> {
  const found = await store.findBlueprint(db, tenant.id, { name, version });
  const definition = found && (await store.readBlueprintDefinition(db, tenant.id, name, found.version));
  if (!found || !isObject(definition)) throw notFound(version ? 'blueprint version' : 'blueprint');
  return { ...summaryOf(found), definition: masked(definition) };
}

/** A blueprint serves every workspace, so a caller for some of them must not decide what the others get. */
function changeBy({ tenant, access }: Call, name: string): { tenantId: string; name: string } & Actor {
  if (!isUnlimited(access.scope))
    throw new Problem('Forbidden', 'blueprints are written by a caller that reaches all workspaces');
  return { tenantId: tenant.id, name, ...actorOf(access) };
}

export const listBlueprints = operation({
  name: 'listBlueprints',
  summary: 'List the blueprints, each at its newest version',
  role: 'viewer',
  input: inTenant.extend(paging),
  output: pageOf(summarySchema),
  handler: ({ db, tenant }, input) =>
    readPage(input, {
      key: textKey,
      read: (range) => store.listBlueprints(db, tenant.id, range),
      keyOf: ({ name }: store.BlueprintVersion) => name,
      show: summaryOf,
    }),
});

export const getBlueprint = operation({
  name: 'getBlueprint',
  summary: "Read a blueprint's newest version",
  role: 'viewer',
  input: inBlueprint,
  output: blueprintSchema,
  handler: (call, { blueprint }) => show(call, blueprint),
});

export const putBlueprint = operation({
  name: 'putBlueprint',
  summary: 'Upload a ResourceGraphDefinition. A changed one makes the next version',
  role: 'owner',
  writes: true,
  input: inBlueprint,
  body: bodyOf(jsonObjectSchema.describe("A ResourceGraphDefinition, in kro's format")),
  output: blueprintSchema,
  async handler(call, input, definition) {
    const change = changeBy(call, input.blueprint);
    compileBlueprint(definition);
    const { blueprint, created } = await store.writeBlueprint(call.db, change, definition);
    return createdIf(created, { ...summaryOf(blueprint), definition: masked(definition) });
  },
});

export const deleteBlueprint = operation({
  name: 'deleteBlueprint',
  summary: 'Delete all versions of a blueprint that is not in use',
  role: 'owner',
  writes: true,
  input: inBlueprint,
  output: z.object({}),
  async handler(call, { blueprint }) {
    if (!(await store.deleteBlueprint(call.db, changeBy(call, blueprint)))) throw notFound('blueprint');
    return {};
  },
});

export const listBlueprintVersions = operation({
  name: 'listBlueprintVersions',
  summary: "List a blueprint's versions, newest first",
  role: 'viewer',
  input: inBlueprint.extend(paging),
  output: pageOf(summarySchema),
  async handler({ db, tenant }, input) {
    if (!(await store.findBlueprint(db, tenant.id, { name: input.blueprint }))) throw notFound('blueprint');
    return readPage(input, {
      key: versionKey,
      read: (range) => store.listBlueprintVersions(db, tenant.id, input.blueprint, range),
      keyOf: ({ version }: store.BlueprintVersion) => version,
      show: summaryOf,
    });
  },
});

export const getBlueprintVersion = operation({
  name: 'getBlueprintVersion',
  summary: 'Read one version of a blueprint',
  role: 'viewer',
  input: inBlueprint.extend({ version: versionKey }),
  output: blueprintSchema,
  handler: (call, { blueprint, version }) => show(call, blueprint, version),
});
