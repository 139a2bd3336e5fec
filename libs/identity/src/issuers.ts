// Verifies JWTs, by keys that a grant holds or that their issuer publishes.
import { createPublicKey } from 'node:crypto';
import { invalid, jsonObjectSchema, messageOf, type Claims, type KeySet } from '@plumbline/model';
import * as jose from 'jose';
import { LRUCache } from 'lru-cache';
import * as client from 'openid-client';
import { z } from 'zod';
import { isSafeUrl, type Fetch } from './issuer-fetch';

/** With a symmetric one, anyone could sign with the public key. */
const ALGORITHMS = [
  'RS256',
  'RS384',
  'RS512',
  'PS256',
  'PS384',
  'PS512',
  'ES256',
  'ES384',
  'ES512',
  'EdDSA',
  'Ed25519',
];
const MIN_RSA_BITS = 2048;
/** How far an issuer's clock may be ahead of ours. */
const CLOCK_SKEW_S = 30;
const TIMEOUT_MS = 5000;
/** How long a key that its issuer has withdrawn may still count. */
const KEYS_MS = 5 * 60_000;
/** A JWT with a key that is not known has the keys read again, at most this often. */
const REREAD_MS = 3000;

/** These go into the history and the log. */
const plainText = z.string().regex(/^[^\p{Cc}\p{Cs}]{1,500}$/u);
const identitySchema = z.object({ iss: plainText, sub: plainText });

export interface Verified {
  /** The thumbprint of the pasted key that verified it. Null for a discovered one. */
  key: string | null;
}

/** Throws where they name no issuer or no subject. */
export function parseClaims(payload: unknown): Claims {
  const identity = identitySchema.safeParse(payload).data;
  if (!identity) throw new Error('its `iss` or `sub` is missing, empty, over 500 characters or not plain text');
  return { ...jsonObjectSchema.parse(payload), ...identity };
}

/** They only tell which grants to try. Throws for what is no JWT. */
export const unverifiedClaimsOf = (jwt: string): Claims => parseClaims(jose.decodeJwt(jwt));

/** Whether keys can be discovered from an issuer of this name. */
export function isIssuerUrl(issuer: string): boolean {
  const url = URL.canParse(issuer) ? new URL(issuer) : undefined;
  // The library would take a URL with `.well-known` in it for the document itself, and not compare the issuer in that.
  return (
    url !== undefined && isSafeUrl(url) && !url.username && !url.password && !/[?#]|\/\.well-known\//.test(url.href)
  );
}

/** Throws an Invalid Problem for a key that could verify nothing. */
export function thumbprintsOf({ keys }: KeySet): Promise<string[]> {
  return Promise.all(
    keys.map(async (jwk, index) => {
      try {
        const key = createPublicKey({ key: jwk, format: 'jwk' });
        if ((key.asymmetricKeyDetails?.modulusLength ?? Infinity) < MIN_RSA_BITS)
          throw new Error(`it has fewer than ${MIN_RSA_BITS} bits`);
        return await jose.calculateJwkThumbprint(key);
      } catch (error) {
        throw invalid(`.jwks.keys[${index}]`, `is no usable public key: ${messageOf(error)}`);
      }
    }),
  );
}

export class Issuers {
  /** A discovery that fails is not kept. */
  private readonly discovered = new LRUCache<string, jose.JWTVerifyGetKey>({
    max: 1000,
    ttl: KEYS_MS,
    ignoreFetchAbort: true,
    fetchMethod: (issuer) => this.discover(issuer),
  });

  constructor(private readonly fetch: Fetch) {}

  /** Throws unless the issuer has signed the JWT for this audience, and it has not expired. */
  async verify(jwt: string, terms: { issuer: string; audience: string; jwks?: KeySet | null }): Promise<Verified> {
    const { issuer, audience, jwks } = terms;
    const keys = jwks ? jose.createLocalJWKSet(jwks) : await this.discovered.forceFetch(issuer);
    const options = { issuer, audience, algorithms: ALGORITHMS, requiredClaims: ['exp'], clockTolerance: CLOCK_SKEW_S };
    const { payload, key } = await jose.jwtVerify(jwt, keys, options);
    // The tolerance is for a JWT that is not valid yet. One that has ended gets none.
    if (payload.exp! * 1000 <= Date.now()) throw new Error('it has expired');
    return { key: jwks ? await jose.calculateJwkThumbprint(await jose.exportJWK(key)) : null };
  }

  private async discover(issuer: string): Promise<jose.JWTVerifyGetKey> {
    // No client takes part, but the library asks for the id of one. Which schemes are allowed is left to `fetch`.
    const configuration = await client.discovery(new URL(issuer), 'plumbline', undefined, undefined, {
      [client.customFetch]: this.fetch,
      execute: [client.allowInsecureRequests],
      timeout: TIMEOUT_MS / 1000,
    });
    const { jwks_uri: keysUrl } = configuration.serverMetadata();
    if (!keysUrl) throw new Error('its issuer publishes no `jwks_uri`');
    return jose.createRemoteJWKSet(new URL(keysUrl), {
      [jose.customFetch]: this.fetch,
      timeoutDuration: TIMEOUT_MS,
      cooldownDuration: REREAD_MS,
    });
  }
}
