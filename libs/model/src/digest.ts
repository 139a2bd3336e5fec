import { hash } from 'node:crypto';
import stringify from 'safe-stable-stringify';

/** JSON with sorted keys: equal values give equal text. */
export function canonicalJson(value: unknown): string {
  return stringify(value) ?? 'null';
}

/** A short fingerprint of a value. Stored ones depend on this exact form. */
export function digestOf(value: unknown): string {
  return hash('sha256', canonicalJson(value), 'buffer').toString('base64url', 0, 18);
}
