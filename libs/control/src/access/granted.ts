// The accesses that grants give to a person or a pipeline.
import type { Provider } from '@plumbline/identity';
import {
  cached,
  DEFAULT_AUDIENCE,
  isMeantFor,
  matchesClaims,
  scopeOf,
  storableText,
  type Claims,
} from '@plumbline/model';
import type { LiveGrant } from '@plumbline/store';
import type { Access } from './caller';

/** A person's name starts with this and a colon, so no grant may be called so. */
export const USER = 'user';

/** Some providers spell a boolean as text. */
const verdictOn = ({ email_verified: verdict }: Claims): string => String(verdict);

/** `matchesClaims` is quick only where it gets the same object again. */
const withoutEmail = new WeakMap<Claims, Claims>();

/**
 * Anyone can enter any address at most providers, so one counts only if it is verified. A pipeline's issuer often says
 * nothing of that, and is believed unless it says no.
 */
function trustedClaims(claims: Claims, isPerson: boolean): Claims {
  if (isPerson ? verdictOn(claims) === 'true' : verdictOn(claims) !== 'false') return claims;
  return cached(withoutEmail, claims, () => {
    const { email: _unverified, ...rest } = claims;
    return rest;
  });
}

export function personOf(claims: Claims): string {
  const { email, sub } = trustedClaims(claims, true);
  return `${USER}:${typeof email === 'string' && email ? storableText(email, 500) : sub}`;
}

export function audienceOf({ terms }: LiveGrant, provider: Provider | undefined): string | undefined {
  return terms.audience ?? (terms.issuer ? DEFAULT_AUDIENCE : provider?.clientId);
}

/** Whether the grant is for these claims, if they are genuine. */
export function isFor(grant: LiveGrant, claims: Claims, provider: Provider | undefined): boolean {
  const { issuer, match } = grant.terms;
  const audience = audienceOf(grant, provider);
  const isFromIssuer = issuer ? issuer === claims.iss : provider?.hasIssued(claims) === true;
  return (
    isFromIssuer &&
    audience !== undefined &&
    isMeantFor(audience, claims) &&
    matchesClaims(match, trustedClaims(claims, !issuer))
  );
}

export function accessBy({ id, name, tenant, terms, expiresAt }: LiveGrant, claims: Claims): Access {
  // An address can pass to someone else, and a subject cannot.
  const actor = terms.issuer
    ? { actor: `${name}:${claims.sub}`, actorId: id }
    : { actor: personOf(claims), actorId: claims.sub };
  return { tenant, role: terms.role, scope: scopeOf(terms), endsAt: expiresAt, ...actor };
}
