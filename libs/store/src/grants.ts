import { randomUUID } from 'node:crypto';
import { canonicalJson, describeRights, Problem, type Actor, type GrantTerms, type KeySet } from '@plumbline/model';
import type { Database, Queryable } from './database';
import { appendHistory } from './history/append';
import { narrowed } from './json-columns';
import { jsonParameter } from './sql';
import { lockTenant, TENANT_COLUMNS, withTenant, type Tenant, type TenantColumns } from './tenants';

const MAX_GRANTS = 1000;

export interface Grant {
  id: string;
  name: string;
  version: number;
  terms: Omit<GrantTerms, 'jwks'>;
  jwks: KeySet | null;
  /** One for each key of `jwks`. */
  thumbprints: string[];
  expiresAt: Date | null;
  createdAt: Date;
}

/** A grant that has not expired, without its keys. */
export type LiveGrant = Pick<Grant, 'id' | 'name' | 'terms' | 'thumbprints' | 'expiresAt'> & { tenant: Tenant };

export type GrantDraft = Pick<Grant, 'terms' | 'jwks' | 'thumbprints' | 'expiresAt'>;

export interface GrantChange extends Actor {
  tenantId: string;
  name: string;
  /** May refuse the grant that is found under the lock. */
  check(current: Grant | undefined): void;
}

const grantOf = narrowed<Grant, 'terms' | 'jwks'>;

const LIVE_COLUMNS = `g.id, g.name, g.terms, g.thumbprints, g.expires_at, ${TENANT_COLUMNS}`;
const FROM_LIVE = `FROM grants g JOIN tenants t ON t.id = g.tenant_id WHERE (g.expires_at IS NULL OR g.expires_at > now())`;
const FOR_PEOPLE = `NOT g.terms ? 'issuer'`;

type LiveRow = Omit<LiveGrant, 'tenant'> & TenantColumns;

/** Those with these ids, and those for people that have been written since a time. Every call of a session starts here. */
export async function findLiveGrants(db: Database, ids: string[], forPeopleSince?: Date): Promise<LiveGrant[]> {
  const rows = await db.prepared<LiveRow>(
    'live-grants',
    `SELECT ${LIVE_COLUMNS} ${FROM_LIVE} AND (g.id = ANY($ids) OR (${FOR_PEOPLE} AND g.updated_at >= $forPeopleSince))
     ORDER BY t.name, g.name`,
    { ids, forPeopleSince },
  );
  return rows.map(withTenant);
}

/** A tenant's live grants for one issuer and, if asked, those for people. */
export async function findGrantsOfIssuer(
  db: Database,
  query: { tenant: string; issuer: string; forPeople: boolean },
): Promise<LiveGrant[]> {
  const rows = await db.query<LiveRow>(
    `SELECT ${LIVE_COLUMNS} ${FROM_LIVE} AND t.name = $tenant AND (g.terms ->> 'issuer' = $issuer OR ($forPeople AND ${FOR_PEOPLE}))
     ORDER BY g.name`,
    query,
  );
  return rows.map(withTenant);
}

export async function findGrant(db: Queryable, tenantId: string, name: string): Promise<Grant | undefined> {
  const row = await db.prisma.grant.findFirst({ where: { tenantId, name } });
  return row ? grantOf(row) : undefined;
}

export async function listGrants(db: Database, tenantId: string): Promise<Grant[]> {
  return (await db.prisma.grant.findMany({ where: { tenantId } })).map(grantOf);
}

function describe({ id, name, terms, thumbprints, expiresAt }: Grant): string {
  const { issuer, audience, match } = terms;
  const parts = [
    describeRights(terms),
    issuer ? `for JWTs of ${issuer}` : 'for people',
    audience && `audience ${audience}`,
    expiresAt && `until ${expiresAt.toISOString()}`,
    `match ${canonicalJson(match)}`,
    thumbprints.length > 0 && `keys ${thumbprints.join(', ')}`,
  ];
  return `grant ${name} (${id}): ${parts.filter(Boolean).join('; ')}`;
}

const contentOf = ({ terms, jwks, expiresAt }: GrantDraft): string =>
  canonicalJson([terms, jwks, expiresAt?.getTime()]);

/** An equal grant changes nothing. */
export function writeGrant(
  db: Database,
  { tenantId, name, check, ...by }: GrantChange,
  draft: GrantDraft,
): Promise<{ grant: Grant; created: boolean }> {
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    const current = await findGrant(tx, tenantId, name);
    check(current);
    if (current && contentOf(current) === contentOf(draft)) return { grant: current, created: false };
    if (!current && (await tx.prisma.grant.count({ where: { tenantId } })) >= MAX_GRANTS)
      throw new Problem('Conflict', `the tenant is at the limit of ${MAX_GRANTS} grants: delete unused ones`);
    // SQL, because sessions compare `updated_at` with the database's clock.
    await tx.query(
      `INSERT INTO grants (id, tenant_id, name, terms, jwks, thumbprints, expires_at)
       VALUES ($id, $tenantId, $name, $terms, $jwks, $thumbprints, $expiresAt)
       ON CONFLICT (tenant_id, name) DO UPDATE SET version = grants.version + 1, terms = $terms, jwks = $jwks,
         thumbprints = $thumbprints, expires_at = $expiresAt, updated_at = now()`,
      {
        ...draft,
        id: randomUUID(),
        tenantId,
        name,
        terms: jsonParameter(draft.terms),
        jwks: jsonParameter(draft.jwks),
      },
    );
    const grant = (await findGrant(tx, tenantId, name))!;
    const type = current ? 'grant.updated' : 'grant.created';
    await appendHistory(tx, tenantId, [{ type, ...by, message: describe(grant) }]);
    return { grant, created: !current };
  });
}

export function deleteGrant(db: Database, { tenantId, name, check, ...by }: GrantChange): Promise<void> {
  return db.transaction(async (tx) => {
    await lockTenant(tx, tenantId);
    const current = await findGrant(tx, tenantId, name);
    check(current);
    if (!current) return;
    await tx.prisma.grant.deleteMany({ where: { id: current.id } });
    await appendHistory(tx, tenantId, [{ type: 'grant.deleted', ...by, message: `grant ${name} (${current.id})` }]);
  });
}
