import { holdOf, Ownership } from '@plumbline/drift';
import { fields, HOLD_ANNOTATION, type Hold, type KubeObject } from '@plumbline/model';
import type { Situation, Subject } from './decision';

/** `kubectl rollout undo` brings back the annotations of an old ReplicaSet. It alone updates them under kubectl's bare name. */
function isLeftOverByUndo(live: KubeObject): boolean {
  if (live.kind !== 'Deployment') return false;
  const [owner] = new Ownership(live).ownersOf(fields('metadata', 'annotations', HOLD_ANNOTATION));
  return owner?.manager === 'kubectl' && owner.operation === 'Update';
}

/** The child's hold as `live` shows it. It is in force while its `until` is to come. */
export function holdOn({ rules }: Situation, { child }: Subject, live: KubeObject | undefined): Hold | undefined {
  const text = rules.drift?.allowHold === false ? undefined : live?.metadata.annotations?.[HOLD_ANNOTATION];
  if (live && text !== undefined && isLeftOverByUndo(live)) return child.status.hold;
  return holdOf(text, child.status.hold, Date.now());
}
