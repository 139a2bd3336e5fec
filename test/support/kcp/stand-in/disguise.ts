// Makes a plain API server look like a workspace: fewer APIs, and an annotation on every object.
/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import { isHidden } from './kinds';
import { failure, NO_SUCH_PAGE, resourceOf, type Reply } from './replies';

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
    return emptyDiscovery(url) ?? NO_SUCH_PAGE;
  }
  const { group, resource } = resourceOf(url);
  if (group || !resource || [...CORE, 'status', 'finalize'].includes(resource)) return undefined;
  return failure(404, 'NotFound', 'the server could not find the requested resource', {});
}

export function annotate(object: any, id: string): void {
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
    body.items = body.items.filter((crd: any) => !isHidden(crd));
  }
  for (const object of [body, ...(Array.isArray(body.items) ? body.items : [])]) annotate(object, id);
}

/** What kcp says where the API server has said `body`, if that is another answer altogether. */
export function otherReply(body: any, url: URL): Reply | undefined {
  const { group, resource, name } = resourceOf(url);
  const subject = `${resource}.${group} "${body.details?.name ?? name}"`;
  if (body.kind === 'CustomResourceDefinition' && isHidden(body)) {
    return failure(404, 'NotFound', `${subject} not found`, { name, group, kind: resource });
  }
  // kcp checks a schema at admission, and so forbids what is invalid.
  if (resource === 'apiresourceschemas' && body.code === 422) {
    const message = `${subject} is forbidden: [${body.message.replace(/^.*? is invalid: /, '')}]`;
    return failure(403, 'Forbidden', message, { name: body.details?.name, group, kind: resource });
  }
  return undefined;
}

/** An object that was read and is written back must not make its writer the annotation's owner. */
export function withoutAnnotation(payload: Buffer): Buffer {
  if (!payload.includes(CLUSTER)) return payload;
  const object = JSON.parse(payload.toString());
  // A JSON patch may hold whole objects.
  for (const one of Array.isArray(object) ? object.map(({ value }) => value) : [object]) {
    delete one?.metadata?.annotations?.[CLUSTER];
  }
  return Buffer.from(JSON.stringify(object));
}
