// The lists of Kubernetes' own types. Many CRDs embed these types, and drop their marks or their whole schema.
import { fieldOf, isObject, type Json } from '@plumbline/model';
import type { MergeSchema } from './merge-schema';

const keyed = (...keys: string[]): MergeSchema => ({ list: { type: 'keyed', keys } });
const having = (fields: Record<string, MergeSchema>): MergeSchema => ({ fields });
const atomic: MergeSchema = { list: { type: 'atomic' } };

/** A subtree in which every list is atomic. */
const allAtomic: MergeSchema = { ...atomic };
allAtomic.values = allAtomic.items = allAtomic;

export const CONTAINERS: MergeSchema = {
  ...keyed('name'),
  items: having({
    env: keyed('name'),
    ports: keyed('containerPort', 'protocol'),
    volumeMounts: keyed('mountPath'),
    volumeDevices: keyed('devicePath'),
    resources: having({ claims: keyed('name') }),
    envFrom: atomic,
    resizePolicy: atomic,
    restartPolicyRules: atomic,
    livenessProbe: allAtomic,
    readinessProbe: allAtomic,
    startupProbe: allAtomic,
    lifecycle: allAtomic,
  }),
};

// Only what a PodSpec has: a custom resource may put lists of its own beside `containers`.
export const POD_SPEC = having({
  containers: CONTAINERS,
  initContainers: CONTAINERS,
  ephemeralContainers: CONTAINERS,
  volumes: { ...keyed('name'), items: allAtomic },
  imagePullSecrets: keyed('name'),
  hostAliases: keyed('ip'),
  resourceClaims: keyed('name'),
  schedulingGates: keyed('name'),
  topologySpreadConstraints: { ...keyed('topologyKey', 'whenUnsatisfiable'), items: allAtomic },
  tolerations: atomic,
  readinessGates: atomic,
  affinity: allAtomic,
  dnsConfig: allAtomic,
  securityContext: allAtomic,
});

export const ANY_OBJECT = having({
  metadata: having({ finalizers: { list: { type: 'set' } }, ownerReferences: keyed('uid') }),
});

/** Each list below a container asks about the containers again. */
const answers = new WeakMap<Json[], boolean>();

function looksLikeContainers(list: Json[]): boolean {
  if (!answers.has(list)) {
    answers.set(list, list.every(isObject) && (list.length === 1 || list.some(({ name }) => typeof name === 'string')));
  }
  return answers.get(list)!;
}

export function hasPodSpecShape(value: Json | undefined): boolean {
  return ['containers', 'initContainers'].some((name) => {
    const list = fieldOf(value, name);
    return Array.isArray(list) && looksLikeContainers(list);
  });
}
