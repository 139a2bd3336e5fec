// What is never drift. Anyone can choose any manager's name, so a rule for a controller names the paths that it really
// writes. docs/drift.md lists these for users.
import {
  asksToStay,
  CRD_KIND,
  fieldOf,
  HOLD_ANNOTATION,
  PathIndex,
  printPath,
  PRUNE_MARKS,
  valueAt,
  withValueAt,
  type AllowRule,
  type FieldPath,
  type Json,
  type KubeObject,
} from '@plumbline/model';
import type { Editor } from './ownership';

export const DEFAULT_HAND_TOOLS = ['kubectl*', 'helm', 'k9s', 'curl', 'Mozilla'];

/** The change that a rule's condition is asked about. */
export interface RuleInput {
  path: FieldPath;
  found: Json | undefined;
  editor: Editor | undefined;
  /** The editor has the name of a hand tool. */
  byHand: boolean;
  declared: KubeObject;
}

/** An allow rule, with kinds (`Deployment.apps`) and a condition where the users' form cannot say it. */
export interface BuiltInRule extends AllowRule {
  kinds?: string[];
  when?: (input: RuleInput) => boolean;
}

/** k3s runs all of Kubernetes in one program. */
const CONTROLLER_MANAGERS = ['kube-controller-manager', 'k3s'];

export const CLUSTER_ROLE = 'ClusterRole.rbac.authorization.k8s.io';
const WEBHOOK_KINDS = ['Mutating', 'Validating'].map(
  (type) => `${type}WebhookConfiguration.admissionregistration.k8s.io`,
);

const annotation = (name: string): string => `.metadata.annotations["${name}"]`;

const isEmpty = (value: Json | undefined): boolean => !value || (Array.isArray(value) && !value.length);
const undeclared = ({ declared, path }: RuleInput): boolean => valueAt(declared, path) === undefined;
const declaredEmpty = ({ declared, path }: RuleInput): boolean => isEmpty(valueAt(declared, path));
const byController = ({ editor, byHand }: RuleInput): boolean => editor !== undefined && !byHand;
const isInjected = (it: RuleInput): boolean => byController(it) || undeclared(it);
const isAggregated = ({ declared }: RuleInput): boolean => declared.aggregationRule !== undefined;

function isKcpKey({ path }: RuleInput): boolean {
  const key = path[2];
  return key?.type === 'field' && /^([^/]+\.)?kcp\.io\//.test(key.name);
}

const MARK_PATHS = PathIndex.of(PRUNE_MARKS);

/** Whether `value` at `path` keeps an object of this kind from being pruned. */
export function isKeepMark({ apiVersion, kind }: KubeObject, path: FieldPath, value: Json | undefined): boolean {
  if (typeof value !== 'string' || !MARK_PATHS.covers(path)) return false;
  return asksToStay(withValueAt({ apiVersion, kind, metadata: { name: '' } }, path, value));
}

const SCALING: BuiltInRule[] = [
  { paths: ['.spec.replicas'], when: undeclared },
  // An autoscaler writes through the scale subresource, which reaches one number: `replicas`, or what a custom kind has for it.
  {
    managers: CONTROLLER_MANAGERS,
    paths: ['.spec'],
    when: ({ editor, found }) => editor?.subresource === 'scale' && typeof found === 'number',
  },
];

const METADATA: BuiltInRule[] = [
  { paths: ['.metadata.finalizers', '.metadata.ownerReferences'], when: undeclared },
  { paths: ['.metadata.labels[*]', '.metadata.annotations[*]'], when: (it) => isKcpKey(it) && undeclared(it) },
  { paths: [annotation(HOLD_ANNOTATION)] },
  // Reverted, the mark would not keep its child from the next prune.
  { paths: PRUNE_MARKS.map(printPath), when: (it) => undeclared(it) && isKeepMark(it.declared, it.path, it.found) },
];

const WORKLOADS: BuiltInRule[] = [
  // Binding a Pod records no manager.
  { kinds: ['Pod'], paths: ['.spec.nodeName'], when: undeclared },
  // Reverting the stamp would roll the pods a second time.
  { paths: [`.spec.template${annotation('kubectl.kubernetes.io/restartedAt')}`] },
  // After a wipe of managedFields, the controller's count of rollouts has no manager.
  {
    kinds: ['Deployment.apps'],
    paths: [annotation('deployment.kubernetes.io/revision')],
    when: ({ byHand }) => !byHand,
  },
];

