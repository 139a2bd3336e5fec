import { isIssuerUrl, thumbprintsOf } from '@plumbline/identity';
import {
  DEFAULT_AUDIENCE,
  Denial,
  grantTermsSchema,
  invalid,
  nameSchema,
  Problem,
  type GrantTerms,
} from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { actorOf, notFound } from '../access/caller';
import { checkDelegation, couldMake, expirySchema } from '../access/delegation';
import { USER } from '../access/granted';
import { bodyOf } from '../bodies/body';
import { checkIfMatch, etagOf, etagSchema, ifMatchSchema } from '../etags';
import { inTenant } from '../lookups';
import { createdIf, operation, type Call } from '../operation';
import { pageFrom, pageOf, paging } from '../paging';

const inGrant = inTenant.extend({ grant: nameSchema });
const guarded = inGrant.extend({ ifMatch: ifMatchSchema });

const grantSchema = z
  .object({
    name: z.string(),
    id: z.string(),
    etag: etagSchema,
    ...grantTermsSchema.shape,
    expiresAt: z.string().optional(),
    createdAt: z.string(),
  })
  .meta({ id: 'Grant' });

const shownOnly = z.string().optional().describe('Ignored, so that a grant can be read, changed and sent back');

const grantInputSchema = grantTermsSchema.extend({
  expiresAt: expirySchema.describe("Absent means its maker's, or never"),
  ...{ name: shownOnly, id: shownOnly, etag: shownOnly, createdAt: shownOnly },
});

const etagOfGrant = (grant: store.Grant | undefined): string | undefined => grant && etagOf(grant.id, grant.version);

function show(grant: store.Grant): z.infer<typeof grantSchema> {
  const { name, id, terms, jwks, expiresAt, createdAt } = grant;
  const times = { expiresAt: expiresAt?.toISOString(), createdAt: createdAt.toISOString() };
  return { name, id, etag: etagOfGrant(grant)!, ...terms, jwks: jwks ?? undefined, ...times };
}

async function checkIssuer({ guard }: Call, { issuer, jwks }: GrantTerms): Promise<void> {
  if (!issuer && jwks) throw invalid('.jwks', "needs an `issuer`: the provider's keys are always discovered");
  if (!issuer || jwks) return;
  if (!isIssuerUrl(issuer))
    throw invalid('.issuer', 'must be the https URL that its JWTs give as `iss`, or come with its keys in `jwks`');
  await guard.checkServer(issuer, '.issuer');
}

export const listGrants = operation({
  name: 'listGrants',
  summary: 'List the grants',
  role: 'owner',
  input: inTenant.extend(paging),
  output: pageOf(grantSchema),
  async handler({ db, tenant, accesses }, input) {
    const visible = (await store.listGrants(db, tenant.id)).filter(({ terms }) => couldMake(accesses, terms));
    return pageFrom(input, visible.map(show), ({ name }) => name);
  },
});

export const getGrant = operation({
  name: 'getGrant',
  summary: 'Read a grant',
  role: 'owner',
  input: inGrant,
  output: grantSchema,
  async handler({ db, tenant, accesses }, input) {
    const grant = await store.findGrant(db, tenant.id, input.grant);
    if (!grant || !couldMake(accesses, grant.terms)) throw notFound('grant');
    return show(grant);
  },
});

export const putGrant = operation({
  name: 'putGrant',
  summary: 'Give a role to whoever shows a JWT with certain claims, or replace such a grant',
  role: 'owner',
  writes: true,
  input: guarded,
  body: bodyOf(grantInputSchema, { keepsSpelling: true }),
  output: grantSchema,
  async handler(call, { grant: name, ifMatch }, body) {
    const { name: _name, id: _id, etag: _etag, createdAt: _createdAt, expiresAt: wanted, ...given } = body;
    const { db, tenant, access } = call;
    if (name === USER) throw invalid('.grant', "is how people's names begin in the history: choose another");
    const expiresAt = wanted ? new Date(wanted) : access.endsAt;
    checkDelegation(call, given, expiresAt);
    await checkIssuer(call, given);
    const { jwks = null, ...rest } = given;
    const terms = { ...rest, audience: rest.audience ?? (rest.issuer && DEFAULT_AUDIENCE) };
    const check = (current: store.Grant | undefined): void => {
      if (current && !couldMake([access], current.terms))
        throw new Denial(new Problem('Conflict', `the name "${name}" is taken: choose another`));
      checkIfMatch(ifMatch, etagOfGrant(current));
    };
    const draft = { terms, jwks, thumbprints: jwks ? await thumbprintsOf(jwks) : [], expiresAt };
    const { grant, created } = await store.writeGrant(
      db,
      { tenantId: tenant.id, name, check, ...actorOf(access) },
      draft,
    );
    return createdIf(created, show(grant));
  },
});

export const deleteGrant = operation({
  name: 'deleteGrant',
  summary: 'Delete a grant. What it has given ends at once, also on open streams',
  role: 'owner',
  writes: true,
  input: guarded,
  output: z.object({}),
  async handler({ db, tenant, access }, { grant: name, ifMatch }) {
    const check = (current: store.Grant | undefined): void => {
      if (!current || !couldMake([access], current.terms)) throw notFound('grant');
      checkIfMatch(ifMatch, etagOfGrant(current));
    };
    await store.deleteGrant(db, { tenantId: tenant.id, name, check, ...actorOf(access) });
    return {};
  },
});
