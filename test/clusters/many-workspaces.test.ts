// What keeps thousands of workspaces on one API server cheap: watches share connections, and a probe is one request.
import { Connections, parseKubeconfig, Watch } from '@plumbline/kube';
import { AddressGuard } from '@plumbline/network';
import { eventually, onCleanUp, sharedCluster, startRelay } from '../support';

/** So many workspaces watch the ConfigMaps of one namespace, through a relay. */
async function watching(count: number) {
  const cluster = await sharedCluster();
  const [namespace, account] = await Promise.all([cluster.namespace(), cluster.account()]);
  const relay = await startRelay(account.access.server);
  const connections = new Connections(new AddressGuard('127.0.0.0/8'), { concurrency: 1, requestsPerSecond: 1000 });
  onCleanUp(() => connections.close());
  const { credential } = parseKubeconfig(account.kubeconfig({ server: relay.url }));
  const news: string[] = [];
  const note = (what: string) => () => void news.push(what);
  const watches: Watch[] = [];
  for (let index = 0; index < count; index++) {
    const { connection } = connections.borrow({ id: `${index}`, tenantId: 'acme', version: 1, credential });
    await connection.probe(undefined);
    await new Promise((synced) => {
      const handlers = { listing: note('list'), changed: note('change'), failed: note('failure'), synced };
      const selection = { apiVersion: 'v1', kind: 'ConfigMap', namespace };
      watches.push(new Watch(connection, selection, { ...handlers, listed() {}, left() {} }));
    });
  }
  onCleanUp(() => watches.forEach((watch) => watch.stop()));
  news.length = 0;
  const create = () => cluster.ok('POST', `/api/v1/namespaces/${namespace}/configmaps`, { metadata: { name: 'a' } });
  const bystander = connections.borrow({ id: 'other', tenantId: 'acme', version: 1, credential }).connection;
  return { relay, news, watches, create, bystander };
}

test.concurrent('250 watches take three connections, and go on when others beside them stop', async () => {
  const { relay, news, watches, create } = await watching(250);
  // One more serves the probes and the lists.
  expect(relay.connections).toBe(4);
  for (const watch of watches.filter((_, index) => index % 5 === 0)) watch.stop();
  await create();
  await eventually(() => expect(news).toEqual(Array(200).fill('change')));
});

test.concurrent('a connection that dies in silence is replaced, and its watches resume with no list', async () => {
  const { relay, news, create, bystander } = await watching(3);
  relay.hang();
  relay.strand();
  await create();
  // Its timeout puts the session in doubt, which must not end the pings.
  await expect(bystander.probe(undefined)).rejects.toThrow('no answer');
  // A watch's own time limit is over 48 s.
  await eventually(() => expect(news).toEqual(['change', 'change', 'change']), 40_000);
});

test('a workspace that is pinned without an id is probed by one request', async () => {
  const cluster = await sharedCluster();
  const rules = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['*'] }];
  const account = await cluster.account({ namespaces: { [await cluster.namespace()]: rules } });
  const connections = new Connections(new AddressGuard('127.0.0.0/8'), { concurrency: 1, requestsPerSecond: 1000 });
  onCleanUp(() => connections.close());
  const { credential } = parseKubeconfig(account.kubeconfig());
  const { connection } = connections.borrow({ id: 'one', tenantId: 'acme', version: 1, credential });
  const pinned = await connection.probe(undefined);
  expect(await connection.probe(pinned)).toEqual({ id: undefined, server: account.access.server });
  await eventually(() =>
    expect(account.requests().map(({ uri }) => uri)).toEqual(['/api/v1/namespaces/kube-system', '/api', '/api']),
  );
});
