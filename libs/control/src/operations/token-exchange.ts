// A JWT for a token. Whoever calls is not known yet, so every refusal is the same, and only the log has its cause.
import { unverifiedClaimsOf, type Verified } from '@plumbline/identity';
import { cached, messagesOf, nameSchema, Problem, storableText, type Claims } from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { audienceOf, isFor } from '../access/granted';
import { newSecret } from '../access/secrets';
import { issuedSchema, openSession, rateLimit } from '../access/sessions';
import { openBodyOf } from '../bodies/body';
import { openOperation, type OpenCall } from '../operation';

const LIFE_MS = 3_600_000;

/** Only refusals count, or a stranger behind the same proxy could lock every pipeline out. */
const countRefusal = rateLimit(40, 'refused exchanges from one address');

type Refusal = { cause: string };
type Outcome = { claims: Claims; taken: { grant: store.LiveGrant; verified: Verified }[] } | Refusal;

async function verdictOf(
  call: OpenCall,
  grant: store.LiveGrant,
  jwt: string,
  { iss }: Claims,
): Promise<Verified | Refusal> {
  const { db, provider, issuers } = call;
  const stored = grant.thumbprints.length ? await store.findGrant(db, grant.tenant.id, grant.name) : undefined;
  // A grant that has lost its keys meanwhile takes nothing. Its issuer was never checked as one to connect to.
  const jwks = grant.thumbprints.length ? (stored?.jwks ?? { keys: [] }) : undefined;
  const terms = { issuer: iss, audience: audienceOf(grant, provider)!, jwks };
  try {
    return await (grant.terms.issuer ? issuers : provider!).verify(jwt, terms);
  } catch (error) {
    return { cause: `grant ${grant.name} does not take it: ${messagesOf(error)}` };
  }
}

async function judge(call: OpenCall, tenant: string, jwt: string): Promise<Outcome> {
  const { db, provider } = call;
  let claims: Claims;
  try {
    claims = unverifiedClaimsOf(jwt);
  } catch (error) {
    return { cause: messagesOf(error) };
  }
  const query = { tenant, issuer: claims.iss, forPeople: provider?.hasIssued(claims) ?? false };
  const ofIssuer = nameSchema.safeParse(tenant).success ? await store.findGrantsOfIssuer(db, query) : [];
  let cause = ofIssuer.length
    ? `its audience or its claims match no grant for ${claims.iss}; its subject is ${claims.sub}`
    : `there is no such tenant, or it has no grant for ${claims.iss}`;

  // Each grant judges by its own keys. Those with the same keys share a verdict.
  const verdicts = new Map<string, Promise<Verified | Refusal>>();
  const taken = [];
  for (const grant of ofIssuer.filter((one) => isFor(one, claims, provider))) {
    const trust = JSON.stringify([grant.terms.issuer, grant.terms.audience, grant.thumbprints]);
    const verdict = await cached(verdicts, trust, () => verdictOf(call, grant, jwt, claims));
    if ('cause' in verdict) cause = verdict.cause;
    else taken.push({ grant, verified: verdict });
  }
  return taken.length ? { claims, taken } : { cause };
}

/** Null where one of the grants never ends. */
function lastEndOf(grants: store.LiveGrant[]): Date | null {
  const last = Math.max(...grants.map(({ expiresAt }) => expiresAt?.getTime() ?? Infinity));
  return Number.isFinite(last) ? new Date(last) : null;
}

export const exchangeToken = openOperation({
  name: 'exchangeToken',
  summary: "Exchange a JWT for a token with the rights of the tenant's grants that match it. It lasts an hour at most",
  input: z.strictObject({ tenant: z.string() }),
  body: openBodyOf(z.object({ jwt: z.string().catch('') }).catch({ jwt: '' }), z.object({ jwt: z.string() })),
  output: issuedSchema,
  async handler(call, { tenant }, { jwt }) {
    const outcome = await judge(call, tenant, jwt.trim());
    if ('cause' in outcome) {
      await countRefusal(call.address);
      const facts = { tenant: storableText(tenant, 100), cause: storableText(outcome.cause, 1200) };
      call.log.info(facts, 'a token exchange was refused');
      throw new Problem('Unauthenticated', 'no grant of this tenant takes the JWT');
    }
    const { claims, taken } = outcome;
    const keys = Object.fromEntries(taken.map(({ grant, verified }) => [grant.id, verified.key]));
    return openSession(call.db, {
      secret: newSecret('sessionToken'),
      holder: { type: 'exchange', claims, keys },
      key: `${tenant} ${claims.iss} ${claims.sub}`,
      lifeMs: LIFE_MS,
      notAfter: lastEndOf(taken.map(({ grant }) => grant)),
    });
  },
});
