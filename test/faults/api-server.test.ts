import { writeWorkspaceStatus } from '@plumbline/store';
import { openDatabase } from '../api/fixtures';
import { eventually, ownCluster, startKubeRelay, startRelay, startWorld } from '../support';
import type { KubeRelay, RelayedRequest, Trap, World } from '../support';
import { lapseLeases, query } from './database';
import { Sample, type Setting } from './sample';

const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

let world: World;
let cluster: Awaited<ReturnType<typeof ownCluster>>;
let workspaces = 0;

async function workspaceAt(server: string, account = world.account): Promise<Setting> {
  const workspace = await world.api.register('acme', `w${++workspaces}`, account.kubeconfig({ server }));
  return { api: world.api, cluster, workspace };
}

async function relayed(): Promise<{ relay: KubeRelay; setting: Setting }> {
  const relay = await startKubeRelay(cluster);
  return { relay, setting: await workspaceAt(relay.url) };
}

/** Has the composer read a composition from Postgres again, as it does after any failed pass. */
async function reload(relay: KubeRelay): Promise<void> {
  const before = relay.requests.length;
  await lapseLeases(world.settings);
  await eventually(() => expect(relay.requests.slice(before).map(({ verb }) => verb)).toContain('watch'));
}

function appliedSince({ caught }: Trap, { requests }: KubeRelay, sample: Sample): string[] {
  const applies = requests.filter(sample.request('apply', 'a')).filter(({ at }) => at > caught[0]!.at);
  return applies.map(({ body }) => JSON.parse(body).data.value);
}

const gapsOf = (sample: Sample) => sample.history(/^coverage/);
const isWatch = ({ verb }: RelayedRequest) => verb === 'watch';

beforeAll(async () => {
  cluster = await ownCluster();
  world = await startWorld({ cluster });
});

