// kcp's objects for sharing an API: the schema and the export of a provider, and the binding of a consumer.
import { z } from 'zod';
import { CLAIMABLE, digestOf, EXPORT_LABEL, exportLabelOf, fieldOf } from '@plumbline/model';
import type { ClaimableKind, ExportRef, JsonObject, KubeObject } from '@plumbline/model';

export const API_SCHEMAS = { apiVersion: 'apis.kcp.io/v1alpha1', kind: 'APIResourceSchema' };
export const API_EXPORTS = { apiVersion: 'apis.kcp.io/v1alpha2', kind: 'APIExport' };
export const API_BINDINGS = { apiVersion: 'apis.kcp.io/v1alpha2', kind: 'APIBinding' };
export const ENDPOINT_SLICES = { apiVersion: 'apis.kcp.io/v1alpha1', kind: 'APIExportEndpointSlice' };

const CLAIMED_VERBS = ['create', 'delete', 'get', 'list', 'patch', 'watch'];
const MAX_ENDPOINTS = 1000;

const claimOf = (kind: ClaimableKind): JsonObject => ({ group: '', resource: CLAIMABLE[kind], verbs: CLAIMED_VERBS });

/** A schema cannot be changed, so its name has a digest of it: `overridable` gives one version another schema. */
export function apiSchemaOf(crd: KubeObject, version: number): KubeObject {
  const { versions, ...rest } = crd.spec as JsonObject;
  const unwrapped = (versions as JsonObject[]).map((one) => ({
    ...one,
    schema: fieldOf(one.schema, 'openAPIV3Schema'),
  }));
  const spec = { ...rest, versions: unwrapped };
  const digest = Buffer.from(digestOf(spec), 'base64url').toString('hex', 0, 4);
  return { ...API_SCHEMAS, metadata: { name: `v${version}-${digest}.${crd.metadata.name}` }, spec };
}

export function apiExportOf(crd: KubeObject, schemaName: string, claimed: ClaimableKind[]): KubeObject {
  const [group, name] = [fieldOf(crd.spec, 'group'), fieldOf(fieldOf(crd.spec, 'names'), 'plural')];
  const resources = [{ group, name, schema: schemaName, storage: { crd: {} } }];
  return { ...API_EXPORTS, metadata: crd.metadata, spec: { resources, permissionClaims: claimed.map(claimOf) } };
}

export type ApiBinding = KubeObject & { spec: JsonObject };

/** Its claims reach only objects with the export's label, so a consumer opens none of its own Secrets to the provider. */
export function apiBindingOf(exported: ExportRef, providerPath: string, claimed: ClaimableKind[]): ApiBinding {
  const selector = { matchLabels: { [EXPORT_LABEL]: exportLabelOf(exported) } };
  const permissionClaims = claimed.map((kind) => ({ ...claimOf(kind), state: 'Accepted', selector }));
  const reference = { export: { path: providerPath, name: exported.name } };
  return {
    ...API_BINDINGS,
    metadata: { name: exported.name },
    spec: { reference, ...(claimed.length > 0 && { permissionClaims }) },
  };
}

/** What a provider needs to know of a consumer's binding. */
export interface Binding {
  /** The consumer's. */
  path?: string;
  /** The name of the schema by which the consumer is served. Undefined until it is bound. */
  schema?: string;
  /** The kinds whose claim it accepts, with all their verbs. */
  accepted: ClaimableKind[];
  /** The kinds whose objects kcp has labelled for their claim. Until then they read as absent. */
  applied: ClaimableKind[];
  isEnding: boolean;
}

const claimsSchema = z
  .array(
    z.object({
      group: z.string().optional(),
      resource: z.string(),
      state: z.string().optional(),
      verbs: z.array(z.string()),
    }),
  )
  .catch([]);
const boundSchema = z.array(z.object({ schema: z.object({ name: z.string() }) })).catch([]);
const pathSchema = z
  .string()
  .regex(/^[a-z0-9:-]{1,1000}$/)
  .optional()
  .catch(undefined);

type Claim = z.infer<typeof claimsSchema>[number];

/** kcp allows the verbs that both sides spell out, so a `*` on this side alone allows none. */
const isAccepted = ({ state, verbs }: Claim): boolean =>
  state === 'Accepted' && CLAIMED_VERBS.every((verb) => verbs.includes(verb));

function kindsOf(claims: Claim[]): ClaimableKind[] {
  const kinds = Object.keys(CLAIMABLE) as ClaimableKind[];
  return kinds.filter((kind) => claims.some(({ group, resource }) => !group && resource === CLAIMABLE[kind]));
}

export function bindingIn({ metadata, spec, status }: KubeObject): Binding {
  return {
    path: pathSchema.parse(metadata.annotations?.['kcp.io/path']),
    schema: boundSchema.parse(fieldOf(status, 'boundResources'))[0]?.schema.name,
    accepted: kindsOf(claimsSchema.parse(fieldOf(spec, 'permissionClaims')).filter(isAccepted)),
    applied: kindsOf(claimsSchema.parse(fieldOf(status, 'appliedPermissionClaims'))),
    isEnding: metadata.deletionTimestamp !== undefined,
  };
}

const endpointsSchema = z.array(z.object({ url: z.string() })).catch([]);

/** The URLs in a slice, but for any that is not one of this export's virtual workspace. */
export function endpointsIn({ status }: KubeObject, { provider, name }: ExportRef): string[] {
  const isOfExport = (text: string): boolean => {
    const url = URL.parse(text);
    return url?.protocol === 'https:' && url.pathname.endsWith(`/${provider}/${name}`) && !url.search && !url.hash;
  };
  const urls = endpointsSchema.parse(fieldOf(status, 'endpoints')).map(({ url }) => url);
  return [...new Set(urls.filter(isOfExport))].slice(0, MAX_ENDPOINTS);
}
