// What is never drift. docs/drift.md lists these for users.
import {
  HOLD_ANNOTATION,
  valueAt,
  type AllowRule,
  type Change,
  type FieldPath,
  type KubeObject,
} from '@plumbline/model';

export const DEFAULT_HAND_TOOLS = ['kubectl*', 'helm', 'k9s', 'curl', 'Mozilla'];

export interface Circumstances {
  path: FieldPath;
  change: Change['change'];
  declared: KubeObject;
  byController: boolean;
}

/** An allow rule, with a condition where the users' form cannot say it. */
export interface BuiltInRule extends AllowRule {
  when?: (circumstances: Circumstances) => boolean;
}

const undeclared = ({ declared, path }: Circumstances): boolean => valueAt(declared, path) === undefined;

function undeclaredOrEmpty({ declared, path }: Circumstances): boolean {
  const value = valueAt(declared, path);
  return value === undefined || (Array.isArray(value) && !value.length);
}

function isKcpKey({ path }: Circumstances): boolean {
  const key = path[2];
  return key?.type === 'field' && /^([^/]+\.)?kcp\.io\//.test(key.name);
}

export const BUILT_IN_RULES: BuiltInRule[] = [
  {
    managers: [
      'kube-controller-manager',
      'kube-scheduler',
      'kube-apiserver',
      'kubelet',
      'cloud-controller-manager',
      'clusterrole-aggregation-controller',
      'k3s',
      'kcp',
    ],
  },
  { paths: ['.spec.replicas'], when: undeclared },
  { paths: ['.metadata.finalizers', '.metadata.ownerReferences'], when: undeclared },
  // Binding a Pod records no manager.
  { target: { apiVersion: 'v1', kind: 'Pod' }, paths: ['.spec.nodeName'], when: undeclared },
  // Reverting the stamp would roll the pods a second time.
  { paths: ['.spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]'] },
  {
    paths: ['.webhooks[*].clientConfig.caBundle', '.spec.conversion.webhook.clientConfig.caBundle', '.spec.caBundle'],
    when: (circumstances) => circumstances.byController || undeclared(circumstances),
  },
  { paths: ['.webhooks[*].rules'], when: undeclaredOrEmpty },
  {
    target: { kind: 'ClusterRole' },
    paths: ['.rules'],
    when: ({ declared }) => declared.aggregationRule !== undefined,
  },
  { paths: ['.metadata.labels[*]', '.metadata.annotations[*]'], when: (it) => isKcpKey(it) && undeclared(it) },
  { paths: [`.metadata.annotations["${HOLD_ANNOTATION}"]`] },
];
