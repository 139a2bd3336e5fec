import { holdOf } from '@plumbline/drift';
import { HOLD_ANNOTATION, type Hold, type KubeObject } from '@plumbline/model';
import type { Situation, Subject } from './decision';

/** The child's hold as `live` shows it. It is in force while its `until` is to come. */
export function holdOn({ rules }: Situation, { child }: Subject, live: KubeObject | undefined): Hold | undefined {
  const text = rules.drift?.allowHold === false ? undefined : live?.metadata.annotations?.[HOLD_ANNOTATION];
  return holdOf(text, child.status.hold, Date.now());
}
