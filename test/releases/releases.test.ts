import { randomBytes, randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, query } from '../faults/database';
import { eventually, freshSettings, plumbline, program, run, sharedCluster, startReplica } from '../support';
import { RELEASES, type Fixture } from './fixture';

const WORKSPACE = '/v1/tenants/acme/workspaces/prod';

async function restored(release: string) {
  const fixture: Fixture = JSON.parse(readFileSync(join(RELEASES, release, 'fixture.json'), 'utf8'));
  const newKey = `new:${randomBytes(32).toString('base64')}`;
  const settings = await freshSettings({ PLUMBLINE_ENCRYPTION_KEYS: `${newKey},${fixture.encryptionKeys}` });
  const psql = async (...args: string[]) =>
    expect(
      await run(await program('psql'), ['-v', 'ON_ERROR_STOP=1', ...args, settings.PLUMBLINE_DATABASE_URL!]),
    ).toMatchObject({ code: 0 });
  await psql('-f', join(RELEASES, release, 'database.sql'));
  return { fixture, newKey, settings, psql };
}

test.each(readdirSync(RELEASES))('the database of release %s opens whole', async (release) => {
  const { fixture, newKey, settings, psql } = await restored(release);
  const reader = await startReplica(settings, ['--role', 'api']);
  const api = reader.api.withToken(fixture.token);
  for (const [route, reply] of Object.entries(fixture.replies)) {
    expect({ route, reply: await api.ok('GET', route) }).toMatchObject({ route, reply });
  }
  await reader.stop();

  // Every sealed value opens, since none needs the old key afterwards.
  expect(await plumbline('rekey', { env: settings })).toMatchObject({ code: 0 });

  // In a cluster that has none of the children, their baselines alone bring them back.
  await psql('-c', `UPDATE workspaces SET identity = NULL`);
  await psql('-c', 'UPDATE compositions SET reviewed_in = DEFAULT'); // Or the dump would count as a restore.
  const cluster = await sharedCluster();
  const rules = [{ apiGroups: [''], resources: ['configmaps', 'secrets'], verbs: ['*'] }];
  const account = await cluster.account({ namespaces: { default: rules } });
  const replica = await startReplica({ ...settings, PLUMBLINE_ENCRYPTION_KEYS: newKey });
  await replica.api.ok('PUT', WORKSPACE, { kubeconfig: account.kubeconfig() });
  const dataOf = async (object: string) => (await cluster.get(`/api/v1/namespaces/default/${object}`))?.data;
  await eventually(async () => {
    expect([await dataOf('configmaps/paint'), await dataOf('secrets/recipe')]).toEqual([
      { colour: 'green', coats: '2' },
      { pigment: btoa('ochre') },
    ]);
  });
  await replica.stop();
  await cluster.kubectl('delete --ignore-not-found configmap/paint configmap/tin secret/recipe');
});

test('the conditions that 0.1.0 recorded are kept from a token that does not reach all that their composition touched', async () => {
  const { fixture, settings, psql } = await restored('0.1.0');
  await psql('-c', `UPDATE history SET target = 'far' WHERE composition = 'paint' AND name = 'dropped'`);
  await psql('-c', `UPDATE compositions SET targets = '{far}' WHERE name = 'primer'`);
  const reader = await startReplica(settings, ['--role', 'api']);
  const owner = reader.api.withToken(fixture.token);
  const { token } = await owner.ok('POST', '/v1/tenants/acme/tokens', {
    name: 'near',
    role: 'viewer',
    workspaces: ['prod'],
  });
  const seenBy = async (api: typeof owner) => {
    const entries = await api.list('/v1/tenants/acme/history?type=condition.changed');
    return [...new Set(entries.flatMap(({ composition }) => composition ?? []))].sort();
  };
  expect(await seenBy(owner)).toEqual(expect.arrayContaining(['paint', 'primer', 'tin.default.one']));
  expect(await seenBy(owner.withToken(token))).toEqual(['tin.default.one']);
  await reader.stop();
});

test("a token for some namespaces sees those of 0.1.0's compositions that lie in them", async () => {
  const { fixture, settings, psql } = await restored('0.1.0');
  await psql('-c', `UPDATE children SET namespace = '' WHERE name = 'tin'`);
  await psql('-c', `UPDATE history SET namespace = 'far' WHERE composition = 'paint' AND name = 'dropped'`);
  const reader = await startReplica(settings, ['--role', 'api']);
  const owner = reader.api.withToken(fixture.token);
  const seenIn = async (namespace: string) => {
    const made = await owner.ok('POST', '/v1/tenants/acme/tokens', {
      name: namespace,
      role: 'viewer',
      namespaces: [namespace],
    });
    const lists = ['compositions', 'history'].map((list) =>
      owner.withToken(made.token).list(`/v1/tenants/acme/${list}`),
    );
    const [compositions, history] = await Promise.all(lists);
    return {
      compositions: compositions.map(({ name }) => name),
      children: history.flatMap(({ child }) => child?.name ?? []),
    };
  };
  const { compositions, children } = await seenIn('default');
  expect(compositions).toEqual(['paint', 'primer']);
  expect(children).toContain('recipe');
  expect(children.filter((name) => name === 'dropped' || name === 'tin')).toEqual([]);
  expect(await seenIn('far')).toEqual({ compositions: [], children: [] });
  await reader.stop();
});

test('a replica of 0.1.0 that still runs can begin no call, renew or take no lease, and store or trim nothing', async () => {
  const { settings, psql } = await restored('0.1.0');
  const replica = `'${randomUUID()}'`;
  await psql('-c', `INSERT INTO replicas VALUES (${replica}, now() + interval '15 s')`);
  await psql('-c', `UPDATE leases SET replica_id = ${replica}, epoch = 7`);
  const refused = [
    "SELECT k.id FROM tokens k WHERE k.hash = ''",
    'SELECT limits FROM tenants',
    'SELECT tenant_id FROM history_heads',
    "SELECT append_history(gen_random_uuid(), '[]')",
    'INSERT INTO replicas VALUES (gen_random_uuid(), now())',
  ];
  const emptied = [
    `SELECT FROM replicas WHERE id = ${replica}`,
    `SELECT FROM leases WHERE replica_id = ${replica} OR epoch = 7`,
  ];
  for (const statement of refused) await query(settings, statement);
  for (const statement of emptied) expect(await query(settings, statement)).not.toEqual([]);

  expect(await plumbline('migrate', { env: settings })).toMatchObject({ code: 0 });
  for (const statement of refused) await expect(query(settings, statement)).rejects.toThrow(/does not exist|not-null/);
  for (const statement of emptied) expect(await query(settings, statement)).toEqual([]);
});

test('a migration outlasts a deadlock with a replica that still runs', async () => {
  const { settings } = await restored('0.1.0');
  const old = await connect(settings);
  await old.query('BEGIN; UPDATE workspaces SET version = version');
  const migrating = plumbline('migrate', { env: settings });
  const text = `SELECT relation::regclass::text FROM pg_locks
    WHERE mode = 'AccessExclusiveLock' AND granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`;
  const [{ relation }] = await eventually(async () => {
    const held = await query(settings, text);
    expect(held).not.toEqual([]);
    return held;
  });
  // Where Postgres looks for a deadlock between two of the migration's waits, this ends it.
  await old.query(`SET statement_timeout = '3s'`);
  await expect(old.query(`SELECT FROM ${relation}`)).rejects.toThrow(/deadlock|timeout/);
  await old.end();
  expect(await migrating).toMatchObject({ code: 0 });
});
