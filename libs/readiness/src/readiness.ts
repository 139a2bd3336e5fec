// Whether an object has done what its spec asks.
import { groupKindOf, isCustomKind, type KubeObject, type Unready } from '@plumbline/model';
import { BY_KIND } from './kubernetes';
import { bySpecRule, type ReadinessRules } from './spec-rules';
import { byCondition, conditionOf, count, isTrue, read, STALE, waits } from './status';

function byConventions(object: KubeObject): Unready | undefined {
  const ready = conditionOf(object, 'Ready');
  if (typeof ready?.observedGeneration === 'number' && ready.observedGeneration < (object.metadata.generation ?? 0)) {
    return STALE;
  }
  if (isTrue(object, 'Stalled')) return byCondition(conditionOf(object, 'Stalled'), true);
  if (isTrue(object, 'Reconciling')) return byCondition(conditionOf(object, 'Reconciling'), false);
  return ready && ready.status !== 'True' ? byCondition(ready, false) : undefined;
}

/** Its controller is told to leave it as it is, and some, such as Flux's, then do not even note its generation. */
export function isSuspended(object: KubeObject): boolean {
  if (!isCustomKind(object) && groupKindOf(object) !== 'Deployment.apps') return false;
  return read(object, 'spec.paused') === true || read(object, 'spec.suspend') === true;
}

/** Undefined when it is ready. Never throws. */
export function unreadinessOf(object: KubeObject, rules?: ReadinessRules): Unready | undefined {
  if (object.metadata.deletionTimestamp) return waits('it is being deleted');
  const rule = rules?.ruleFor(object);
  if (!rule && isSuspended(object)) return undefined;
  if (count(object, 'status.observedGeneration', Infinity) < (object.metadata.generation ?? 0)) return STALE;
  if (rule) return bySpecRule(rule, object);
  const kind = groupKindOf(object);
  return Object.hasOwn(BY_KIND, kind) ? BY_KIND[kind]?.(object) : byConventions(object);
}
