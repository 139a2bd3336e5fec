// What any known caller may do about itself.
import { jsonObjectSchema, Problem, rightsSchema } from '@plumbline/model';
import { endSession, type Holder } from '@plumbline/store';
import { z } from 'zod';
import { whyNoAccess } from '../access/authorization';
import { keyOf } from '../access/caller';
import { adminProofOf, newSecret } from '../access/secrets';
import { issuedSchema, openSession } from '../access/sessions';
import { callerOperation, type CallerCall } from '../operation';

export const whoami = callerOperation({
  name: 'whoami',
  summary: 'Say who the caller is, and what it may do in which tenant',
  input: z.strictObject({
    claims: z.boolean().optional().describe('Also give the claims that grants are matched with'),
  }),
  output: z.object({
    name: z.string(),
    admin: z.boolean(),
    expiresAt: z.string().optional(),
    access: z
      .array(z.object({ tenant: z.string(), ...rightsSchema.shape }))
      .describe('A call needs one that allows it'),
    message: z.string().optional().describe('Why a person has no access'),
    claims: jsonObjectSchema.optional(),
  }),
  async handler({ caller }, input) {
    const { name, expiresAt, accesses, claims } = caller;
    const access = accesses.flatMap(({ tenant, role, scope: { workspaces, namespaces } }) =>
      tenant && role !== 'admin'
        ? { tenant: tenant.name, role, workspaces: workspaces ?? undefined, namespaces: namespaces ?? undefined }
        : [],
    );
    return {
      name,
      admin: accesses.some(({ role }) => role === 'admin'),
      expiresAt: expiresAt?.toISOString(),
      access,
      message: accesses.length ? undefined : whyNoAccess(caller),
      claims: input.claims ? claims : undefined,
    };
  },
});

function holderOf({ caller: { credential }, adminToken }: CallerCall, cookie: string): Holder {
  if (credential.type === 'admin') return { type: 'admin', proof: adminProofOf(cookie, adminToken) };
  return credential.type === 'token' ? credential : { type: 'session', id: credential.session.id };
}

export const createSession = callerOperation({
  name: 'createSession',
  summary: "Turn the call's bearer token into a browser's session. It lasts 12 hours, or until the token ends",
  input: z.strictObject({}),
  output: issuedSchema,
  async handler(call) {
    const { db, caller, browser } = call;
    // Otherwise a session could be renewed for ever.
    if (browser?.cookie !== undefined) throw new Problem('Unauthenticated', 'only a bearer token opens a session');
    const secret = newSecret('cookie');
    return openSession(db, { secret, holder: holderOf(call, secret), key: keyOf(caller), notAfter: caller.expiresAt });
  },
});

export const logout = callerOperation({
  name: 'logout',
  summary: "End the caller's session, or the token of its sign-in or exchange. Any other token stays",
  input: z.strictObject({}),
  output: z.object({ ended: z.boolean() }),
  async handler({ db, caller: { credential } }) {
    if (credential.type === 'session') await endSession(db, credential.session.id);
    return { ended: credential.type === 'session' };
  },
});
