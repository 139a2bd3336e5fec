// The Job or Pod of one run of a hook.
import { randomInt } from 'node:crypto';
import { fieldOf, HOOK_FINALIZER, HOOK_RUN_ANNOTATION } from '@plumbline/model';
import type { Deletion, Failure, HookResult, HookRun, KubeObject, ObjectRef } from '@plumbline/model';
import { isTrue } from '@plumbline/readiness';
import { hasGeneratedName, hookOf } from '@plumbline/render';
import type { CompositionContext, Desired } from '../context';
import { RECHECK_MS, refusal } from '../failure';
import { markOf, wasAppliedBy } from '../marks';
import { unreadinessOf } from '../readiness';

/** The letters and the lengths of the API server's own generated names. */
const SUFFIX_LETTERS = 'bcdfghjklmnpqrstvwxz2456789';
const SUFFIX_LENGTH = 5;
const MAX_PREFIX_LENGTH = 58;

/** The name is chosen here and not by the server, so that a create which is sent twice makes one object. */
export function withRandomName(ref: ObjectRef): ObjectRef {
  const suffix = Array.from({ length: SUFFIX_LENGTH }, () => SUFFIX_LETTERS[randomInt(SUFFIX_LETTERS.length)]);
  return { ...ref, name: ref.name.slice(0, MAX_PREFIX_LENGTH) + suffix.join('') };
}

export function refOfRun({ ref, object }: Desired): ObjectRef {
  return hasGeneratedName(object) ? withRandomName(ref) : ref;
}

/** The finalizer keeps a time to live, or a person, from taking the result away before it is stored. */
export function hookObjectOf({ object }: Desired, { id, ref }: Pick<HookRun, 'id' | 'ref'>): KubeObject {
  const { annotations, finalizers = [] } = object.metadata;
  const marks = {
    annotations: { ...annotations, [HOOK_RUN_ANNOTATION]: id },
    finalizers: [...new Set([...finalizers, HOOK_FINALIZER])],
  };
  return { ...object, metadata: { ...object.metadata, ...marks, name: ref.name } };
}

/** The UID decides once it is known, since anyone can change an annotation. */
export function isRunBy({ id, uid }: HookRun, { metadata }: KubeObject): boolean {
  return uid ? metadata.uid === uid : metadata.annotations?.[HOOK_RUN_ANNOTATION] === id;
}

function hasSucceeded(live: KubeObject): boolean {
  return live.kind === 'Pod' ? fieldOf(live.status, 'phase') === 'Succeeded' : isTrue(live, 'Complete');
}

/** Undefined while it runs. */
export function resultOf(live: KubeObject | undefined): { state: HookResult; message?: string } | undefined {
  if (live && hasSucceeded(live)) return { state: 'succeeded' };
  // An object that has failed, and that its time to live has then deleted, still says why.
  const unready = live && unreadinessOf({ ...live, metadata: { name: live.metadata.name } });
  if (unready?.failed) return { state: 'failed', message: unready.message };
  return live && !live.metadata.deletionTimestamp
    ? undefined
    : { state: 'failed', message: 'it was deleted before it ended' };
}

export interface Permission {
  readonly adopt: boolean;
  readonly deletion?: Deletion | null;
}

/** Nobody can ask a deletion to adopt. Its hooks take only what is a hook too, such as Helm leaves before an adoption. */
export function mayTake({ adopt, deletion }: Permission, live: KubeObject): boolean {
  return deletion ? hookOf(live) !== undefined : adopt;
}

/** Undefined where an object that has the hook's name may be deleted to make way for a run. */
export function whyNotToReplace(
  context: CompositionContext,
  permission: Permission,
  live: KubeObject,
): Failure | undefined {
  if (wasAppliedBy(context, live)) return undefined;
  const mark = markOf(live);
  if (mark !== undefined && mark !== context.id)
    return refusal('OwnedElsewhere', 'an object of its name bears the mark of another composition', RECHECK_MS);
  if (mayTake(permission, live)) return undefined;
  const advice = permission.deletion ? 'delete it' : 'delete it, or have `adopt` replace it';
  return refusal('AlreadyExists', `an object of its name exists and is not this composition's; ${advice}`, RECHECK_MS);
}
