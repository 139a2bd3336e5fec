// A grant gives a role to whoever shows a JWT with certain claims.
import { z } from 'zod';
import { cached } from './cached';
import { globMatcher } from './glob';
import type { JsonObject } from './json';
import { rightsSchema } from './scope';
import { textSchema } from './text';

/** What a JWT must be meant for, unless its grant names another audience or is one for people. */
export const DEFAULT_AUDIENCE = 'plumbline';

const MAX_CONDITIONS = 20;

const keyPart = textSchema(3000).optional();
const notPublic = z.never('is part of a private or shared key: give only public keys').optional();

/** Other members, such as a certificate chain, are dropped. */
const publicKeySchema = z.object({
  kty: z.enum(['RSA', 'EC', 'OKP'], 'must be RSA, EC or OKP: only asymmetric keys count'),
  kid: textSchema(500).optional(),
  alg: textSchema(50).optional(),
  use: textSchema(50).optional(),
  ...{ n: keyPart, e: keyPart, crv: keyPart, x: keyPart, y: keyPart },
  ...{ d: notPublic, k: notPublic },
});

const keySetSchema = z.object({ keys: z.array(publicKeySchema).min(1).max(20) });
export type KeySet = z.infer<typeof keySetSchema>;

const NO_GLOB = 'must be a glob that is not empty, or a list of them. Name a claim inside another like /outer/inner';

/** JSON may give an id such as 4711 as a number. */
const patternSchema = z.union([textSchema(1000).min(1), z.int(), z.boolean()], NO_GLOB);

const matchSchema = z
  .record(textSchema(200).min(1), z.union([patternSchema, z.array(patternSchema).min(1).max(100)], NO_GLOB))
  .refine((match) => Object.keys(match).length > 0, 'must name a claim, or the grant would be for everyone')
  .refine((match) => Object.keys(match).length <= MAX_CONDITIONS, `must name at most ${MAX_CONDITIONS} claims`)
  .describe('A glob for each claim, or several of which one must match. `/a/b` names a claim inside another');

export const grantTermsSchema = rightsSchema.extend({
  issuer: textSchema(1000).min(1).optional().describe("Absent means the installation's provider, for people"),
  audience: textSchema(1000)
    .min(1)
    .optional()
    .describe(`With an issuer it is \`${DEFAULT_AUDIENCE}\`, and for people the client's id, unless it is given`),
  jwks: keySetSchema.optional().describe('The public keys of an issuer that cannot be reached'),
  match: matchSchema,
});
export type GrantTerms = z.infer<typeof grantTermsSchema>;

/** The payload of a JWT, or what a provider says of a person. */
export type Claims = JsonObject & { iss: string; sub: string };

/** A name that starts with a slash is a JSON Pointer. Any other is taken whole, since names often hold dots and slashes. */
function claimOf(claims: Claims, name: string): unknown {
  const unescaped = (step: string): string => step.replaceAll('~1', '/').replaceAll('~0', '~');
  const steps = name.startsWith('/') ? name.slice(1).split('/').map(unescaped) : [name];
  return steps.reduce<unknown>(
    (value, step) =>
      typeof value === 'object' && value !== null && Object.hasOwn(value, step) ? Reflect.get(value, step) : undefined,
    claims,
  );
}

/** What is absent, empty or a map has no text, and so does not even match `*`. */
function textsOf(value: unknown): string[] {
  const plain = [value].flat().filter((one) => ['string', 'number', 'boolean'].includes(typeof one));
  return plain.map(String).filter(Boolean);
}

/** A person may be in thousands of groups, and is held against a thousand grants. */
const knownTexts = new WeakMap<Claims, Map<string, Set<string>>>();

function textsOfClaim(claims: Claims, name: string): Set<string> {
  const byName = cached(knownTexts, claims, () => new Map<string, Set<string>>());
  return cached(byName, name, () => new Set(textsOf(claimOf(claims, name))));
}

export function matchesClaims(match: GrantTerms['match'], claims: Claims): boolean {
  return Object.entries(match).every(([name, globs]) => {
    const texts = textsOfClaim(claims, name);
    const isMet = (glob: string): boolean =>
      glob.includes('*') ? [...texts].some(globMatcher(glob)) : texts.has(glob);
    return textsOf(globs).some(isMet);
  });
}

export function isMeantFor(audience: string, { aud }: Claims): boolean {
  return [aud].flat().includes(audience);
}
