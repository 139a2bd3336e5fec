// The resources that an export's virtual workspace has, and its discovery documents.
/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import { NO_SUCH_PAGE, type Reply } from '../replies';
import { CLAIMABLE } from './claims';
import type { Export } from './records';

const READ = ['get', 'list', 'watch'];
const ALL = ['create', 'delete', 'deletecollection', 'get', 'list', 'patch', 'update', 'watch'];

export interface Resource {
  origin: 'exported' | 'claimed' | 'bindings';
  apiVersion: string;
  plural: string;
  kind: string;
  namespaced: boolean;
  hasStatus?: boolean;
  /** The UID of an exported kind's APIResourceSchema. */
  schemaUid?: string;
}

const BINDINGS: Resource = {
  origin: 'bindings',
  apiVersion: 'apis.kcp.io/v1alpha2',
  plural: 'apibindings',
  kind: 'APIBinding',
  namespaced: false,
};

export function apiPathOf({ apiVersion }: Resource): string {
  return `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
}

export function resourcesOf({ object, schemas }: Export): Resource[] {
  const exported = schemas.flatMap(({ metadata, spec }) =>
    spec.versions
      .filter(({ served }: any) => served)
      .map(({ name, subresources }: any) => ({
        origin: 'exported',
        apiVersion: `${spec.group}/${name}`,
        plural: spec.names.plural,
        kind: spec.names.kind,
        namespaced: spec.scope === 'Namespaced',
        hasStatus: Boolean(subresources?.status),
        schemaUid: metadata.uid,
      })),
  );
  const claimed = (object.spec?.permissionClaims ?? [])
    .filter(({ group, resource }: any) => !group && resource in CLAIMABLE)
    .map(({ resource: plural }: any) => ({
      origin: 'claimed',
      apiVersion: 'v1',
      plural,
      kind: CLAIMABLE[plural],
      namespaced: true,
    }));
  return [BINDINGS, ...exported, ...claimed];
}

function entriesOf({ origin, plural, kind, namespaced, hasStatus }: Resource): object[] {
  const verbs = origin === 'bindings' ? READ : ALL;
  const status = { name: `${plural}/status`, singularName: '', namespaced, kind, verbs: ['get', 'patch', 'update'] };
  return [{ name: plural, singularName: kind.toLowerCase(), namespaced, kind, verbs }, ...(hasStatus ? [status] : [])];
}

function groupsOf(resources: Resource[]): { name: string }[] {
  const groups = new Map<string, object[]>();
  for (const groupVersion of new Set(resources.map(({ apiVersion }) => apiVersion))) {
    const [name, version] = groupVersion.split('/') as [string, string?];
    if (version) groups.set(name, [...(groups.get(name) ?? []), { groupVersion, version }]);
  }
  return [...groups].map(([name, versions]) => ({ name, versions, preferredVersion: versions[0] }));
}

export function discovery(url: URL, resources: Resource[]): Reply {
  const path = url.pathname.replace(/\/$/, '');
  const document = (kind: string, content: object) => ({ code: 200, body: { kind, apiVersion: 'v1', ...content } });
  if (path === '/api') return document('APIVersions', { versions: ['v1'] });
  if (path === '/apis') return document('APIGroupList', { groups: groupsOf(resources) });
  const group = groupsOf(resources).find(({ name }) => path === `/apis/${name}`);
  if (group) return document('APIGroup', group);
  const here = resources.filter((resource) => apiPathOf(resource) === path);
  if (!here[0]) return NO_SUCH_PAGE;
  return document('APIResourceList', { groupVersion: here[0].apiVersion, resources: here.flatMap(entriesOf) });
}
