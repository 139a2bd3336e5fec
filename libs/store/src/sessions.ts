// A session is a secret that lasts hours: a browser's cookie, or the token that a sign-in or an exchange gives.
// The statements are SQL, because they go by the database's clock.
import { randomUUID } from 'node:crypto';
import type { Claims } from '@plumbline/model';
import type { Database } from './database';
import { jsonParameter } from './sql';

/** Whom a session stands for. Its rights are found anew at each call. */
export type Holder =
  /** `proof` is a hash of the session's secret and the admin token, so a new admin token ends the session. */
  | { type: 'admin'; proof: string }
  | { type: 'token'; id: string }
  | { type: 'session'; id: string }
  /** `grantIds` are those that matched at `matchedAt`, in epoch milliseconds. Only a grant that is newer can add to them. */
  | { type: 'person'; claims: Claims; grantIds: string[]; matchedAt: number }
  /** By the id of each grant that took the JWT, the thumbprint of its pasted key that did. Null for a discovered key. */
  | { type: 'exchange'; claims: Claims; keys: Record<string, string | null> };

export interface Session {
  id: string;
  holder: Holder;
  expiresAt: Date;
  /** The database's time when it was read. */
  readAt: Date;
}

export interface SessionDraft {
  hash: string;
  holder: Holder;
  lifeMs: number;
  notAfter: Date | null;
}

export async function findLiveSession(
  db: Database,
  key: { hash: string } | { id: string },
): Promise<Session | undefined> {
  const column = 'hash' in key ? 'hash' : 'id';
  const text = `SELECT id, holder, expires_at, now() AS read_at FROM sessions WHERE ${column} = $${column} AND expires_at > now()`;
  const [session] = await db.prepared<Session>(`session-by-${column}`, text, key);
  return session;
}

/** Returns when it ends. Each new session clears away some that have ended, so those cannot pile up. */
export async function createSession(db: Database, draft: SessionDraft): Promise<Date> {
  const [row] = await db.query<{ expiresAt: Date }>(
    `WITH ended AS (
       DELETE FROM sessions WHERE id IN (SELECT id FROM sessions WHERE expires_at < now() LIMIT 100 FOR UPDATE SKIP LOCKED)
     )
     INSERT INTO sessions
     VALUES ($id, $hash, $holder, least(date_trunc('second', now()) + $lifeMs * interval '1 ms', $notAfter))
     RETURNING expires_at`,
    { ...draft, id: randomUUID(), holder: jsonParameter(draft.holder) },
  );
  return row!.expiresAt;
}

export async function replaceHolder(db: Database, id: string, holder: Holder): Promise<void> {
  await db.query('UPDATE sessions SET holder = $holder WHERE id = $id', { id, holder: jsonParameter(holder) });
}

export async function endSession(db: Database, id: string): Promise<void> {
  await db.prisma.session.deleteMany({ where: { id } });
}
