// A child's hold. `kubectl rollout undo` replaces a Deployment's annotations with those of an old ReplicaSet, so it may
// drop a hold that stands, or bring back one that has ended. Its user means neither.
import { holdOf, Ownership } from '@plumbline/drift';
import { digestOf, fields, HOLD_ANNOTATION, valueAt, type Hold, type KubeObject } from '@plumbline/model';
import type { Situation, Subject } from './decision';

/** Only `kubectl rollout undo` updates an annotation as the manager `kubectl`. Other commands add their own name, as in `kubectl-edit`. */
function isBroughtBackByUndo(live: KubeObject): boolean {
  if (live.kind !== 'Deployment') return false;
  const [owner] = new Ownership(live).ownersOf(fields('metadata', 'annotations', HOLD_ANNOTATION));
  return owner?.manager === 'kubectl' && owner.operation === 'Update';
}

/** Every rollout undo changes the pod template. An undo that only removes fields leaves no other trace, not even in managedFields. */
function templateDigest(live: KubeObject, salt: string): string | undefined {
  return live.kind === 'Deployment' ? digestOf([salt, valueAt(live, fields('spec', 'template'))]) : undefined;
}

/** The child's hold, from the stored one and the annotation on `live`. It is in force only while its `until` is to come. */
export function holdOn(
  { rules, context }: Situation,
  { child }: Subject,
  live: KubeObject | undefined,
): Hold | undefined {
  const earlier = child.status.hold;
  const now = Date.now();
  if (!live || rules.drift?.allowHold === false) return holdOf(undefined, earlier, now);

  const text = live.metadata.annotations?.[HOLD_ANNOTATION];
  if (text === undefined) {
    const isDroppedByUndo =
      earlier?.template !== undefined && earlier.until > now && earlier.template !== templateDigest(live, context.salt);
    return isDroppedByUndo ? earlier : holdOf(undefined, earlier, now);
  }
  const hold = isBroughtBackByUndo(live) ? earlier : holdOf(text, earlier, now);
  return { until: 0, ...hold, template: templateDigest(live, context.salt) };
}
