// The rules for the custom resources that most clusters run. docs/reference/readiness.md lists them.
import { Budget, STEPS_AT_ONCE } from '@plumbline/cel';
import { cached, isCustomKind, isObject, type KubeObject, type Unready } from '@plumbline/model';
import { compileRule, verdictOf, type CompiledRule } from './compiled-rule';
import { explain } from './explain';
import { API_AGGREGATION } from './projects/api-aggregation';
import { ARGO_ROLLOUTS } from './projects/argo-rollouts';
import { CAMEL_K } from './projects/camel-k';
import { CERT_MANAGER } from './projects/cert-manager';
import { CLOUDNATIVE_PG } from './projects/cloudnative-pg';
import { CROSSPLANE } from './projects/crossplane';
import { EXTERNAL_SECRETS } from './projects/external-secrets';
import { FLUX } from './projects/flux';
import { GATEWAY_API } from './projects/gateway-api';
import { KARPENTER } from './projects/karpenter';
import { KCP } from './projects/kcp';
import { KEDA } from './projects/keda';
import { KNATIVE } from './projects/knative';
import { KUBERAY } from './projects/kuberay';
import { PROMETHEUS_OPERATOR } from './projects/prometheus-operator';
import { STRIMZI } from './projects/strimzi';
import type { BuiltInRule, Project } from './rule';
import { read, waits } from './status';

export const PROJECTS: Project[] = [
  API_AGGREGATION,
  ARGO_ROLLOUTS,
  CAMEL_K,
  CERT_MANAGER,
  CLOUDNATIVE_PG,
  CROSSPLANE,
  EXTERNAL_SECRETS,
  FLUX,
  GATEWAY_API,
  KARPENTER,
  KCP,
  KEDA,
  KNATIVE,
  KUBERAY,
  PROMETHEUS_OPERATOR,
  STRIMZI,
];

const RULES = PROJECTS.flatMap(({ rules }) => rules);
const BY_KIND = new Map(RULES.flatMap((rule) => rule.kinds.map((kind) => [kind, rule] as const)));
const BY_FIELDS = RULES.filter(({ fields }) => fields);

/** A rule is compiled when its first object comes, since most services meet few of these kinds. */
const compiled = new Map<BuiltInRule, CompiledRule>();

export function compiledRuleOf(rule: BuiltInRule): CompiledRule {
  return cached(compiled, rule, () => compileRule(rule, '', new Budget(STEPS_AT_ONCE, 'compiling a built-in rule')));
}

/** `kind` is the object's `Kind.group`. */
export function builtInRuleFor(kind: string, object: KubeObject): BuiltInRule | undefined {
  const listed = BY_KIND.get(kind);
  if (listed || !isCustomKind(object)) return listed;
  return BY_FIELDS.find(({ fields }) => fields?.some((path) => read(object, path) !== undefined));
}

export function byBuiltInRule(rule: BuiltInRule, object: KubeObject): Unready | undefined {
  const verdict = verdictOf(compiledRuleOf(rule), isObject(object.status) ? object : { ...object, status: {} });
  if (verdict.type === 'current') return undefined;
  if (verdict.type === 'error') return waits(`its status cannot be judged: ${verdict.cause}`);
  const fixed = verdict.type === 'inProgress' ? rule.shows.inProgress : undefined;
  return { message: fixed ?? explain(object, rule.shows), failed: verdict.type === 'failed' };
}
