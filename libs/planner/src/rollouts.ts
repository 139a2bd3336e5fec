// What a workload's pods use, and whether that is only what its template names.
import type { KubeObject } from '@plumbline/model';
import { followedBy, hasNoPods, hasRolledOut, type Followed } from '@plumbline/readiness';
import { podUsesOf } from './pod-uses';

export interface Rollout {
  /** What the pod template names, from `podUsesOf`. */
  readonly uses: readonly string[];
  /** Every pod is of that template and has started, or the workload has ended. */
  readonly isComplete: boolean;
  /** It is complete, and has no pods. */
  readonly isIdle: boolean;
  /** Where it takes its template from another workload. */
  readonly follows?: Followed;
}

/** Undefined for an object that is no workload. */
export function rolloutOf(object: KubeObject): Rollout | undefined {
  const follows = followedBy(object);
  const uses = podUsesOf(object) ?? (follows && []);
  if (!uses) return undefined;
  const isComplete = hasRolledOut(object);
  return { uses, isComplete, isIdle: isComplete && hasNoPods(object), ...(follows && { follows }) };
}
