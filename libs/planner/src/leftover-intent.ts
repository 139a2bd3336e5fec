// An intent is stored before a write, and cleared with its outcome. One that is left over, as after a crash, stands for an
// unfinished write: it may or may not have landed.
import { missingFrom, type Policy } from '@plumbline/drift';
import { applyObject, failedWith } from '@plumbline/kube';
import { inTurn, valueAt, type Intent, type KubeObject } from '@plumbline/model';
import type { StoredChild } from '@plumbline/store';
import type { Subject } from './decision';

export type ApplyIntent = Extract<Intent, { hash: string }>;

/** A create, an adoption, an update and a revert each apply a manifest. A prune and a release do not. */
export function isApply(intent: Intent | undefined): intent is ApplyIntent {
  return intent !== undefined && 'hash' in intent;
}

/** Whether the unfinished write may be why the child is missing, which is then no drift. */
export function explainsAbsence(intent: Intent | undefined): boolean {
  if (isApply(intent)) return intent.type === 'create' || intent.mayDelete === true;
  return intent?.type === 'prune';
}

/**
 * Whether the unfinished write is to be finished by applying the baseline's manifest again. The write of a newer manifest,
 * or a removal, is left to its own next try, because the baseline would roll back what has landed of it. Only once that
 * write has stalled does the child go back to its baseline.
 */
export function isFinishedByBaseline({ intent, appliedHash, status }: StoredChild): boolean {
  if (!intent) return false;
  const appliesBaseline = isApply(intent) && intent.hash === appliedHash;
  return appliesBaseline || status.failure?.stalls === true;
}

/** The manifest that the unfinished write sent. Undefined where another may have landed too, or a revision has replaced it. */
function manifestSent({ child: { intent, appliedHash }, desired, baseline }: Subject): KubeObject | undefined {
  if (!isApply(intent) || !intent.isSole) return undefined;
  if (intent.hash === desired?.hash) return desired.object;
  return intent.hash === appliedHash ? baseline?.declared : undefined;
}

/**
 * The object as the unfinished write leaves it, by dry run. Undefined where that is not needed, or not to be had.
 *
 * Our write lands, we crash, and someone removes a declared field. A removal has no manager, and the server may drop a
 * declared field by itself, so the removal would pass for part of our write and be restored with no record. If the dry
 * run has the field, someone else has removed it.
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
  const hasLostField = missing.some(({ path }) => valueAt(before, path) !== undefined);
  if (!hasLostField) return undefined;
  try {
    return await applyObject(subject.target.connection, manifest, live, { dryRun: true });
  } catch (error) {
    if (failedWith(error, 'Invalid', 'Forbidden', 'SchemaMismatch')) return undefined;
    throw error;
  }
}
