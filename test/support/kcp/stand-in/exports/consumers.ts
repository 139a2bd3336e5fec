// What kcp does in a consumer: it serves the kinds of each binding, and deletes their objects before a binding goes.
// Each function takes one step, and returns whether more are to come.
/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import { isDeepStrictEqual } from 'node:util';
import { API_BINDINGS } from '../../installation';
import { CRDS, type Backend, type Master } from '../backend';
import { BOUND_SCHEMA, deleteObjectsOf, isBound } from '../kinds';
import type { Tree, Workspace } from '../tree';
import { markClaimed } from './claims';
import { conditions, identityHash } from './providers';
import { EXPORT_LABEL, exportKey, type Binding, type Export, type Records } from './records';

const FINALIZER = 'apis.kcp.io/apibinding-finalizer';

const kindName = ({ spec }: any): string => `${spec.names.plural}.${spec.group}`;
const storageVersion = ({ spec }: any): string => spec.versions.find(({ storage }: any) => storage).name;

async function crdNamed(name: string, master: Master): Promise<any> {
  const { status, body } = await master.request('GET', `${CRDS}/${name}`);
  return status === 200 ? body : undefined;
}

function crdOf(resourceSchema: any, earlier: any): object {
  const { group, names, scope } = resourceSchema.spec;
  const versions = resourceSchema.spec.versions.map(({ schema, ...version }: any) => ({
    ...version,
    schema: { openAPIV3Schema: schema },
  }));
  // An API server lets no version go in which it has stored objects.
  const retired = (earlier?.spec.versions ?? [])
    .filter(({ name }: any) => !versions.some((version: any) => version.name === name))
    .map((version: any) => ({ ...version, served: false, storage: false }));
  return {
    metadata: { name: kindName(resourceSchema), annotations: { [BOUND_SCHEMA]: resourceSchema.metadata.uid } },
    spec: { group, names, scope, versions: [...versions, ...retired] },
  };
}

async function serveKind(schema: any, { kinds }: Binding, backend: Backend): Promise<boolean> {
  const { master } = backend;
  const name = kindName(schema);
  const crd = await crdNamed(name, master);
  if (crd && !isBound(crd)) throw new Error(`The stand-in cannot bind ${name} where it is a CRD`);
  if (crd?.metadata.annotations[BOUND_SCHEMA] !== schema.metadata.uid) {
    await master.ok(crd ? 'PATCH' : 'POST', crd ? `${CRDS}/${name}` : CRDS, crdOf(schema, crd));
    return true;
  }
  if (kinds.has(name)) return false;
  const { body } = await master.request<any>('GET', `/apis/${schema.spec.group}/${storageVersion(schema)}`);
  if (!body.resources?.some((resource: any) => resource.name === schema.spec.names.plural)) return true;
  await backend.restartControllers();
  kinds.add(name);
  return false;
}

async function bind(exported: Export, binding: Binding, backend: Backend): Promise<boolean> {
  const { metadata, spec, status } = binding.object;
  let isWaiting = false;
  for (const schema of exported.schemas) isWaiting = (await serveKind(schema, binding, backend)) || isWaiting;
  const isComplete = !isWaiting && exported.schemas.length === (exported.object.spec?.resources?.length ?? 0);
  const boundResources = exported.schemas.map((schema) => ({
    group: schema.spec.group,
    resource: schema.spec.names.plural,
    schema: { name: schema.metadata.name, UID: schema.metadata.uid, identityHash: identityHash(exported.key) },
    storageVersions: [storageVersion(schema)],
  }));
  const isDeclared = ({ resource }: any) =>
    exported.object.spec?.permissionClaims?.some((claim: any) => claim.resource === resource);
  const appliedPermissionClaims = (spec.permissionClaims ?? [])
    .filter((claim: any) => claim.state === 'Accepted' && isDeclared(claim))
    .map(({ state: _state, ...claim }: any) => claim);
  const wanted = {
    phase: 'Binding',
    ...status,
    appliedPermissionClaims,
    apiExportClusterName: exported.provider.id,
    ...(exported.object.spec?.permissionClaims && { exportPermissionClaims: exported.object.spec.permissionClaims }),
    ...(isComplete && { phase: 'Bound', boundResources, conditions: status?.conditions ?? conditions('Ready') }),
  };
  if (!isDeepStrictEqual(status, wanted)) {
    await backend.master.request('PATCH', `${API_BINDINGS}/${metadata.name}/status`, { status: wanted });
  }
  return isWaiting;
}

async function unbind({ object, kinds }: Binding, master: Master): Promise<boolean> {
  for (const name of kinds) {
    // While a CRD is being deleted, no object of its kind can be created.
    const crd = await crdNamed(name, master);
    if (crd && !crd.metadata.deletionTimestamp) await master.request('DELETE', `${CRDS}/${name}`);
    if (crd && (await deleteObjectsOf(crd, master)) > 0) return true;
    kinds.delete(name);
    // The API server would look again only after 5 s.
    await master.request('PATCH', `${CRDS}/${name}`, { metadata: { finalizers: null } });
  }
  const { name, resourceVersion, finalizers = [] } = object.metadata;
  if (!finalizers.includes(FINALIZER)) return false;
  const metadata = { resourceVersion, finalizers: finalizers.filter((one: string) => one !== FINALIZER) };
  await master.request('PATCH', `${API_BINDINGS}/${name}`, { metadata });
  return true;
}

/** What kcp adds as it admits a binding. */
async function admit({ exportKey, consumer, object }: Binding, master: Master): Promise<boolean> {
  const { name, resourceVersion, finalizers = [] } = object.metadata;
  await master.request('PATCH', `${API_BINDINGS}/${name}`, {
    metadata: {
      resourceVersion,
      labels: { [EXPORT_LABEL]: exportKey },
      annotations: { 'kcp.io/path': consumer.path },
      finalizers: [...new Set([...finalizers, FINALIZER])],
    },
  });
  return true;
}

async function advance(binding: Binding, exported: Export | undefined, backend: Backend): Promise<boolean> {
  const { deletionTimestamp, labels, finalizers } = binding.object.metadata;
  if (deletionTimestamp) return unbind(binding, backend.master);
  if (!labels?.[EXPORT_LABEL] || !finalizers?.includes(FINALIZER)) return admit(binding, backend.master);
  // Without its export, a binding stays as it is.
  if (!exported) return false;
  const hasMarked = await markClaimed(exported, binding, backend.master);
  return (await bind(exported, binding, backend)) || hasMarked;
}

export async function advanceBindings(consumer: Workspace, tree: Tree, records: Records): Promise<boolean> {
  const backend = await tree.backendOf(consumer);
  const { items } = await backend.master.ok('GET', API_BINDINGS);
  for (const [uid, binding] of records.bindings) {
    const isListed = items.some(({ metadata }: any) => metadata.uid === uid);
    if (binding.consumer === consumer && !isListed) records.bindings.delete(uid);
  }
  let isBusy = false;
  for (const object of items) {
    const { path, name } = object.spec.reference.export;
    const providerId = object.status?.apiExportClusterName ?? tree.at(tree.pathOf(path || consumer.path))?.id;
    const key = exportKey(providerId ?? path, name);
    const binding = records.noteBinding(key, consumer, object);
    isBusy = (await advance(binding, records.exports.get(key), backend)) || isBusy;
  }
  return isBusy;
}
