// What an intent that was never cleared means for the next decision.
import { missingFrom, type Policy } from '@plumbline/drift';
import { applyObject, failedWith } from '@plumbline/kube';
import { inTurn, valueAt, type Intent, type KubeObject } from '@plumbline/model';
import type { StoredChild } from '@plumbline/store';
import type { Subject } from './decision';

/** Whether a missing child may be our own doing, and so is no drift. */
export function explainsAbsence(intent: Intent | undefined): boolean {
  if (!intent) return false;
  return 'hash' in intent ? intent.type === 'create' || intent.mayDelete === true : intent.type === 'prune';
}

/**
 * Whether applying the baseline again is the way to finish it. A newer manifest or a removal is left to its own next
 * try, unless that has stalled: the baseline would roll back what has landed.
 */
export function endsAtBaseline({ intent, appliedHash, status }: StoredChild): boolean {
  if (!intent) return false;
  return ('hash' in intent && intent.hash === appliedHash) || status.failure?.stalls === true;
}

/** The manifest of the unfinished write, unless another may have landed too, or a newer revision has replaced it. */
function manifestSent({ child: { intent, appliedHash }, desired, baseline }: Subject): KubeObject | undefined {
  if (!intent || !('hash' in intent) || !intent.isSole) return undefined;
  if (intent.hash === desired?.hash) return desired.object;
  return intent.hash === appliedHash ? baseline?.declared : undefined;
}

/**
 * The object as the unfinished write leaves it, where `live` lacks one of its fields. A removal has no manager, and the
 * server may drop a declared field by itself, so only a dry run tells that someone else has removed it.
 */
export async function dryRunUnfinished(
  subject: Subject,
  live: KubeObject,
  policy: Policy,
): Promise<KubeObject | undefined> {
  const manifest = manifestSent(subject);
  if (manifest?.apiVersion !== live.apiVersion) return undefined;
  const before = subject.baseline?.object ?? manifest;
  const missing = await inTurn(() => missingFrom(live, manifest, policy));
  if (!missing.some(({ path }) => valueAt(before, path) !== undefined)) return undefined;
  try {
    return await applyObject(subject.target.connection, manifest, live, { dryRun: true });
  } catch (error) {
    if (failedWith(error, 'Invalid', 'Forbidden', 'SchemaMismatch')) return undefined;
    throw error;
  }
}
