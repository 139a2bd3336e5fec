// The rules of a spec's `readiness` field.
import { Budget, STEPS_AT_ONCE } from '@plumbline/cel';
import { groupKindOf, invalid, type KubeObject, type ReadinessRule, type Unready } from '@plumbline/model';
import { compileRule, verdictOf, type CompiledRule } from './compiled-rule';
import { waits } from './status';

type Kinded = Pick<KubeObject, 'apiVersion' | 'kind'>;

export class ReadinessRules {
  constructor(private readonly byKind: ReadonlyMap<string, CompiledRule>) {}

  covers(object: Kinded): boolean {
    return this.ruleFor(object) !== undefined;
  }

  ruleFor(object: Kinded): CompiledRule | undefined {
    return this.byKind.size > 0 ? this.byKind.get(groupKindOf(object)) : undefined;
  }
}

/** Throws a Problem that names the field at fault. */
export function compileReadiness(rules: ReadinessRule[] | undefined): ReadinessRules {
  const budget = new Budget(STEPS_AT_ONCE, 'compiling the readiness rules');
  const byKind = new Map<string, CompiledRule>();
  for (const [index, rule] of (rules ?? []).entries()) {
    const path = `.readiness[${index}]`;
    // A group without its version would be taken for the core group, and the rule would silently match nothing.
    if (!/^([^/]+\/[^/]*|v\d\w*)$/.test(rule.apiVersion)) {
      throw invalid(`${path}.apiVersion`, 'must be a group and a version, such as cert-manager.io/v1, or v1');
    }
    const kind = groupKindOf(rule);
    if (byKind.has(kind)) throw invalid(path, `an earlier rule is for ${kind} too`);
    byKind.set(kind, compileRule(rule, path, budget));
  }
  return new ReadinessRules(byKind);
}

/** A rule may read a Secret, so the message tells only which expression decided. */
export function bySpecRule(rule: CompiledRule, object: KubeObject): Unready | undefined {
  const verdict = verdictOf(rule, object);
  switch (verdict.type) {
    case 'current':
      return undefined;
    case 'failed':
      return { message: 'its readiness rule says that it has failed', failed: true };
    case 'inProgress':
      return waits('its readiness rule says that it is in progress');
    case 'none':
      return waits('its readiness rule does not say that it is current');
    case 'error':
      return waits(`the expression "${verdict.question}" of its readiness rule cannot be evaluated: ${verdict.cause}`);
  }
}
