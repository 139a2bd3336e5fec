// The CRDs that a backend has and a workspace does not show: kcp's own kinds, and those that come by a binding.
/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import type { Master } from './backend';

/** On the CRD of a bound kind. It holds the UID of the APIResourceSchema. */
export const BOUND_SCHEMA = 'apis.kcp.io/schema-uid';

const TEXT = { type: 'string' };

const open = (properties?: object, more?: object) => ({
  type: 'object',
  'x-kubernetes-preserve-unknown-fields': true,
  properties,
  ...more,
});

/** A list that server-side apply merges item by item. */
function listBy(keys: Record<string, object>, properties?: object): object {
  const required = Object.keys(keys).filter((key) => !('default' in keys[key]!));
  return {
    type: 'array',
    'x-kubernetes-list-type': 'map',
    'x-kubernetes-list-map-keys': Object.keys(keys),
    items: open({ ...keys, ...properties }, { required }),
  };
}

const rule = (rule: string, message: string) => ({ 'x-kubernetes-validations': [{ rule, message }] });

const CLAIMS = listBy({ group: { ...TEXT, default: '' }, resource: TEXT }, { identityHash: { ...TEXT, default: '' } });

const RESOURCE_SCHEMA = open(
  {
    spec: open(
      {
        group: TEXT,
        names: open({ plural: TEXT }, { required: ['kind', 'listKind', 'plural', 'singular'] }),
        nameValidation: { ...TEXT, default: 'DNS1123Subdomain' },
        versions: listBy({ name: TEXT }, { schema: open(undefined, { 'x-kubernetes-map-type': 'atomic' }) }),
      },
      rule('self == oldSelf', 'is immutable'),
    ),
  },
  rule(
    "self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?[.]') && " +
      "self.metadata.name.split('.', 2)[1] == self.spec.names.plural + '.' + self.spec.group",
    'the name must be a DNS label that begins with a letter, then the plural and the group',
  ),
);

function crd(apiVersion: string, kind: string, openAPIV3Schema: object = open(), subresources?: object) {
  const [group, name] = apiVersion.split('/');
  const plural = `${kind.toLowerCase()}s`;
  const versions = [{ name, served: true, storage: true, schema: { openAPIV3Schema }, subresources }];
  return {
    metadata: { name: `${plural}.${group}` },
    spec: { group, scope: 'Cluster', names: { kind, plural }, versions },
  };
}

const EXPORT = open({ spec: open({ permissionClaims: CLAIMS, resources: listBy({ name: TEXT, group: TEXT }) }) });

export const KINDS = [
  crd('tenancy.kcp.io/v1alpha1', 'Workspace'),
  crd('core.kcp.io/v1alpha1', 'LogicalCluster'),
  crd('apis.kcp.io/v1alpha1', 'APIResourceSchema', RESOURCE_SCHEMA),
  crd('apis.kcp.io/v1alpha1', 'APIExportEndpointSlice', open(), { status: {} }),
  crd('apis.kcp.io/v1alpha2', 'APIExport', EXPORT, { status: {} }),
  crd('apis.kcp.io/v1alpha2', 'APIBinding', open({ spec: open({ permissionClaims: CLAIMS }) }), { status: {} }),
];

export function isBound({ metadata }: any): boolean {
  return Boolean(metadata.annotations?.[BOUND_SCHEMA]);
}

export function isHidden(crd: any): boolean {
  return crd.spec.group.endsWith('.kcp.io') || isBound(crd);
}

/** Asks for the deletion of every object of a CRD's kind. Returns how many there were. */
export async function deleteObjectsOf({ spec }: any, master: Master): Promise<number> {
  const api = `/apis/${spec.group}/${spec.versions.find(({ served }: any) => served).name}`;
  const { items = [] } = (await master.request<any>('GET', `${api}/${spec.names.plural}`)).body;
  for (const { name, namespace, deletionTimestamp } of items.map(({ metadata }: any) => metadata)) {
    const scope = namespace ? `${api}/namespaces/${namespace}` : api;
    if (!deletionTimestamp) await master.request('DELETE', `${scope}/${spec.names.plural}/${name}`);
  }
  return items.length;
}
