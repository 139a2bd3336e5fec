// What kcp does in a provider: it gives each export an identity and a slice of endpoints.
/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { API_EXPORTS, API_SCHEMAS, ENDPOINT_SLICES } from '../../installation';
import type { Master } from '../backend';
import type { Workspace } from '../tree';
import { exportKey, type Export, type Records } from './records';

export function identityHash(key: string): string {
  return createHash('sha256').update(key).digest('hex');
}

export function conditions(...types: string[]): object[] {
  return types.map((type) => ({
    type,
    status: 'True',
    lastTransitionTime: `${new Date().toISOString().slice(0, 19)}Z`,
  }));
}

async function identify({ key, provider, object }: Export, master: Master): Promise<void> {
  const { name } = object.metadata;
  if (!object.spec?.identity) {
    await master.request('PATCH', `${API_EXPORTS}/${name}`, {
      metadata: { annotations: { 'kcp.io/path': provider.path } },
      spec: { identity: { secretRef: { name, namespace: 'kcp-system' } } },
    });
  }
  if (!object.status?.identityHash) {
    const status = { identityHash: identityHash(key), conditions: conditions('IdentityValid') };
    await master.request('PATCH', `${API_EXPORTS}/${name}/status`, { status });
  }
}

export async function readExports(provider: Workspace, master: Master, records: Records): Promise<void> {
  const { items: objects } = await master.ok('GET', API_EXPORTS);
  const stored = objects.length > 0 ? (await master.ok('GET', API_SCHEMAS)).items : [];
  const keys = new Set<string>();
  for (const object of objects) {
    const key = exportKey(provider.id, object.metadata.name);
    const schemas = (object.spec?.resources ?? []).flatMap(
      ({ schema }: any) => stored.find(({ metadata }: any) => metadata.name === schema) ?? [],
    );
    const exported = { key, provider, object, schemas };
    keys.add(key);
    records.exports.set(key, exported);
    await identify(exported, master);
  }
  for (const [key, exported] of records.exports) {
    if (exported.provider === provider && !keys.has(key)) records.exports.delete(key);
  }
}

/** `addresses` are those of the shards to list. The garbage collector removes the slice of an export that has gone. */
export async function writeSlice({ provider, object }: Export, addresses: string[], master: Master): Promise<void> {
  const { name, uid } = object.metadata;
  const path = `${ENDPOINT_SLICES}/${name}`;
  let slice = (await master.request<any>('GET', path)).body;
  if (slice.metadata.ownerReferences?.[0].uid !== uid) {
    await master.request('DELETE', path);
    slice = await master.ok('POST', ENDPOINT_SLICES, {
      apiVersion: 'apis.kcp.io/v1alpha1',
      kind: 'APIExportEndpointSlice',
      metadata: { name, ownerReferences: [{ apiVersion: object.apiVersion, kind: object.kind, name, uid }] },
      spec: { export: { name, path: provider.path } },
    });
  }
  const endpoints = addresses.map((address) => ({ url: `${address}/services/apiexport/${provider.id}/${name}` }));
  if (slice.status && isDeepStrictEqual(slice.status.endpoints ?? [], endpoints)) return;
  await master.request('PATCH', `${path}/status`, {
    status: {
      conditions: slice.status?.conditions ?? conditions('APIExportValid', 'PartitionValid'),
      endpoints: endpoints.length > 0 ? endpoints : null,
    },
  });
}
