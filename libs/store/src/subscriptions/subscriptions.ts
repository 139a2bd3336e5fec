// Subscriptions, as their owners write and read them.
import { randomUUID } from 'node:crypto';
import { canonicalJson, Problem } from '@plumbline/model';
import type { Actor, Endpoint, Progress, Scope, SubscriptionFormat } from '@plumbline/model';
import type { Database, Queryable } from '../database';
import { appendHistory } from '../history/append';
import { readChainEnds } from '../history/head';
import type { SubscriptionFilter } from '../history/scan';
import type { Cipher } from '../sealing/cipher';
import { jsonParameter } from '../sql';
import { lockTenant } from '../tenants';

const MAX_SUBSCRIPTIONS = 1000;

interface Terms {
  endpoint: Endpoint;
  format: SubscriptionFormat;
  filter: SubscriptionFilter | null;
  scope: Scope;
  expiresAt: Date | null;
}

export interface Subscription extends Terms {
  id: string;
  tenantId: string;
  name: string;
  version: number;
  /** All of the URL that is ever shown. */
  origin: string;
  consoleUrl: string;
  createdAt: Date;
  deliveredSeq: number;
  progress: Progress;
}

export interface SubscriptionDraft extends Terms {
  consoleUrl: string;
  /** Moves the cursor. */
  after?: number;
}

export interface SubscriptionChange extends Actor {
  tenantId: string;
  name: string;
}

export const SUBSCRIPTION_COLUMNS = `s.id, s.tenant_id, s.name, s.version, s.endpoint, s.format, s.filter, s.scope,
  s.expires_at, s.console_url, s.created_at, s.delivered_seq::float8, s.progress`;

export type Sealed<Row> = Omit<Row, 'endpoint' | 'origin'> & { endpoint: Buffer };

const contextOf = (id: string): string => `subscription:${id}`;

export function opened<Row extends Sealed<Subscription>>(
  cipher: Cipher,
  row: Row,
): Omit<Row, 'endpoint'> & Pick<Subscription, 'endpoint' | 'origin'> {
  const endpoint = JSON.parse(cipher.open(row.endpoint, contextOf(row.id)).toString()) as Endpoint;
  return { ...row, endpoint, origin: new URL(endpoint.url).origin };
}

async function read(tx: Queryable, cipher: Cipher, tenantId: string, name?: string): Promise<Subscription[]> {
  const rows = await tx.query<Sealed<Subscription>>(
    `SELECT ${SUBSCRIPTION_COLUMNS} FROM subscriptions s WHERE tenant_id = $tenantId ${name ? 'AND name = $name' : ''}`,
    { tenantId, name },
  );
  return rows.map((row) => opened(cipher, row));
}

export function listSubscriptions(db: Database, tenantId: string): Promise<Subscription[]> {
  return read(db, db.cipher, tenantId);
}

export async function findSubscription(
  db: Database,
  tenantId: string,
  name: string,
): Promise<Subscription | undefined> {
  return (await read(db, db.cipher, tenantId, name))[0];
}

/** The delivery locks the row before the history's head, so a change must too. */
async function lock(
  tx: Queryable,
  cipher: Cipher,
  { tenantId, name }: SubscriptionChange,
): Promise<Subscription | undefined> {
  await lockTenant(tx, tenantId);
  await tx.query('SELECT FROM subscriptions WHERE tenant_id = $tenantId AND name = $name FOR UPDATE', {
    tenantId,
    name,
  });
  return (await read(tx, cipher, tenantId, name))[0];
}

function describe({ id, name, format, origin, filter, scope, expiresAt, deliveredSeq }: Subscription): string {
  const parts = [
    `${format} to ${origin}`,
    `after entry ${deliveredSeq}`,
    expiresAt && `until ${expiresAt.toISOString()}`,
    scope.workspaces && `of ${scope.workspaces.join(', ')}`,
    filter && `filter ${canonicalJson(filter)}`,
  ];
  return `subscription ${name} (${id}): ${parts.filter(Boolean).join('; ')}`;
}

