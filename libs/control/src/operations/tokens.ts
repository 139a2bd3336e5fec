import { nameSchema, rightsSchema, roleSchema, scopeOf } from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { actorOf, ADMIN, notFound } from '../access/caller';
import { checkDelegation, couldMake, expirySchema } from '../access/delegation';
import { hashOf, newSecret } from '../access/secrets';
import { bodyOf } from '../bodies/body';
import { inTenant } from '../lookups';
import { Created, operation, type Call } from '../operation';
import { pageFrom, pageOf, paging } from '../paging';

const inToken = inTenant.extend({ id: z.string().max(100) });

const tokenSchema = z
  .object({
    id: z.string(),
    name: z.string(),
    role: roleSchema,
    workspaces: z.array(z.string()).optional(),
    namespaces: z.array(z.string()).optional(),
    expiresAt: z.string().optional(),
    createdAt: z.string(),
  })
  .meta({ id: 'Token' });
type Token = z.infer<typeof tokenSchema>;

function show({ id, name, role, workspaces, namespaces, expiresAt, createdAt }: store.Token): Token {
  const times = { expiresAt: expiresAt?.toISOString(), createdAt: createdAt.toISOString() };
  return { id, name, role, workspaces: workspaces ?? undefined, namespaces: namespaces ?? undefined, ...times };
}

async function visibleTokens({ db, tenant, accesses }: Call): Promise<Token[]> {
  return (await store.listTokens(db, tenant.id)).filter((token) => couldMake(accesses, token)).map(show);
}

async function tokenOf(call: Call, id: string): Promise<Token> {
  const token = (await visibleTokens(call)).find((one) => one.id === id);
  if (!token) throw notFound('token');
  return token;
}

export const createToken = operation({
  name: 'createToken',
  summary: 'Make a token. Only this reply holds its secret',
  role: 'owner',
  writes: true,
  input: inTenant,
  body: bodyOf(
    z.strictObject({
      name: nameSchema.refine((name) => name !== ADMIN, 'is the name of the admin token: choose another'),
      ...rightsSchema.shape,
      expiresAt: expirySchema,
    }),
  ),
  output: tokenSchema.extend({ token: z.string() }),
  async handler(call, _, body) {
    const { db, tenant, access } = call;
    const expiresAt = body.expiresAt ? new Date(body.expiresAt) : null;
    checkDelegation(call, body, expiresAt);
    const token = newSecret('token');
    const draft = { name: body.name, role: body.role, ...scopeOf(body), expiresAt, hash: hashOf(token) };
    return new Created({ ...show(await store.createToken(db, tenant.id, draft, actorOf(access))), token });
  },
});

export const listTokens = operation({
  name: 'listTokens',
  summary: 'List the tokens',
  role: 'owner',
  input: inTenant.extend(paging),
  output: pageOf(tokenSchema),
  handler: async (call, input) => pageFrom(input, await visibleTokens(call), ({ name }) => name),
});

export const getToken = operation({
  name: 'getToken',
  summary: "Read a token's role, scope and expiry",
  role: 'owner',
  input: inToken,
  output: tokenSchema,
  handler: (call, { id }) => tokenOf(call, id),
});

export const revokeToken = operation({
  name: 'revokeToken',
  summary: 'Revoke a token. Its open streams end too',
  role: 'owner',
  writes: true,
  input: inToken,
  output: z.object({}),
  async handler(call, input) {
    const { id } = await tokenOf({ ...call, accesses: [call.access] }, input.id);
    await store.revokeToken(call.db, call.tenant.id, id, actorOf(call.access));
    return {};
  },
});
