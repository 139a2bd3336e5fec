// From an error to what a condition says of it, and when to try again.
import { backoffMs, isWordedAsDenial, KubeError } from '@plumbline/kube';
import {
  redactText,
  secretPathsOf,
  storableText,
  type ConditionReason,
  type Failure,
  type KubeObject,
} from '@plumbline/model';
import { immutableMessage } from './immutable-fields';

export const RECHECK_MS = 30_000;
const MAX_BACKOFF_MS = 5 * 60_000;
/** How often a write is tried while the server may still be catching up with a CRD: for about six seconds in all. */
const BRIEF_ATTEMPTS = 6;

export interface Attempt {
  /** Objects whose secret values the server's text may quote. The one that was sent goes first. */
  objects?: (KubeObject | undefined)[];
  secretPaths?: string[];
  /** The kind's CRD may have only just been written, which the server takes a moment to follow. */
  schemaMayLag?: boolean;
  earlier?: Failure;
}

function transientReasonOf(error: KubeError): Failure['reason'] {
  if (error.isOutage) return 'Unreachable';
  return error.type === 'conflict' ? 'Progressing' : error.reason;
}

/** Another object has the port or the address, or a LimitRange has given a Pod a default limit below its request. */
const CLASHES = /already (allocated|in use)|range is full|must be less than or equal to \S+ limit/;

/** The object is refused for what else the cluster holds. This goes by the words, since a stored failure has no more. */
export function mayPass({ message }: { message: string }): boolean {
  return isWordedAsDenial(message) || CLASHES.test(message);
}

export function failureOf(error: KubeError, { objects = [], secretPaths, schemaMayLag, earlier }: Attempt): Failure {
  const attempts = (earlier?.attempts ?? 0) + 1;
  const secrets = secretPathsOf({ kind: objects.find(Boolean)?.kind ?? '' }, secretPaths);
  const message = redactText(immutableMessage(error, objects) ?? error.message, objects, secrets);
  const retry = (firstMs: number, maxMs: number): number =>
    Date.now() + backoffMs(attempts, firstMs, maxMs, error.retryAfterMs);

  if (error.type !== 'permanent' || error.isOutage) {
    const reason = transientReasonOf(error);
    return { reason, message, stalls: false, attempts, retryAt: retry(250, RECHECK_MS) };
  }
  if (mayPass(error))
    return { reason: error.reason, message, stalls: true, attempts, retryAt: retry(1000, RECHECK_MS) };
  const isAboutSchema = ['KindNotFound', 'SchemaMismatch', 'Invalid'].includes(error.reason);
  if (schemaMayLag && isAboutSchema && attempts <= BRIEF_ATTEMPTS) {
    return { reason: 'Progressing', message, stalls: false, attempts, retryAt: retry(100, RECHECK_MS) };
  }
  if (error.reason === 'Invalid' || error.reason === 'SchemaMismatch')
    return { reason: 'Invalid', message, stalls: true, attempts };
  // A role, a namespace or a CRD can come without any change that we would see.
  return { reason: error.reason, message, stalls: true, attempts, retryAt: retry(5000, MAX_BACKOFF_MS) };
}

/** A failure that we find ourselves. `recheckMs` is for those that can end without a new revision. */
export function refusal(reason: ConditionReason, message: string, recheckMs?: number): Failure {
  return {
    reason,
    message: storableText(message, 1000),
    stalls: true,
    attempts: 1,
    retryAt: recheckMs && Date.now() + recheckMs,
  };
}

export function waiting(reason: ConditionReason, message: string): Failure {
  return { ...refusal(reason, message, RECHECK_MS), stalls: false };
}
