// What libs/kube relies on an API server to do, some of which is not documented.
import { applyObject, Connections, deleteObject, getObject, listObjects, parseKubeconfig } from '@plumbline/kube';
import { patchObject, type Connection } from '@plumbline/kube';
import { AddressGuard } from '@plumbline/network';
import { refOf } from '@plumbline/model';
import { configMap } from '../composing/objects';
import { onCleanUp, sharedCluster, type Account, type TestCluster } from '../support';

let cluster: TestCluster;
let connection: Connection;

function connect(account: Account, allowedTargets: string): Connection {
  const connections = new Connections(new AddressGuard(allowedTargets), { concurrency: 1, requestsPerSecond: 1000 });
  onCleanUp(() => connections.close());
  const { credential } = parseKubeconfig(account.kubeconfig());
  return connections.borrow({ id: 'one', tenantId: 'acme', version: 1, credential }).connection;
}

beforeAll(async () => {
  cluster = await sharedCluster();
  connection = connect(await cluster.account(), '127.0.0.0/8');
  await connection.probe(undefined);
});

const paint = (namespace: string, colour: string) => configMap('paint', { colour }, { namespace });
const conflict = { reason: 'Conflict' };

test('an apply with resourceVersion "1" creates what is absent, and changes nothing that exists', async () => {
  const namespace = await cluster.namespace();
  const created = await applyObject(connection, paint(namespace, 'green'), undefined);
  await expect(applyObject(connection, paint(namespace, 'red'), undefined)).rejects.toMatchObject(conflict);
  expect(await getObject(connection, refOf(created))).toEqual(created);
});

test('an apply to an object that was deleted does not bring it back', async () => {
  const namespace = await cluster.namespace();
  const created = await applyObject(connection, paint(namespace, 'green'), undefined);
  await deleteObject(connection, created);
  await expect(applyObject(connection, paint(namespace, 'red'), created)).rejects.toMatchObject(conflict);
  expect(await getObject(connection, refOf(created))).toBeUndefined();
});

test('no write meant for one object reaches its successor, even with the right resourceVersion', async () => {
  const namespace = await cluster.namespace();
  const first = await applyObject(connection, paint(namespace, 'green'), undefined);
  await deleteObject(connection, first);
  const second = await applyObject(connection, paint(namespace, 'blue'), undefined);
  const stale = { ...second, metadata: { ...second.metadata, uid: first.metadata.uid } };
  await expect(deleteObject(connection, stale)).rejects.toMatchObject(conflict);
  await expect(patchObject(connection, stale, { data: { colour: 'red' } })).rejects.toMatchObject(conflict);
  await expect(applyObject(connection, paint(namespace, 'red'), stale)).rejects.toMatchObject(conflict);
  expect(await listObjects(connection, { apiVersion: 'v1', kind: 'ConfigMap', namespace }, 9)).toEqual([second]);
});

test('characters that YAML would fold or refuse arrive as they are', async () => {
  const text = 'a\u0085b\u2028c\x7f\ufeff\t😀';
  const { data } = await applyObject(connection, paint(await cluster.namespace(), text), undefined);
  expect(data).toEqual({ colour: text });
});

test('a server that is no longer an allowed target is sent nothing', async () => {
  const account = await cluster.account();
  await expect(connect(account, 'public').probe(undefined)).rejects.toThrow('PLUMBLINE_ALLOWED_TARGETS');
  expect(account.requests()).toEqual([]);
});
