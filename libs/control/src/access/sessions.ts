// Opens sessions, at a rate at which nobody can fill the database with them.
import { Problem } from '@plumbline/model';
import { createSession, type Database, type Holder } from '@plumbline/store';
import { RateLimiterMemory } from 'rate-limiter-flexible';
import { z } from 'zod';
import { hashOf } from './secrets';

const SESSION_MS = 12 * 3_600_000;
/** How long a browser may stay at the provider. */
export const CODE_FLOW_S = 15 * 60;

const WINDOW_S = 10;

export const issuedSchema = z.object({ token: z.string(), expiresAt: z.string() });
export type Issued = z.infer<typeof issuedSchema>;

/** Returns a function that counts one more of `what` under a key, and throws once this replica has had too many. */
export function rateLimit(most: number, what: string): (key: string) => Promise<void> {
  const limiter = new RateLimiterMemory({ points: most, duration: WINDOW_S });
  return async (key) => {
    const { consumedPoints, msBeforeNext } = await limiter.penalty(key);
    if (consumedPoints <= most) return;
    const wait = Math.max(1, Math.ceil(msBeforeNext / 1000));
    throw new Problem('TooManyRequests', `more than ${most} ${what} in ${WINDOW_S} s`, [], wait);
  };
}

const countSession = rateLimit(200, 'sessions or exchanges of one caller');

export interface NewSession {
  secret: string;
  holder: Holder;
  /** Whom it is counted against. */
  key: string;
  lifeMs?: number;
  notAfter?: Date | null;
}

export async function openSession(db: Database, session: NewSession): Promise<Issued> {
  const { secret, holder, key, lifeMs = SESSION_MS, notAfter = null } = session;
  await countSession(key);
  const expiresAt = await createSession(db, { hash: hashOf(secret), holder, lifeMs, notAfter });
  return { token: secret, expiresAt: expiresAt.toISOString() };
}