const contentOf = ({ endpoint, format, filter, scope, expiresAt }: Terms): string =>
  canonicalJson([endpoint, format, filter, scope, expiresAt?.getTime()]);

/**
 * `draftFor` gets the subscription that is found under the lock, and may refuse it. An equal one changes nothing, unless
 * it is failing or disabled: then it is tried again at once.
 */
export function writeSubscription(
  db: Database,
  change: SubscriptionChange,
  draftFor: (current: Subscription | undefined, head: number) => SubscriptionDraft,
): Promise<{ subscription: Subscription; created: boolean }> {
  const { tenantId, name, ...by } = change;
  return db.transaction(async (tx) => {
    const current = await lock(tx, db.cipher, change);
    const { head } = await readChainEnds(tx, tenantId);
    const draft = draftFor(current, head.seq);
    const deliveredSeq = draft.after ?? current?.deliveredSeq ?? head.seq;
    const isSame = current?.deliveredSeq === deliveredSeq && contentOf(current) === contentOf(draft);
    if (isSame && !current.progress.failure) return { subscription: current, created: false };
    if (!current && (await tx.prisma.subscription.count({ where: { tenantId } })) >= MAX_SUBSCRIPTIONS)
      throw new Problem(
        'Conflict',
        `the tenant is at the limit of ${MAX_SUBSCRIPTIONS} subscriptions: delete unused ones`,
      );

    const id = current?.id ?? randomUUID();
    const progress: Progress = { skipped: 0, missed: 0, ...current?.progress, failure: undefined };
    // A replay may bring what was passed over.
    if (draft.after !== undefined) delete progress.loss;
    await tx.query(
      `INSERT INTO subscriptions (id, tenant_id, name, endpoint, format, filter, scope, expires_at, console_url, delivered_seq, progress)
       VALUES ($id, $tenantId, $name, $endpoint, $format, $filter, $scope, $expiresAt, $consoleUrl, $deliveredSeq, $progress)
       ON CONFLICT (id) DO UPDATE SET version = subscriptions.version + 1, epoch = subscriptions.epoch + 1,
         endpoint = $endpoint, format = $format, filter = $filter, scope = $scope, expires_at = $expiresAt,
         console_url = $consoleUrl, delivered_seq = $deliveredSeq, progress = $progress,
         next_at = CASE WHEN $keepsPace THEN subscriptions.next_at ELSE now() END`,
      {
        ...{ ...draft, id, tenantId, name, deliveredSeq },
        endpoint: db.cipher.seal(Buffer.from(JSON.stringify(draft.endpoint)), contextOf(id)),
        filter: jsonParameter(draft.filter),
        scope: jsonParameter(draft.scope),
        progress: jsonParameter(progress),
        keepsPace: !current?.progress.failure && current?.format === draft.format,
      },
    );
    const subscription = (await read(tx, db.cipher, tenantId, name))[0]!;
    const type = current ? 'subscription.updated' : 'subscription.created';
    if (!isSame || current.progress.failure?.disables)
      await appendHistory(tx, tenantId, [{ type, ...by, message: describe(subscription) }]);
    return { subscription, created: !current };
  });
}

/** `check` gets the subscription that is found under the lock, and refuses or returns it. */
export function deleteSubscription(
  db: Database,
  change: SubscriptionChange,
  check: (current: Subscription | undefined) => Subscription,
): Promise<void> {
  const { tenantId, name, ...by } = change;
  return db.transaction(async (tx) => {
    const { id } = check(await lock(tx, db.cipher, change));
    await tx.prisma.subscription.deleteMany({ where: { id } });
    await appendHistory(tx, tenantId, [
      { type: 'subscription.deleted', ...by, message: `subscription ${name} (${id})` },
    ]);
  });
}
