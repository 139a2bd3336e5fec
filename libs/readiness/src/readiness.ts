// Whether an object has done what its spec asks.
import { groupKindOf, isCustomKind, type KubeObject, type Unready } from '@plumbline/model';
import { builtInRuleFor, byBuiltInRule } from './built-in';
import { BY_KIND } from './kubernetes';
import { bySpecRule, type ReadinessRules } from './spec-rules';
import { byCondition, conditionOf, isStale, isTrue, read, STALE, waits } from './status';
import { byUsualWords } from './usual-words';

/** The conditions of kstatus. */
function byConventions(object: KubeObject): Unready | undefined {
  const ready = conditionOf(object, 'Ready');
  if (isStale(ready, object)) return STALE;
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
  const isBehind = isStale(object.status, object);
  const specRule = rules?.ruleFor(object);
  if (specRule) return isBehind ? STALE : bySpecRule(specRule, object);
  if (isSuspended(object)) return undefined;

  const kind = groupKindOf(object);
  if (Object.hasOwn(BY_KIND, kind)) return isBehind ? STALE : BY_KIND[kind]?.(object);
  const builtIn = builtInRuleFor(kind, object);
  if (isBehind && !builtIn?.ignoresObservedGeneration) return STALE;
  if (builtIn) return byBuiltInRule(builtIn, object);
  return isCustomKind(object) ? byUsualWords(object) : byConventions(object);
}
