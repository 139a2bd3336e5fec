import { Problem } from '@plumbline/model';
import { z } from 'zod';

export const ifMatchSchema = z.string().max(1000).optional().describe('The `etag` that the resource must still have');
export const etagSchema = z.string().describe('Changes with the spec, and never with the status');

/** A tag contains the id, so a resource that is made again under the same name has other tags. */
export function etagOf(id: string, version: number): string {
  return `"${id}.${version}"`;
}

/** `current` is undefined where the resource does not exist. Proxies that compress make a tag weak, so that is ignored. */
export function checkIfMatch(ifMatch: string | undefined, current: string | undefined): void {
  if (ifMatch === undefined) return;
  const tags = ifMatch.split(',').map((tag) => tag.trim().replace(/^W\//, ''));
  if (current !== undefined && (tags.includes('*') || tags.includes(current))) return;
  const state = current === undefined ? 'does not exist' : 'has changed since it was read';
  throw new Problem('PreconditionFailed', `If-Match does not hold: the resource ${state}. Read it again`);
}
