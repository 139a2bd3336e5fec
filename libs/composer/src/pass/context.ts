// What the steps of a pass share.
import { randomUUID } from 'node:crypto';
import type { CompositionContext, StoredMarks } from '@plumbline/planner';
import type { TransitionContext } from '../child/transition';
import type { Inventory } from '../inventory/inventory';
import type { Basis } from '../inventory/unit-of-work';
import type { RestoreCheck } from '../restores/restore-check';
import type { Revision } from '../revision/revision';
import { WRITE_WINDOW_MS } from '../workspace/write-window';
import type { Waves } from './waves';

export interface PassContext extends Basis {
  readonly inventory: Inventory;
  readonly revision: Revision;
  readonly waves: Waves;
  readonly restoreCheck: RestoreCheck;
  /** The composition as the planner knows it. */
  readonly composition: CompositionContext;
  readonly storedMarks: StoredMarks;
}

/** A pause of the composition, of its own workspace, or of the workspace that a child or a hook is in. */
export function isPaused({ header, home }: PassContext, { target }: { target: { id: string } }): boolean {
  return header.paused || header.pausedWorkspaces.some((id) => id === target.id || id === home.workspace.id);
}

/** For one transition, since it reads the clocks. */
export function transitionContextOf({ home, header, revision }: PassContext): TransitionContext {
  return {
    now: Date.now(),
    monotonicNow: performance.now(),
    writeWindowMs: WRITE_WINDOW_MS,
    newId: randomUUID,
    salt: home.salt,
    homeId: home.workspace.id,
    generation: header.generation,
    authorship: revision.authorship,
    rulesDigest: revision.rules.serviceDigest,
    allowsHold: revision.rules.drift?.allowHold !== false,
    hasBlueprint: revision.hasBlueprint,
    readiness: revision.readiness,
  };
}
