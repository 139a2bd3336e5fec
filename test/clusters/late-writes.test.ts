// A write that may no longer be sent is not, at any point between its turn and its socket. One that is out is withdrawn.
import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { Connections, createObject, parseKubeconfig } from '@plumbline/kube';
import { AddressGuard } from '@plumbline/network';
import { configMap } from '../composing/objects';
import { onCleanUp, sharedCluster, type TestCluster } from '../support';
import { serveHttps } from './https-server';
import { startProxy } from './proxy';
import { startWebhook } from './webhook';

async function connectionTo(cluster: TestCluster, server: string) {
  const connections = new Connections(new AddressGuard('127.0.0.0/8'), { concurrency: 1, requestsPerSecond: 1000 });
  onCleanUp(() => connections.close());
  const { credential } = parseKubeconfig((await cluster.account()).kubeconfig({ server }));
  const { connection } = connections.borrow({ id: 'one', tenantId: 'acme', version: 1, credential });
  await connection.probe(undefined);
  return connection;
}

/** A connection to a server that resets each write, as a proxy does that has forgotten the socket. */
async function behindForgetfulProxy() {
  const cluster = await sharedCluster();
  const system = await cluster.get('/api/v1/namespaces/kube-system');
  const writes: string[] = [];
  const server = await serveHttps(cluster, (request, response) => {
    if (request.method === 'GET') return void response.end(JSON.stringify(system));
    writes.push(request.method!);
    request.socket.destroy();
  });
  return { connection: await connectionTo(cluster, server), writes };
}

const WRITE = { verb: 'patch', path: '/api/v1/namespaces/default/configmaps/paint', body: '{}' } as const;

test.each([
  [true, ['PATCH', 'PATCH']],
  [false, ['PATCH']],
])('after a stale socket, a write is sent again only if it still may be: %s', async (mayGoOn, sent) => {
  const { connection, writes } = await behindForgetfulProxy();
  const beforeSend = async () => {
    if (writes.length && !mayGoOn) throw new Error('the lease is lost');
  };
  await expect(connection.send(WRITE, beforeSend)).rejects.toMatchObject({ reason: 'Unreachable', mayStillLand: true });
  expect(writes).toEqual(sent);
});

test('a write that is withdrawn just before it has a socket is not sent', async () => {
  const { connection, writes } = await behindForgetfulProxy();
  const withdrawer = new AbortController();
  const sending = connection.send({ ...WRITE, withdrawal: withdrawer.signal }, () => withdrawer.abort());
  await expect(sending).rejects.toMatchObject({ mayHaveLanded: false });
  expect(writes).toEqual([]);
});

/** The server hangs up on only some withdrawals. This TCP relay makes sure of it, by dropping the reply. */
async function startReplyDropper(cluster: TestCluster, withdrawal: AbortSignal): Promise<string> {
  const port = Number(new URL(cluster.address.access.server).port);
  let hangUpOnLatest = () => {};
  withdrawal.addEventListener('abort', () => hangUpOnLatest());
  const relay = createServer({ allowHalfOpen: true }, (client) => {
    const upstream = connect({ host: '127.0.0.1', port, allowHalfOpen: true });
    for (const socket of [client, upstream]) socket.on('error', () => {});
    onCleanUp(() => [client, upstream].forEach((socket) => socket.destroy()));
    client.pipe(upstream).pipe(client);
    const hangUp = () => {
      upstream.unpipe(client);
      client.end();
    };
    client.on('data', () => (hangUpOnLatest = hangUp));
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onCleanUp(() => void relay.close());
  return `https://127.0.0.1:${(relay.address() as AddressInfo).port}`;
}

test.each([
  ['the API server', false, startReplyDropper],
  ['a proxy that carries it on', true, (cluster: TestCluster) => startProxy(cluster, ({ pass }) => pass())],
])('after %s has hung up on a withdrawn write, that may still land: %s', async (_, mayStillLand, start) => {
  const cluster = await sharedCluster();
  const namespace = await cluster.namespace();
  const withdrawer = new AbortController();
  const connection = await connectionTo(cluster, await start(cluster, withdrawer.signal));
  await startWebhook(cluster, namespace, () => new Promise(() => withdrawer.abort()));
  const object = { ...configMap('slow'), metadata: { name: 'slow', namespace } };
  const writing = createObject(connection, object, { withdrawal: withdrawer.signal });
  await expect(writing).rejects.toMatchObject({ reason: 'Expired', mayStillLand });
});
