// What is never drift. docs/reference/controllers.md is made from this list.
import { AKS } from './projects/aks';
import { ARGO_ROLLOUTS } from './projects/argo-rollouts';
import { AUTOSCALERS } from './projects/autoscalers';
import { CROSSPLANE } from './projects/crossplane';
import { DIGITALOCEAN } from './projects/digitalocean';
import { FLAGGER } from './projects/flagger';
import { ISTIO } from './projects/istio';
import { KARPENTER } from './projects/karpenter';
import { KCP } from './projects/kcp';
import { KEDA } from './projects/keda';
import { KNATIVE } from './projects/knative';
import { KUBE_VIP } from './projects/kube-vip';
import { KUBERNETES } from './projects/kubernetes';
import { KYVERNO } from './projects/kyverno';
import { OPENSHIFT } from './projects/openshift';
import { PLUMBLINE } from './projects/plumbline';
import { RANCHER } from './projects/rancher';
import { RELOADER } from './projects/reloader';
import { VERTICAL_POD_AUTOSCALER } from './projects/vertical-pod-autoscaler';
import type { BuiltInRule, Project, Referrer } from './rule';

export const PROJECTS: Project[] = [
  PLUMBLINE,
  KUBERNETES,
  AUTOSCALERS,
  KCP,
  AKS,
  ARGO_ROLLOUTS,
  CROSSPLANE,
  DIGITALOCEAN,
  FLAGGER,
  ISTIO,
  KARPENTER,
  KEDA,
  KNATIVE,
  KUBE_VIP,
  KYVERNO,
  OPENSHIFT,
  RANCHER,
  RELOADER,
  VERTICAL_POD_AUTOSCALER,
];

export const BUILT_IN_RULES: BuiltInRule[] = PROJECTS.flatMap(({ rules }) => rules);

export const REFERRERS: Referrer[] = [...new Set(BUILT_IN_RULES.flatMap(({ under }) => under ?? []))];
