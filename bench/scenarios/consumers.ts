// One export on the real kcp. Each consumer has a root with two children on a plain cluster, and a Secret beside it.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { eventually, type TestCluster } from '../../test/support';
import { API_BINDINGS, IS_REAL_KCP, startKcp } from '../../test/support/kcp';
import { median, millisecondsOf, range } from '../rig/sampling';
import { startService, type Reading } from '../rig/service';
import { startStage, TENANT } from '../rig/stage';
import { count, KiB, MiB, type Figure, type Run } from '../scenario';

const CALLERS = 8;
const PATIENCE_MS = 900_000;
const POLL_MS = 500;
const SITES = '/apis/kro.run/v1/namespaces/default/sites';
const SECRET = '/api/v1/namespaces/default/secrets/blog';
const MERGE = 'application/merge-patch+json';

const HAS_TITLE = '${schema.spec.title != ""}';
const NAME = '${schema.metadata.name}';
const mapOf = (name: string, text: string): object => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  data: { text },
});
const DETAILS = {
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: NAME, annotations: { 'plumbline.dev/to-consumer': 'true' } },
  stringData: { text: '${page.data.text}' },
};
const SITE = {
  apiVersion: 'kro.run/v1alpha1',
  kind: 'ResourceGraphDefinition',
  metadata: { name: 'site' },
  spec: {
    schema: { apiVersion: 'v1', kind: 'Site', spec: { title: 'string' } },
    resources: [
      { id: 'page', includeWhen: [HAS_TITLE], template: mapOf(NAME, '${schema.spec.title}') },
      { id: 'about', includeWhen: [HAS_TITLE], template: mapOf(`${NAME}-about`, 'about') },
      { id: 'details', template: DETAILS },
    ],
  },
};

interface Item {
  metadata: { name: string; namespace: string };
  data?: { text?: string };
  status?: { state?: string };
}

const isActive = ({ status }: Item): boolean => status?.state === 'ACTIVE';

const createRoot = (consumer: TestCluster, name: string, title = 'one'): Promise<unknown> =>
  eventually(() =>
    consumer.ok('POST', SITES, { apiVersion: 'kro.run/v1', kind: 'Site', metadata: { name }, spec: { title } }),
  );

async function untilAll(
  cluster: TestCluster,
  path: string,
  wanted: number,
  isDone: (item: Item) => boolean,
): Promise<void> {
  for (const deadline = performance.now() + PATIENCE_MS; ; await sleep(POLL_MS)) {
    const done = ((await cluster.ok('GET', path)).items as Item[]).filter(isDone).length;
    if (done >= wanted) return;
    assert.ok(performance.now() < deadline, `only ${done} of ${wanted} at ${path} are done`);
  }
}

function untilReady(consumer: TestCluster, name: string): Promise<void> {
  return eventually(
    async () => assert.equal((await consumer.get(`${SITES}/${name}`)).status?.state, 'ACTIVE'),
    PATIENCE_MS,
  );
}

/** The median time from a root's create until it is ready, over roots that come one after another. */
async function timeToReady(consumer: TestCluster, prefix: string, samples: number): Promise<number> {
  const times: number[] = [];
  for (const name of range(samples).map((index) => `${prefix}-${index}`))
    times.push(await millisecondsOf(() => createRoot(consumer, name).then(() => untilReady(consumer, name))));
  return median(times);
}

