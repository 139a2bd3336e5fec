// The signs of trouble or of work in the phase of a kind that has no rule.
import { isObject, type Json, type JsonObject, type Unready } from '@plumbline/model';
import { waits } from './status';
import { wordsOf, worstOf } from './vocabulary';

const NAMES = ['phase', 'state', 'health', 'status'];

/** Such as `currentState` or `clusterStatus`, but nothing that is past or only wanted. */
const LONGER_NAME = /^(?!last|previous|desired|target)[A-Za-z]{1,40}(Phase|State|Health|Status)$/;
const MAX_LONGER_NAMES = 20;

/** Kinds that are meant to end. A job is not among them, since many a stream processor is called one. */
const ENDS = /(Run|Workflow|Backup|Restore|Snapshot)$/;

export interface Phase {
  readonly field: string;
  readonly value: string;
}

/** A field such as `health` may be an object, which then has the word in its `status`. */
function phasesAt(status: JsonObject, fields: string[]): Phase[] {
  return fields.flatMap((field) => {
    const held: Json | undefined = status[field];
    const value = isObject(held) ? NAMES.map((name) => held[name]).find((one) => typeof one === 'string') : held;
    return typeof value === 'string' && value !== '' ? [{ field, value }] : [];
  });
}

/** A field with a longer name may be about a part, so it counts only where nothing else speaks for the whole. */
export function phasesIn(status: JsonObject, hasSummary: boolean): Phase[] {
  const phases = phasesAt(status, NAMES);
  if (phases.length > 0 || hasSummary) return phases;
  const longer = Object.keys(status).filter((name) => LONGER_NAME.test(name));
  return phasesAt(status, longer.slice(0, MAX_LONGER_NAMES));
}

export function signInPhase({ field, value }: Phase, kind: string): Unready | undefined {
  if (/^running$/i.test(value) && ENDS.test(kind)) return waits(`its ${field} is ${value}`);
  const words = wordsOf(value);
  const worst = worstOf(words);
  if (!worst) return undefined;
  // Of anything but one name, only our own word is shown: it may be free text.
  const isName = /^[A-Za-z_]{1,60}$/.test(value);
  return {
    message: `its ${field} ${isName ? `is ${value}` : `says "${worst.text}"`}`,
    failed: worst.meaning === 'failure',
  };
}