const STORAGE: BuiltInRule[] = [
  {
    kinds: ['PersistentVolumeClaim'],
    managers: CONTROLLER_MANAGERS,
    paths: ['.spec.volumeName'],
    when: declaredEmpty,
  },
  {
    kinds: ['PersistentVolumeClaim'],
    managers: CONTROLLER_MANAGERS,
    paths: ['.spec.storageClassName'],
    when: undeclared,
  },
  {
    kinds: ['PersistentVolume'],
    managers: [...CONTROLLER_MANAGERS, 'kube-scheduler'],
    paths: ['.spec.claimRef'],
    when: undeclared,
  },
  // A volume grows with its claim.
  { kinds: ['PersistentVolume'], managers: CONTROLLER_MANAGERS, paths: ['.spec.capacity.storage'] },
];

const TRUST: BuiltInRule[] = [
  { kinds: WEBHOOK_KINDS, paths: ['.webhooks[*].clientConfig.caBundle'], when: isInjected },
  { kinds: [CRD_KIND], paths: ['.spec.conversion.webhook.clientConfig.caBundle'], when: isInjected },
  { kinds: ['APIService.apiregistration.k8s.io'], paths: ['.spec.caBundle'], when: isInjected },
  { kinds: WEBHOOK_KINDS, paths: ['.webhooks[*].rules'], when: (it) => byController(it) && declaredEmpty(it) },
  // Only an apply is trusted. What someone else applies under the controller's name, its own next apply takes away, but
  // what they set by an update would stay.
  {
    kinds: [CLUSTER_ROLE],
    managers: ['clusterrole-aggregation-controller'],
    paths: ['.rules'],
    when: (it) => isAggregated(it) && it.editor?.operation === 'Apply',
  },
  // Once no role is left to aggregate, the rules go, and a removal records no manager.
  { kinds: [CLUSTER_ROLE], paths: ['.rules'], when: (it) => isAggregated(it) && isEmpty(it.found) },
  { kinds: ['ServiceAccount'], managers: [...CONTROLLER_MANAGERS, 'kcp'], paths: ['.secrets'], when: undeclared },
  {
    kinds: ['Secret'],
    managers: [...CONTROLLER_MANAGERS, 'kcp'],
    paths: ['.data.token', '.data.namespace', '.data["ca.crt"]'],
    when: ({ declared }) => fieldOf(declared, 'type') === 'kubernetes.io/service-account-token',
  },
  {
    kinds: ['ConfigMap'],
    target: { name: 'kube-root-ca.crt' },
    managers: [...CONTROLLER_MANAGERS, 'kcp'],
    paths: ['.data["ca.crt"]'],
  },
  // The bootstrap signer adds a signature for each token.
  {
    kinds: ['ConfigMap'],
    target: { namespace: 'kube-public', name: 'cluster-info' },
    managers: CONTROLLER_MANAGERS,
    paths: ['.data[*]'],
    when: undeclared,
  },
];

const NODES: BuiltInRule[] = [
  {
    kinds: ['Node'],
    managers: [...CONTROLLER_MANAGERS, 'cloud-controller-manager', 'kubelet'],
    paths: ['.spec.podCIDR', '.spec.podCIDRs', '.spec.providerID', '.spec.taints'],
    when: undeclared,
  },
  { kinds: ['Endpoints'], managers: CONTROLLER_MANAGERS, paths: ['.subsets'], when: undeclared },
];

const KCP: BuiltInRule[] = [
  { kinds: ['Workspace.tenancy.kcp.io'], paths: ['.spec.cluster', '.spec.URL'] },
  {
    kinds: ['APIExport.apis.kcp.io', 'CachedResource.cache.kcp.io', 'ClusterCachedResource.cache.kcp.io'],
    paths: ['.spec.identity'],
  },
  { kinds: ['APIBinding.apis.kcp.io'], paths: ['.spec.permissionClaims'] },
].map((rule) => ({ ...rule, managers: ['kcp'], when: undeclared }));

export const BUILT_IN_RULES: BuiltInRule[] = [SCALING, METADATA, WORKLOADS, STORAGE, TRUST, NODES, KCP].flat();
