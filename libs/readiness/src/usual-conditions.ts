// The signs of trouble or of work in the conditions of a kind that has no rule.
import { isObject, type Json, type JsonObject, type Unready } from '@plumbline/model';
import { byCondition, conditionsIn } from './status';
import { wordsOf, worstOf } from './vocabulary';

/** A status can hold a history of any length. Its end is the newest part. */
const MAX_CONDITIONS = 100;

/** Lists whose items have conditions, as the Gateway API's policies and routes and OpenShift's Route have them. */
const HOLDERS = ['ancestors', 'parents', 'ingress'];

/** A Deployment's Progressing stays True when it is done, and many controllers copy that. Only the reason tells. */
const IS_DONE = /(?<!un|not)(available|complete|succe|ready|done|finished|reconciled)/i;

/** Some controllers write `true`, or a boolean. */
export function truthOf({ status }: JsonObject): string {
  return typeof status === 'string' || typeof status === 'boolean' ? String(status).toLowerCase() : '';
}

/** Where a type comes twice, the conditions are a history, and the last one holds. */
export function currentConditions(holder: Json | undefined): JsonObject[] {
  const recent = conditionsIn(holder).slice(-MAX_CONDITIONS);
  return [...new Map(recent.map((one) => [one.type, one])).values()];
}

export function nestedConditions(status: JsonObject): JsonObject[] {
  const items = HOLDERS.flatMap((name) => status[name]).filter(isObject);
  return items.slice(0, MAX_CONDITIONS).flatMap(currentConditions).slice(0, MAX_CONDITIONS);
}

/**
 * A type of one word, such as `Degraded`, is about the whole object, and one such as `BackupFailed` about a part. If the
 * object calls itself ready, only the former counts, and is no failure.
 */
export function signIn(condition: JsonObject, isReady: boolean): Unready | undefined {
  const { type, reason } = condition;
  if (typeof type !== 'string') return undefined;
  const truth = truthOf(condition);
  if (type === 'Progressing' && reason === 'ProgressDeadlineExceeded') return byCondition(condition, true);
  const words = wordsOf(type.slice(Math.max(type.lastIndexOf('.'), type.lastIndexOf('/')) + 1));
  const isOfWhole = words.length === 1 || type === 'InvalidSpec' || type === 'InProgress';
  if (isReady && !isOfWhole) return undefined;

  const signIf = (isSign: boolean, failed = false): Unready | undefined =>
    isSign ? byCondition(condition, failed) : undefined;
  const first = words[0]?.meaning;
  const meaning = first === 'failure' || first === 'trouble' ? first : words.at(-1)?.meaning;
  switch (meaning) {
    case 'good':
      if (type === 'Ready') return signIf(truth !== 'true');
      if (truth === 'unknown') return signIf(isOfWhole && !isReady);
      // What runs once, as in Tekton, is Unknown until it ends.
      return signIf(truth === 'false', type === 'Succeeded' && worstOf(wordsOf(reason))?.meaning === 'failure');
    case 'work': {
      const isProgress = words.at(-1)?.text.startsWith('progress') ?? false;
      const isDone = isProgress && (typeof reason === 'string' ? IS_DONE.test(reason) : isReady);
      return signIf(truth === 'true' && (isOfWhole || isProgress) && !isDone);
    }
    case 'trouble':
    case 'failure':
      return signIf(truth === 'true', type === 'Stalled' || (meaning === 'failure' && isOfWhole && !isReady));
    case undefined: {
      // The type does not tell whether True is good, so the reason must.
      const why = isReady || truth === 'true' ? undefined : worstOf(wordsOf(reason))?.meaning;
      return signIf(why === 'failure' || (why === 'trouble' && truth === 'false'));
    }
  }
}
