// The secrets that callers show. A prefix tells the kinds apart, so that none passes for another.
import { hash, randomBytes, timingSafeEqual } from 'node:crypto';

const PREFIXES = { token: 'plb_', sessionToken: 'pls_', cookie: 'plc_' };
export type SecretKind = keyof typeof PREFIXES;

export function newSecret(kind: SecretKind): string {
  return PREFIXES[kind] + randomBytes(32).toString('base64url');
}

export const isKind = (kind: SecretKind, secret: string): boolean => secret.startsWith(PREFIXES[kind]);

/** A secret is 256 random bits, so a plain hash of it cannot be searched. */
export function hashOf(secret: string): string {
  return hash('sha256', secret);
}

export function isSame(one: string, other: string): boolean {
  return timingSafeEqual(Buffer.from(hashOf(one)), Buffer.from(hashOf(other)));
}

/** The admin token may be one that can be guessed, so it is hashed only together with a secret that is not stored. */
export const adminProofOf = (cookie: string, adminToken: string): string => hashOf(`${cookie} ${adminToken}`);
