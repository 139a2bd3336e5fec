import { HOLD_ANNOTATION, timeSchema, type ChildStatus, type KubeObject } from '@plumbline/model';

const MAX_HOLD_MS = 24 * 3_600_000;

/** The hold that a child's annotation asks for. The day that it may last counts from when its value was first seen. */
export function holdOf(live: KubeObject, earlier: ChildStatus['hold'], now: number): ChildStatus['hold'] {
  const value = live.metadata.annotations?.[HOLD_ANNOTATION];
  if (value === undefined || !timeSchema.safeParse(value).success) return undefined;
  return earlier?.value === value ? earlier : { value, until: Math.min(Date.parse(value), now + MAX_HOLD_MS) };
}