describe('a workspace that fails', () => {
  test.concurrent("an outage that a former composer stores after its successor's start does not stay", async () => {
    const { workspace } = await workspaceAt(cluster.address.access.server);
    const reachable = await world.api.condition(workspace, 'Reachable', 'True');
    const late = { conditions: [{ ...reachable, status: 'False', reason: 'Unreachable' }] };
    const name = workspace.split('/').at(-1);
    await query(world.settings, 'UPDATE workspaces SET status = $1 WHERE name = $2', [late, name]);
    await world.api.condition(workspace, 'Reachable', 'True');
    const entries = await world.api.list(`${world.tenant}/history?workspace=${name}&type=condition.changed`);
    expect(entries.map(({ condition }) => condition.status)).toEqual(['True', 'True']);
  });

  test.concurrent('a write of its status that is repeated, as after a lost reply, is recorded once', async () => {
    const { workspace } = await workspaceAt(cluster.address.access.server);
    await world.api.condition(workspace, 'Reachable', 'True');
    const name = workspace.split('/').at(-1)!;
    const text = 'SELECT id, epoch, status FROM workspaces JOIN leases ON workspace_id = id WHERE name = $1';
    const [{ id, epoch, status }] = await query(world.settings, text, [name]);
    const change = { from: status, to: { conditions: [{ ...status.conditions[0], message: 'another' }] } };
    const entry = { type: 'condition.changed', workspace: name, message: 'repeated' } as const;
    const db = openDatabase(world.settings);
    const write = () => writeWorkspaceStatus(db, { workspaceId: id, epoch }, change, [entry]);
    expect([await write(), await write()]).toEqual([true, false]);
    const entries = await world.api.list(`${world.tenant}/history?workspace=${name}`);
    expect(entries.filter(({ message }) => message === 'repeated')).toHaveLength(1);
  });

  test.concurrent('cut off, it is unknown, holds up no other, backs off and logs once', async () => {
    const relay = await startRelay(cluster.address.access.server);
    const setting = await workspaceAt(relay.url);
    const [edited, deleted] = [await Sample.create(setting, { a: '1' }), await Sample.create(setting, { a: '1' })];
    relay.cut();
    await Promise.all([edited.edit('a'), deleted.remove()]);
    await world.api.condition(setting.workspace, 'Reachable', 'False/Unreachable');
    await edited.condition('ComponentDrift', 'Unknown/NotChecked');

    const [connections, began] = [relay.connections, performance.now()];
    const neighbour = await Sample.create(world, { a: '1' });
    await neighbour.edit('a');
    await neighbour.revertsOnce('a');
    await eventually(() => expect(relay.connections).toBeGreaterThanOrEqual(connections + 3));
    expect(performance.now() - began).toBeGreaterThan(2000);
    await deleted.condition('Applied', 'False/Deleting');
    const name = setting.workspace.split('/').at(-1);
    const complaints = world.replica.log().filter((line) => line.workspace === name && line.level !== 'info');
    expect(complaints).toHaveLength(1);

    relay.mend();
    await Promise.all([edited.revertsOnce('a'), deleted.isGone()]);
    expect(await deleted.live()).toEqual({});
    expect(await gapsOf(edited)).toEqual(['coverage.lost', 'coverage.restored']);
  });

  test.concurrent('silent, it is found out, holds up no other, and catches up', async () => {
    const relay = await startRelay(cluster.address.access.server);
    const sample = await Sample.create(await workspaceAt(relay.url), { a: '1', b: '1' });
    // These leave many idle connections behind.
    await sample.compose(Object.fromEntries([...'abcdefghijklmnop'].map((name) => [name, '1'])));
    await sample.compose({ a: '1', b: '1' });
    relay.hang();
    await Promise.all([sample.edit('a'), sample.submit({ a: '1', b: '2' })]);
    await Sample.create(world, { a: '1' });
    await sample.condition('ComponentDrift', 'Unknown/NotChecked');
    relay.strand();
    await sample.settles({ a: '1', b: '2' });
    await sample.revertsOnce('a');
  });

  test.concurrent('a write that is answered 429 waits for Retry-After', async () => {
    const { relay, setting } = await relayed();
    const sample = await Sample.create(setting, { a: '1' });
    const trap = relay.trap(sample.request('apply', 'a'), { status: 429, retryAfter: 2 }, 2);
    await sample.submit({ a: '2' });
    await sample.condition('Applied', 'False/Throttled');
    await sample.settles({ a: '2' });
    expect(trap.caught[1]!.at - trap.caught[0]!.at).toBeGreaterThanOrEqual(1990);
    expect(await sample.history()).toEqual(['child.created a', 'child.updated a']);
  });

  test.concurrent('a watch that is answered 429 from its start, and for long, is a gap', async () => {
    const { relay, setting } = await relayed();
    const sample = await Sample.create(setting, { a: '1' });
    const trap = relay.trap(isWatch, { status: 429 }, Infinity);
    const { kubeconfig } = await cluster.account();
    await world.api.ok('PUT', setting.workspace, { kubeconfig: kubeconfig({ server: relay.url }) });
    await sample.condition('ComponentDrift', 'Unknown/NotChecked');
    await sample.edit('a');
    await trap.release();
    await sample.revertsOnce('a');
  });

  test.concurrent('after a 410 it lists again, finds the edit that the watch missed, and has no gap', async () => {
    const { relay, setting } = await relayed();
    const sample = await Sample.create(setting, { a: '1' });
    relay.delayWatches();
    await sample.edit('a');
    relay.expireWatches();
    await sample.revertsOnce('a');
    expect(await gapsOf(sample)).toEqual([]);
  });

  test.concurrent('writes whose replies are lost are recorded once', async () => {
    const { relay, setting } = await relayed();
    const sample = await Sample.create(setting);
    const steps = [
      ['apply', () => sample.compose({ a: '1' })],
      ['apply', () => sample.compose({ a: '2', b: '1' })],
      ['patch', () => sample.edit('a').then(() => sample.revertsOnce('a'))],
      ['delete', () => sample.compose({ b: '1' })],
    ] as const;
    for (const [verb, step] of steps) {
      const trap = relay.trap(sample.request(verb, 'a'), 'drop reply');
      await step();
      expect(trap.caught).toHaveLength(1);
    }
    expect((await sample.history()).filter((entry) => entry.endsWith(' a'))).toEqual(
      ['child.created', 'child.updated', 'drift.detected', 'drift.reverted', 'child.pruned'].map((type) => `${type} a`),
    );
  });

  test.concurrent('a credential that is revoked and restored', async () => {
    const account = await cluster.account();
    const setting = await workspaceAt(account.access.server, account);
    const sample = await Sample.create(setting, { a: '1', b: '1' });
    const bindings = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings';
    const { roleRef, subjects } = await cluster.get(`${bindings}/${account.name}`);
    await cluster.ok('DELETE', `${bindings}/${account.name}`);
    await sample.submit({ a: '1' });
    await sample.condition('Applied', 'False/Forbidden');
    await sample.edit('a');
    await sample.condition('ComponentDrift', 'True/RevertBlocked');

    await cluster.ok('POST', bindings, { metadata: { name: account.name }, roleRef, subjects });
    await sample.settles({ a: '1' });
    expect(await sample.drift()).toEqual(['a reverted kubectl-edit,kubectl-edit']);
  });

  test.concurrent('a token that is refused, and then replaced', async () => {
    const setting = await workspaceAt(world.account.access.server);
    const sample = await Sample.create(setting, { a: '1' });
    await world.api.ok('PUT', setting.workspace, { kubeconfig: world.account.kubeconfig({ token: 'revoked' }) });
    await world.api.condition(setting.workspace, 'Reachable', 'False/Unauthorized');
    await sample.condition('ComponentDrift', 'Unknown/NotChecked');
    await sample.edit('a');
    await world.api.ok('PUT', setting.workspace, { kubeconfig: world.account.kubeconfig() });
    await sample.revertsOnce('a');
  });

  test.concurrent('one whose composer cannot start is logged once, and starts when it is mended', async () => {
    const setting = await workspaceAt(world.account.access.server);
    const sample = await Sample.create(setting, { a: '1' });
    const change = (to: string) =>
      query(world.settings, `UPDATE workspaces SET version = version + 1, credential = ${to} WHERE name = $1`, [
        setting.workspace.split('/').at(-1),
      ]);
    for (let tries = 0; tries < 2; tries += 1) {
      await change(`credential || 'x'::bytea`);
      await Sample.create(await workspaceAt(world.account.access.server), { a: '1' });
    }
    await sample.edit('a');
    await change('substring(credential FOR length(credential) - 2)');
    await sample.revertsOnce('a');
    expect(world.replica.log().filter(({ msg }) => msg === 'a composer could not start')).toHaveLength(1);
  });

  test.concurrent('a write that was answered with an error is not waited for', async () => {
    const { relay, setting } = await relayed();
    const sample = await Sample.create(setting);
    relay.trap(sample.request('apply', 'a'), { status: 500, retryAfter: 60 });
    await sample.submit({ a: '1' });
    await sample.condition('Applied', 'False/ServerError');
    const awaited = `SELECT FROM children WHERE namespace = $1 AND intent_until > now()`;
    expect(await query(world.settings, awaited, [sample.name])).toEqual([]);
    await sample.remove();
    await sample.isGone();
  });

  test.concurrent('a kind that is no longer served is unknown, and is not taken for pruned', async () => {
    const { api } = world;
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = (served: boolean) => [{ name: 'v1', served, storage: true, schema }];
    const names = { kind: 'Widget', plural: 'widgets' };
    const spec = { group: 'faults.test', scope: 'Cluster', names, versions: versions(true) };
    await cluster.ok('POST', CRDS, { metadata: { name: 'widgets.faults.test' }, spec });
    const serve = (served: boolean) =>
      cluster.ok('PATCH', `${CRDS}/widgets.faults.test`, { spec: { versions: versions(served) } });
    const widgets = '/apis/faults.test/v1/widgets';
    await eventually(() => cluster.ok('GET', widgets));
    const route = `${world.workspace}/compositions/widgets`;
    const widget = (name: string) => ({ apiVersion: 'faults.test/v1', kind: 'Widget', metadata: { name } });
    await api.compose(route, { manifests: [widget('a'), widget('b')] });
    await api.condition(route, 'ComponentDrift', 'False');

    await serve(false);
    await api.condition(route, 'ComponentDrift', 'Unknown/NotChecked');
    await api.ok('DELETE', route);
    await eventually(async () =>
      expect((await api.condition(route, 'Applied', 'False/Deleting')).message).toMatch(/does not serve Widget/),
    );
    await serve(true);
    await eventually(async () => expect((await api.send('GET', route)).status).toBe(404));
    expect((await cluster.ok('GET', widgets)).items).toEqual([]);
  });
});

