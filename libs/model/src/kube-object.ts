import { z } from 'zod';
import type { JsonObject } from './json';

/** Where a client-side `kubectl apply` keeps the manifest that it was given. */
export const LAST_APPLIED_ANNOTATION = 'kubectl.kubernetes.io/last-applied-configuration';

export interface ManagedFieldsEntry extends JsonObject {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsType?: string;
  fieldsV1?: JsonObject;
}

export interface ObjectMeta extends JsonObject {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: JsonObject[];
  managedFields?: ManagedFieldsEntry[];
}

export interface KubeObject extends JsonObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

/** Where an object lives within one workspace. */
export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace?: string;
  readonly name: string;
}

export const childRefSchema = z
  .object({
    workspace: z.string(),
    apiVersion: z.string(),
    kind: z.string(),
    namespace: z.string().optional(),
    name: z.string(),
    uid: z.string().optional(),
  })
  .meta({ id: 'ChildRef' });
export type ChildRef = z.infer<typeof childRefSchema>;

/** The core group is the empty string. */
export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(apiVersion.indexOf('/'), 0));
}

export const RBAC = 'rbac.authorization.k8s.io';

/** A Role, a ClusterRole or a binding of one. */
export const grantsAccess = ({ apiVersion }: { apiVersion: string }): boolean => groupOf(apiVersion) === RBAC;

/** `Deployment.apps`, or `Secret` in the core group. */
export function groupKindOf({ apiVersion, kind }: { apiVersion: string; kind: string }): string {
  const group = groupOf(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

export function refOf({ apiVersion, kind, metadata }: KubeObject): ObjectRef {
  return { apiVersion, kind, namespace: metadata.namespace, name: metadata.name };
}

/** As `refOf`, in `namespace` where the object names none. That holds even for a kind that has no namespace. */
export function refIn(object: KubeObject, namespace: string): ObjectRef {
  return { ...refOf(object), namespace: object.metadata.namespace ?? namespace };
}

export function withAnnotation(object: KubeObject, name: string, value: string): KubeObject {
  const annotations = { ...object.metadata.annotations, [name]: value };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

/** An object's identity within its workspace. It has no version. */
export function identityOf(ref: ObjectRef): string {
  return `${groupKindOf(ref)}/${ref.namespace ?? ''}/${ref.name}`;
}

/** `Deployment/web`, as messages name an object. */
export function shortNameOf({ kind, name }: { kind: string; name: string }): string {
  return `${kind}/${name}`;
}

export const CRD_KIND = 'CustomResourceDefinition.apiextensions.k8s.io';

// The groups under k8s.io are listed, because some, such as the Gateway API's, are those of custom resources.
const BUILT_IN_GROUP =
  /^([a-z]*|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage|storagemigration)\.k8s\.io)$/;

export function isCustomKind({ apiVersion }: { apiVersion: string }): boolean {
  return !BUILT_IN_GROUP.test(groupOf(apiVersion));
}
