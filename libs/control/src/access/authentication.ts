// From a credential to its caller. Nothing is cached, so whatever is revoked, deleted or narrowed holds at once, on every replica.
import type { Provider } from '@plumbline/identity';
import { Problem, scopeOf, UNLIMITED } from '@plumbline/model';
import * as store from '@plumbline/store';
import { ADMIN, earliest, type Caller } from './caller';
import { accessBy, isFor, personOf } from './granted';
import { adminProofOf, hashOf, isKind, isSame } from './secrets';

/** A grant's time is from the start of its transaction, and no transaction lasts this long. */
const COMMIT_LAG_MS = 120_000;

export interface Authority {
  db: store.Database;
  adminToken: string;
  provider?: Provider;
}

/** The header counts where there are both. */
export interface Credentials {
  authorization?: string;
  cookie?: string;
}

type HolderOf<Type> = Extract<store.Holder, { type: Type }>;

/** A caller, whichever credential stands for it. */
type Identity = Omit<Caller, 'credential'>;

const THE_ADMIN: Identity = {
  name: ADMIN,
  accesses: [{ role: 'admin', scope: UNLIMITED, actor: ADMIN, actorId: ADMIN, endsAt: null }],
  expiresAt: null,
};

async function callerOfToken(db: store.Database, key: { hash: string } | { id: string }): Promise<Caller | undefined> {
  const token = await store.findLiveToken(db, key);
  if (!token) return undefined;
  const { id, name, role, tenant, expiresAt } = token;
  const access = { tenant, role, scope: scopeOf(token), actor: name, actorId: id, endsAt: expiresAt };
  return { name, accesses: [access], expiresAt, credential: { type: 'token', id } };
}

/** A person may be in any tenant. Only the grants that matched before, and those that are newer, are read. */
async function identityOfPerson(
  { db, provider }: Authority,
  { id, readAt }: store.Session,
  holder: HolderOf<'person'>,
): Promise<Identity | undefined> {
  const { claims, grantIds, matchedAt } = holder;
  if (!provider?.hasIssued(claims)) return undefined;
  const read = await store.findLiveGrants(db, grantIds, new Date(matchedAt - COMMIT_LAG_MS));
  const grants = read.filter((grant) => !grant.terms.issuer && isFor(grant, claims, provider));
  if (grants.length < read.length && readAt.getTime() > matchedAt + COMMIT_LAG_MS)
    await store.replaceHolder(db, id, {
      ...holder,
      grantIds: grants.map((grant) => grant.id),
      matchedAt: readAt.getTime(),
    });
  return { name: personOf(claims), accesses: grants.map((grant) => accessBy(grant, claims)), expiresAt: null, claims };
}

/** Clusters often share an issuer's name, so a grant counts only while it has the keys by which it took the JWT. */
async function identityOfExchange(
  { db, provider }: Authority,
  { expiresAt }: store.Session,
  { claims, keys }: HolderOf<'exchange'>,
): Promise<Identity | undefined> {
  const hasKey = ({ id, thumbprints }: store.LiveGrant): boolean => {
    const key = keys[id];
    return key ? thumbprints.includes(key) : thumbprints.length === 0;
  };
  const accesses = (await store.findLiveGrants(db, Object.keys(keys)))
    .filter((grant) => hasKey(grant) && isFor(grant, claims, provider))
    .map((grant) => ({ ...accessBy(grant, claims), endsAt: earliest(grant.expiresAt, expiresAt) }));
  return accesses[0] && { name: accesses[0].actor, accesses, expiresAt, claims };
}

async function identityOfHolder(
  authority: Authority,
  session: store.Session,
  secret: string,
): Promise<Identity | undefined> {
  const { holder } = session;
  switch (holder.type) {
    case 'admin':
      return isSame(holder.proof, adminProofOf(secret, authority.adminToken)) ? THE_ADMIN : undefined;
    case 'token':
      return callerOfToken(authority.db, { id: holder.id });
    case 'session':
      return callerOfSession(authority, { id: holder.id }, secret);
    case 'person':
      return identityOfPerson(authority, session, holder);
    case 'exchange':
      return identityOfExchange(authority, session, holder);
  }
}

async function callerOfSession(
  authority: Authority,
  key: { hash: string } | { id: string },
  secret: string,
): Promise<Caller | undefined> {
  const session = await store.findLiveSession(authority.db, key);
  const identity = session && (await identityOfHolder(authority, session, secret));
  return identity && { ...identity, expiresAt: session.expiresAt, credential: { type: 'session', session } };
}

export async function authenticate(authority: Authority, { authorization, cookie }: Credentials): Promise<Caller> {
  if (authorization === undefined && cookie !== undefined) {
    const caller = isKind('cookie', cookie) && (await callerOfSession(authority, { hash: hashOf(cookie) }, cookie));
    if (!caller) throw new Problem('Unauthenticated', 'the session has ended: sign in again');
    return caller;
  }
  const [, token] = /^Bearer +(\S+)$/i.exec(authorization ?? '') ?? [];
  if (!token) throw new Problem('Unauthenticated', 'send a token, as the header "Authorization: Bearer <token>"');
  if (isSame(token, authority.adminToken)) return { ...THE_ADMIN, credential: { type: 'admin' } };
  const key = { hash: hashOf(token) };
  const caller = await (isKind('sessionToken', token)
    ? callerOfSession(authority, key, token)
    : callerOfToken(authority.db, key));
  if (!caller) throw new Problem('Unauthenticated', 'the token is wrong, expired or revoked');
  return caller;
}