describe('faults that reach every workspace, one at a time', () => {
  test('a failed update that is read from Postgres again is not rolled back, and keeps its retry', async () => {
    const { relay, setting } = await relayed();
    const sample = await Sample.create(setting, { a: '1' });
    const trap = relay.trap(sample.request('apply', 'a'), { status: 503, retryAfter: 6 });
    await sample.submit({ a: '2' });
    await sample.condition('Applied', 'False/ServerError');
    await reload(relay);
    await sample.settles({ a: '2' });
    expect(appliedSince(trap, relay, sample)).toEqual(['2']);
  });

  test("a blueprint's unfinished update is not rolled back while it waits for its render", async () => {
    const { relay, setting } = await relayed();
    const sample = await Sample.create(setting);
    const data = { value: '${schema.spec.value}' };
    await world.api.ok('PUT', `${world.tenant}/blueprints/one-map`, {
      apiVersion: 'kro.run/v1alpha1',
      kind: 'ResourceGraphDefinition',
      metadata: { name: 'one-map' },
      spec: {
        schema: { apiVersion: 'v1alpha1', kind: 'OneMap', spec: { value: 'string' } },
        resources: [{ id: 'a', template: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data } }],
      },
    });
    const specOf = (value: string) => ({ blueprint: { name: 'one-map' }, values: { value }, namespace: sample.name });
    await world.api.compose(sample.route, specOf('1'));
    const trap = relay.trap(sample.request('apply', 'a'), 'hold reply');
    await world.api.ok('PUT', sample.route, specOf('2'));
    await eventually(() => expect(trap.caught).toHaveLength(1));
    await reload(relay);
    await sample.settles({ a: '2' });
    expect(new Set(appliedSince(trap, relay, sample))).toEqual(new Set(['2']));
    expect(await sample.history()).toEqual(['child.created a', 'child.updated a']);
  });

  test('an edit of a child whose create was never answered is recorded and reverted', async () => {
    const { relay, setting } = await relayed();
    const sample = await Sample.create(setting, { b: '1' });
    const trap = relay.trap(sample.request('apply', 'a'), 'hold reply');
    await sample.submit({ a: '1', b: '1' });
    await eventually(async () => expect(await sample.live()).toEqual({ a: '1', b: '1' }));
    await sample.edit('a');
    await reload(relay);
    await trap.release();
    await sample.revertsOnce('a');
    expect(await sample.history(/^child/)).toEqual(['child.created b', 'child.created a']);
  });

  test('an edit of a child whose adoption was never answered is recorded and reverted, and nothing older', async () => {
    const { relay, setting } = await relayed();
    const sample = await Sample.create(setting, { b: '1' });
    const existing = { metadata: { name: 'a', labels: { team: 'blue' } }, data: { value: '0' } };
    await cluster.ok('POST', `/api/v1/namespaces/${sample.name}/configmaps?fieldManager=operator`, existing);
    const trap = relay.trap(sample.request('apply', 'a'), 'hold reply');
    await sample.submit({ a: '1', b: '1' }, { adopt: true });
    await eventually(async () => expect(await sample.live()).toEqual({ a: '1', b: '1' }));
    await sample.edit('a');
    await reload(relay);
    await trap.release();
    await sample.revertsOnce('a');
    expect((await sample.child('a')).metadata.labels.team).toBe('blue');
    expect(await sample.history(/^child/)).toEqual(['child.created b', 'child.adopted a']);
  });

  test('an API server that restarts loses no edit and invents none', async () => {
    const sample = await Sample.create(await workspaceAt(world.account.access.server), { a: '1', b: '1' });
    await cluster.servers.apiServer.stop();
    await sample.submit({ a: '1', b: '2' });
    await sample.condition('Applied', 'False/Unreachable');
    await cluster.servers.apiServer.start();
    await sample.edit('a');
    await sample.settles({ a: '1', b: '2' });
    await sample.revertsOnce('a');
  });
});
