// Makes a plain API server look like a workspace: fewer APIs, and an annotation on every object.
/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import { failure, resourceOf, type Reply } from './replies';

const CLUSTER = 'kcp.io/cluster';
const CORE = ['configmaps', 'events', 'namespaces', 'resourcequotas', 'secrets', 'serviceaccounts'];
const ABSENT_GROUP =
  /^(apps|autoscaling|batch|policy|(apiregistration|discovery|flowcontrol\.apiserver|networking|node|resource|scheduling|storage)\.k8s\.io)$/;

export function emptyDiscovery(url: URL): Reply | undefined {
  const groupVersion = /^\/apis\/([^/]+\/[^/]+)\/?$/.exec(url.pathname)?.[1];
  return groupVersion
    ? { code: 200, body: { kind: 'APIResourceList', apiVersion: 'v1', groupVersion, resources: [] } }
    : undefined;
}

export function absentApi(url: URL): Reply | undefined {
  if (ABSENT_GROUP.test(/^\/apis\/([^/]+)/.exec(url.pathname)?.[1] ?? '')) {
    return emptyDiscovery(url) ?? { code: 404, body: '404 page not found' };
  }
  const { group, resource } = resourceOf(url);
  if (group || !resource || [...CORE, 'status', 'finalize'].includes(resource)) return undefined;
  return failure(404, 'NotFound', 'the server could not find the requested resource', {});
}

function annotate(object: any, id: string): void {
  // What was never stored has none, such as the dry run of a create.
  if (object?.metadata?.resourceVersion && object.metadata.name) {
    object.metadata.annotations = { ...object.metadata.annotations, [CLUSTER]: id };
  }
}

/** Changes a reply, or the object of a watch event. */
export function disguise(body: any, url: URL, id: string): void {
  const path = url.pathname.replace(/\/$/, '');
  if (body.kind === 'Status') {
    if (body.code === 403 && / cannot \w+ /.test(body.message)) body.message += ': access denied';
  } else if (path === '/apis') {
    body.groups = body.groups.filter(({ name }: any) => !ABSENT_GROUP.test(name));
  } else if (path === '/api') {
    for (const version of body.items?.[0].versions ?? []) {
      version.resources = version.resources.filter(({ resource }: any) => CORE.includes(resource));
    }
  } else if (path === '/api/v1') {
    body.resources = body.resources.filter(({ name }: any) => CORE.includes(name.split('/')[0]));
  } else if (path === '/openapi/v3') {
    for (const name of Object.keys(body.paths))
      if (ABSENT_GROUP.test(name.split('/')[1] ?? '')) delete body.paths[name];
  } else if (body.kind === 'CustomResourceDefinitionList') {
    body.items = body.items.filter(({ spec }: any) => !spec.group.endsWith('.kcp.io'));
  }
  for (const object of [body, ...(Array.isArray(body.items) ? body.items : [])]) annotate(object, id);
}

/** An object that was read and is written back must not make its writer the annotation's owner. */
export function withoutAnnotation(payload: Buffer): Buffer {
  if (!payload.includes(CLUSTER)) return payload;
  const object = JSON.parse(payload.toString());
  delete object.metadata?.annotations?.[CLUSTER];
  return Buffer.from(JSON.stringify(object));
}
