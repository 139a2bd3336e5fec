import * as store from '@plumbline/store';
import { z } from 'zod';
import { bodyOf } from '../bodies/body';
import { actorOf } from '../access/caller';
import { inTenant } from '../lookups';
import { createdIf, operation } from '../operation';
import { pageOf, paging, readPage, textKey } from '../paging';

const limitsSchema = z
  .strictObject({
    workspaces: z.int32().min(0).optional(),
    children: z.int32().min(0).optional(),
    requestsPerSecond: z.int32().min(1).optional(),
  })
  .describe('An absent limit is no limit');

const tenantSchema = z.object({ name: z.string(), limits: limitsSchema, createdAt: z.string() }).meta({ id: 'Tenant' });

function show({ name, limits, createdAt }: store.Tenant): z.infer<typeof tenantSchema> {
  return { name, limits, createdAt: createdAt.toISOString() };
}

export const listTenants = operation({
  name: 'listTenants',
  summary: 'List the tenants. A caller sees only those in which it may read',
  role: 'viewer',
  input: z.strictObject(paging),
  output: pageOf(tenantSchema),
  handler: ({ db, access, accesses }, input) =>
    readPage(input, {
      key: textKey,
      read: (range) => store.listTenants(db, range, access.tenant && accesses.map(({ tenant }) => tenant!.id)),
      keyOf: ({ name }: store.Tenant) => name,
      show,
    }),
});

export const getTenant = operation({
  name: 'getTenant',
  summary: 'Read a tenant and its limits',
  role: 'viewer',
  input: inTenant,
  output: tenantSchema,
  handler: async ({ tenant }) => show(tenant),
});

export const putTenant = operation({
  name: 'putTenant',
  summary: 'Create a tenant, or replace its limits',
  role: 'admin',
  writes: true,
  input: inTenant,
  body: bodyOf(z.strictObject({ limits: limitsSchema.optional() })),
  output: tenantSchema,
  async handler({ db, access }, { tenant: name }, { limits = {} }) {
    const { tenant, created } = await store.writeTenant(db, { name, limits, ...actorOf(access) });
    return createdIf(created, show(tenant));
  },
});

export const deleteTenant = operation({
  name: 'deleteTenant',
  summary: 'Delete a tenant that has no workspaces, with its tokens, grants, subscriptions and blueprints',
  role: 'admin',
  writes: true,
  input: inTenant,
  output: z.object({}),
  async handler({ db, tenant, access }) {
    await store.deleteTenant(db, tenant.id, actorOf(access));
    return {};
  },
});
