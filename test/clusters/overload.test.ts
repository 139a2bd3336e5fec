// A busy API server must be left to recover, however many workspaces it serves.
import { Connections, parseKubeconfig, Watch, type Connection } from '@plumbline/kube';
import { AddressGuard } from '@plumbline/network';
import { eventually, onCleanUp, sharedCluster, startKubeRelay, type RelayedRequest } from '../support';

async function stage() {
  const cluster = await sharedCluster();
  const [relay, account] = await Promise.all([startKubeRelay(cluster), cluster.account()]);
  const { credential } = parseKubeconfig(account.kubeconfig({ server: relay.url }));
  const connections = new Connections(new AddressGuard('127.0.0.0/8'), { concurrency: 8, requestsPerSecond: 1000 });
  onCleanUp(() => connections.close());
  let workspaces = 0;
  const connect = async (tenantId: string) => {
    const { connection } = connections.borrow({ id: `${++workspaces}`, tenantId, version: 1, credential });
    await connection.probe(undefined);
    return connection;
  };
  const namespace = await cluster.namespace('overload');
  return { cluster, relay, connect, namespace, maps: `/api/v1/namespaces/${namespace}/configmaps` };
}

/** What the watch has reported so far. */
function follow(connection: Connection, kind: string, namespace: string) {
  const news: string[] = [];
  const ignore = () => {};
  const watch = new Watch(
    connection,
    { apiVersion: 'v1', kind, namespace },
    {
      listing: ignore,
      listed: ignore,
      left: ignore,
      synced: () => news.push('synced'),
      changed: ({ metadata }) => news.push(metadata.name),
      failed: ({ reason }) => news.push(reason),
    },
  );
  onCleanUp(() => watch.stop());
  return { news, watch };
}

test("a tenant's workspaces take turns to list a kind, and hold up no other kind or tenant", async () => {
  const { relay, connect, namespace, maps } = await stage();
  const crowd = await Promise.all(Array.from({ length: 20 }, () => connect('acme')));
  const neighbour = await connect('globex');
  for (const connection of crowd) await connection.discovery.require('v1', 'ConfigMap');
  const isList = ({ verb, path }: RelayedRequest) => verb === 'get' && path === maps;
  const trap = relay.trap(isList, 'hold request', 8);
  const waiting = crowd.map((connection) => follow(connection, 'ConfigMap', namespace));
  await eventually(() => expect(trap.caught).toHaveLength(8));

  const others = [follow(neighbour, 'ConfigMap', namespace), follow(crowd[0]!, 'Secret', namespace)];
  await eventually(() => expect(others.map(({ news }) => news)).toEqual([['synced'], ['synced']]));
  expect(relay.requests.filter(isList)).toHaveLength(8 + 1);

  waiting.splice(10, 1)[0]!.watch.stop();
  await trap.release();
  await eventually(() => expect(waiting.map(({ news }) => news.join())).toEqual(Array(19).fill('synced')));
  expect(relay.requests.filter(isList)).toHaveLength(19 + 1);
});

test('a probe that is answered 429 stops new requests, and keeps the open watches', async () => {
  const { cluster, relay, connect, namespace, maps } = await stage();
  const connection = await connect('acme');
  const { news } = follow(connection, 'ConfigMap', namespace);
  await eventually(() => expect(news).toEqual(['synced']));

  relay.trap(({ path }) => path.endsWith('/kube-system'), { status: 429 });
  await expect(connection.probe(undefined)).rejects.toMatchObject({ reason: 'Throttled' });
  await expect(connection.send({ verb: 'list', path: maps })).rejects.toMatchObject({ reason: 'Unreachable' });
  await cluster.ok('POST', maps, { metadata: { name: 'later' } });
  await eventually(() => expect(news).not.toEqual(['synced']));
  expect(news).toEqual(['synced', 'later']);
});