export async function* consumers(run: Run): AsyncIterable<Figure> {
  if (!IS_REAL_KCP) return run.progress('skipped, since PLUMBLINE_TEST_KCP names no kcp');
  const { consumers: size, flood, idleMs } = run.scale;
  const [stage, kcp] = await Promise.all([startStage(run), startKcp()]);
  const { cluster: backing } = stage;
  const each = <T>(items: T[], work: (item: T) => Promise<unknown>): Promise<unknown> =>
    pLimit(CALLERS).map(items, work);
  const settled = async (): Promise<Reading> => {
    await sleep(idleMs);
    return stage.service.read();
  };

  run.progress(`making ${count(size)} workspaces`);
  const paths = range(size).map((index) => `root:c${index}`);
  await each(['root:provider', ...paths], (path) => kcp.createWorkspace(path));
  await kcp.grant('root:provider');
  const clients = paths.map((path) => kcp.in(path));
  await stage.register('backing');
  const publication = `${await stage.register('provider', kcp.kubeconfig('limited', 'root:provider'))}/publications/site`;
  const { api } = stage.service;
  await api.ok('PUT', `${TENANT}/blueprints/site`, SITE);
  await api.ok('PUT', publication, { export: true, targets: ['backing'], defaultTarget: 'backing' });
  await api.condition(publication, 'Ready', 'True');
  const binding = await api.ok('GET', `${publication}/binding`);
  const empty = await settled();

  /** Binds, and gives each a root that has no children. */
  const join = async (joining: string[]): Promise<Reading> => {
    await each(joining, async (path) => {
      await eventually(() => kcp.in(path).ok('POST', API_BINDINGS, binding));
      await createRoot(kcp.in(path), 'bare', '');
    });
    await each(joining, (path) => untilReady(kcp.in(path), 'bare'));
    return settled();
  };
  run.progress('binding');
  // The first half warms the code up, so that the second shows what a further consumer costs.
  const [half, whole] = [await join(paths.slice(0, size / 2)), await join(paths.slice(size / 2))];
  const heapKiB = (whole.heap - half.heap) / (size / 2) / KiB;
  yield { name: 'heap for each consumer with a root, beyond its children', value: heapKiB, unit: 'KiB', bound: 20 };
  await each(clients, (client) => client.ok('DELETE', `${SITES}/bare`));
  await eventually(async () => assert.equal((await api.ok('GET', publication)).status.roots, 0));
  const [endpoint] = await kcp.untilEndpoints('root:provider', binding.metadata.name);
  const all = kcp.through(endpoint!);
  await stage.service.read();

  run.progress('creating the roots');
  const readyMs = await millisecondsOf(async () => {
    await each(clients, (client) => createRoot(client, 'blog'));
    await untilAll(all, '/apis/kro.run/v1/sites', size, isActive);
  });
  const served = await settled();
  yield { name: `the roots of ${count(size)} consumers are ready`, value: readyMs / 1000, unit: 's' };
  yield { name: "the service's CPU for that", value: served.cpuMs / 1000, unit: 's' };
  yield { name: 'resident memory above the empty export', value: (served.rss - empty.rss) / MiB, unit: 'MiB' };
  yield {
    name: 'idle sockets',
    value: served.sockets,
    unit: '',
    against: { name: 'with no consumer', value: empty.sockets },
    bound: 2,
  };

  run.progress('restarting');
  const pages = '/api/v1/configmaps?fieldSelector=metadata.name%3Dblog';
  await stage.service.stop();
  await each((await backing.ok('GET', pages)).items as Item[], ({ metadata }) =>
    backing.ok(
      'PATCH',
      `/api/v1/namespaces/${metadata.namespace}/configmaps/blog`,
      { data: { text: 'edited' } },
      MERGE,
    ),
  );
  await each(clients, (client) => client.ok('PATCH', SECRET, { data: { text: btoa('edited') } }, MERGE));
  const began = performance.now();
  stage.service = await startService(run, stage.settings);
  await untilAll(backing, pages, size, ({ data }) => data?.text === 'one');
  yield {
    name: 'a restart, until an edit on the cluster is reverted for each',
    value: (performance.now() - began) / 1000,
    unit: 's',
  };
  await untilAll(all, '/api/v1/secrets', size, ({ data }) => data?.text === btoa('one'));
  yield { name: 'the same, until one in each consumer is too', value: (performance.now() - began) / 1000, unit: 's' };

  await settled();
  run.progress(`a flood of ${count(flood)} roots`);
  const [flooder, other] = clients as [TestCluster, TestCluster];
  const quietMs = await timeToReady(other, 'quiet', 9);
  await each(range(flood), (index) => createRoot(flooder, `flood-${index}`));
  const besideMs = await timeToReady(other, 'beside', 9);
  const { items } = (await flooder.ok('GET', SITES)) as { items: Item[] };
  yield {
    name: "a root is ready, behind another consumer's flood",
    value: besideMs,
    unit: 'ms',
    against: { name: 'without it', value: quietMs },
    bound: 10,
    aim: 2,
  };
  yield {
    name: 'roots of the flood that were not ready by then',
    value: items.filter((item) => !isActive(item)).length,
    unit: '',
  };
}
