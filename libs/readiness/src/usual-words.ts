// Judges a custom resource that has no rule. Only a sign of trouble or of work under way counts.
import { isObject, type JsonObject, type KubeObject, type Unready } from '@plumbline/model';
import { count, isStale, someOf, STALE, waits } from './status';
import { currentConditions, nestedConditions, signIn, truthOf } from './usual-conditions';
import { phasesIn, signInPhase } from './usual-phases';

const FLAGS = ['ready', 'readyToUse', 'healthy'];
const ERROR_FIELDS = ['error', 'errorMessage', 'failureReason', 'failureMessage'];

function signInFlags(status: JsonObject): Unready | undefined {
  const flag = FLAGS.find((name) => status[name] === false);
  return flag ? waits(`its status has ${flag}: false`) : undefined;
}

function signInErrors(status: JsonObject): Unready | undefined {
  const field = ERROR_FIELDS.find((name) => {
    const error = status[name];
    return isObject(error) ? Boolean(error.message) : typeof error === 'string' && error !== '';
  });
  return field ? waits(`its status has something in ${field}`) : undefined;
}

function signInReplicas(object: KubeObject): Unready | undefined {
  const wanted = count(object, 'spec.replicas', count(object, 'status.replicas'));
  const short = ['ready', 'available'].find((word) => count(object, `status.${word}Replicas`, Infinity) < wanted);
  return short ? waits(`${someOf(count(object, `status.${short}Replicas`), wanted, 'replica')} ${short}`) : undefined;
}

/** Where the status itself names no generation, the conditions that do are all that tells. */
function areAllStale(conditions: JsonObject[], status: JsonObject, object: KubeObject): boolean {
  const dated = conditions.filter(({ observedGeneration }) => observedGeneration);
  return status.observedGeneration === undefined && dated.length > 0 && dated.every((one) => isStale(one, object));
}

export function byUsualWords(object: KubeObject): Unready | undefined {
  const { status } = object;
  if (!isObject(status)) return undefined;
  // What is scaled to zero is not meant to be available.
  const isOff = count(object, 'spec.replicas', 1) === 0;
  const own = currentConditions(status).filter(({ type }) => !(isOff && type === 'Available'));
  const conditions = [...own, ...nestedConditions(status)];
  const summary = own.find(({ type }) => type === 'Ready') ?? own.find(({ type }) => type === 'Available');
  if (summary ? isStale(summary, object) : areAllStale(conditions, status, object)) return STALE;

  const isReady = summary !== undefined && truthOf(summary) === 'true';
  const signs = [
    ...conditions.map((condition) => {
      const sign = signIn(condition, isReady);
      // The newer spec may be the cure.
      return sign && isStale(condition, object) ? waits(sign.message) : sign;
    }),
    ...phasesIn(status, summary !== undefined).map((phase) => signInPhase(phase, object.kind)),
    signInFlags(status),
    ...(isReady ? [] : [signInErrors(status), signInReplicas(object)]),
  ];
  return signs.find((sign) => sign?.failed) ?? signs.find(Boolean);
}
