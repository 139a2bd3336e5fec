// npm run release-fixture: stores a little of everything with this version, for later ones to open.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Issuer } from '../access/issuer';
import { auditedCluster, userOf, type AuditLog } from '../audit/feed';
import { configMap } from '../composing/objects';
import { endOfJob, helm, jobNamed } from '../composing/workloads';
import { cleanUp, eventually, program, ROOT, run, startReplica, startWorld, type World } from '../support';
import { RELEASES, type Fixture } from './fixture';

const BLUEPRINT = {
  apiVersion: 'kro.run/v1alpha1',
  kind: 'ResourceGraphDefinition',
  spec: {
    schema: { apiVersion: 'v1', kind: 'Tin', spec: { colour: 'string | default="grey"' } },
    resources: [{ id: 'tin', template: configMap('tin', { colour: '${schema.spec.colour}' }) }],
  },
};

async function fill({ api, cluster, tenant, workspace }: World): Promise<void> {
  const paint = `${workspace}/compositions/paint`;
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'recipe' }, stringData: { pigment: 'ochre' } };
  const edit = async (name: string, state: string): Promise<void> => {
    const path = `/api/v1/namespaces/default/configmaps/${name}?fieldManager=kubectl-edit`;
    await cluster.ok('PATCH', path, { data: { colour: 'red' } }, 'application/merge-patch+json');
    await eventually(async () => assert.equal((await api.list(`${tenant}/drift?state=${state}`)).length, 1));
  };

  await api.ok('PUT', tenant, { limits: { workspaces: 5, children: 100 } });
  await api.compose(paint, { manifests: [configMap('paint'), configMap('dropped')] });
  const overrides = [{ target: { kind: 'ConfigMap' }, patch: { data: { coats: '2' } } }];
  await api.compose(paint, { manifests: [configMap('paint'), secret], overrides, source: 'the second revision' });
  await edit('paint', 'reverted');

  await api.ok('PUT', `${tenant}/blueprints/tin`, BLUEPRINT);
  await api.ok('PUT', `${workspace}/publications/tin`, {});
  const root = { apiVersion: 'kro.run/v1', kind: 'Tin', metadata: { name: 'one' }, spec: {} };
  await eventually(() => cluster.ok('POST', '/apis/kro.run/v1/namespaces/default/tins', root));
  await api.condition(`${workspace}/compositions/tin.default.one`, 'Ready', 'True');

  await api.ok('PUT', `${tenant}/fleets/primer`, { selector: {}, composition: { manifests: [configMap('primer')] } });
  await api.condition(`${workspace}/compositions/primer`, 'Ready', 'True');
  await api.ok('POST', `${workspace}/compositions/primer/pause`, { reason: 'an open record' });
  await edit('primer', 'open');
}

/** A hook that has run, an accepted edit with its user, and who may do what. */
async function fillTrail({ api, cluster, tenant, workspace }: World, log: AuditLog): Promise<void> {
  const brush = `${workspace}/compositions/brush`;
  await api.ok('PUT', brush, {
    mode: 'report',
    manifests: [jobNamed('clean', helm('pre-install')), configMap('brush')],
  });
  const job = '/apis/batch/v1/namespaces/default/jobs/clean/status';
  await eventually(() => cluster.ok('PATCH', job, { status: endOfJob('Complete') }));
  await api.condition(brush, 'Ready', 'True');

  const report = () => api.ok('POST', `${workspace}/audit-events`, { items: log.take() });
  await report();
  await userOf(cluster, 'painter').request('PATCH', '/api/v1/namespaces/default/configmaps/brush', {
    data: { size: '2' },
  });
  const record = await eventually(async () => {
    await report();
    const [named] = await api.list(`${tenant}/drift?user=painter`);
    return named ?? assert.fail('nobody is named');
  });
  await api.ok('POST', `${tenant}/drift/${record.id}/accept`, { reason: 'a wider one' });
  await eventually(async () => assert.equal((await api.ok('GET', `${tenant}/drift/${record.id}`)).state, 'resolved'));

  await api.ok('POST', `${tenant}/tokens`, { name: 'team', role: 'editor', namespaces: ['default'] });
  await api.ok('PUT', `${tenant}/grants/ci`, new Issuer().grant({ namespaces: ['default'] }));
  await api.ok('PUT', `${tenant}/subscriptions/pager`, {
    url: 'http://127.0.0.1:1/pager',
    filter: { type: ['tenant.deleted'] },
  });
}

async function routesOf({ api, tenant, workspace }: World): Promise<string[]> {
  const compositions = (await api.list(`${workspace}/compositions`)).map(
    ({ name }) => `${workspace}/compositions/${name}`,
  );
  return [
    ...['', '/tokens', '/blueprints/tin', '/fleets/primer', '/drift', '/history', '/history/verify'].map(
      (part) => tenant + part,
    ),
    ...['/grants/ci', '/subscriptions/pager', '/fleets/primer/revisions'].map((part) => tenant + part),
    ...['', '/publications/tin'].map((part) => workspace + part),
    ...compositions.flatMap((route) =>
      ['', '/children', '/revisions/1', '/hooks', '/accepted'].map((part) => route + part),
    ),
  ];
}

async function main(): Promise<void> {
  const { cluster, log } = await auditedCluster();
  const world = await startWorld({ cluster });
  const { token } = await world.api.ok('POST', `${world.tenant}/tokens`, { name: 'auditor', role: 'owner' });
  await fillTrail(world, log);
  await fill(world);
  await world.replica.stop();

  // With no composer, nothing changes between the replies and the dump.
  const { api } = await startReplica(world.settings, ['--role', 'api']);
  const fixture: Fixture = { encryptionKeys: world.settings.PLUMBLINE_ENCRYPTION_KEYS!, token, replies: {} };
  for (const route of await routesOf({ ...world, api })) fixture.replies[route] = await api.ok('GET', route);
  const dump = await run(await program('pg_dump'), ['--no-owner', world.settings.PLUMBLINE_DATABASE_URL!]);
  assert.equal(dump.code, 0, dump.stderr);

  const folder = join(RELEASES, JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8')).version);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'database.sql'), dump.stdout.replace(/^(--.*)?\n/gm, ''));
  writeFileSync(join(folder, 'fixture.json'), `${JSON.stringify(fixture)}\n`);
  console.log(`Wrote ${folder}`);
}

void main().finally(cleanUp);
