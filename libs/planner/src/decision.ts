// What the planner is asked about one child, and its answer: an action as data.
import type { Finding, Rules, WriteGoal } from '@plumbline/drift';
import type { ChildStatus, Deletion, Failure, KubeObject, Mode } from '@plumbline/model';
import type { Task } from '@plumbline/schedule';
import type { StoredChild } from '@plumbline/store';
import type { CompositionContext, Desired, Origin, Target, StoredBaseline } from './context';
import type { StoredMarks } from './stored-marks';

export interface Situation {
  context: CompositionContext;
  rules: Rules;
  mode: Mode;
  adopt: boolean;
  deletion?: Deletion;
  /** Every object of the spec is rendered. */
  isWhole: boolean;
  /** What the composition's own autoscalers scale. */
  scaleTargets: ReadonlySet<string>;
  /** One object can go by two names, as under two names of one workspace. */
  isDesired(uid: string): boolean;
  storedMarks: StoredMarks;
}

export interface Subject {
  child: StoredChild;
  target: Target;
  baseline?: StoredBaseline;
  /** Its manifest, while that is not what was applied. */
  desired?: Desired;
  /** What is due besides guarding it. */
  task?: Task;
  /** No manifest names it any more. */
  leaving: boolean;
  paused: boolean;
  /** As a watch has just shown it. Without this, it is read. */
  event?: KubeObject;
  /** Nothing hints that it exists, and a create that finds it does no harm, so the read is saved. */
  presumedAbsent?: boolean;
}

interface Applying {
  purpose: 'create' | 'adopt' | 'update' | 'revert';
  hash: string;
  origin?: Origin;
}

export type Action =
  | { type: 'none'; until?: number }
  | ({ type: 'create'; object: KubeObject } & Applying)
  | ({ type: 'write'; goal: WriteGoal; live: KubeObject } & Applying)
  /** `cause` says why a child is released whose own marks would have it deleted. */
  | { type: 'prune' | 'release'; live: KubeObject; cause?: string }
  /** Drop it from the inventory: it is gone, or not ours. */
  | { type: 'forget'; gone: boolean }
  /** `next` is what follows, where it only has to wait. */
  | { type: 'refuse'; failure: Failure; next?: 'create' | 'prune' | 'release' };

export interface Decision {
  action: Action;
  /** Undefined where it is absent, or was not read. */
  live?: KubeObject;
  /** The drift that stands now. Undefined where it was not compared. */
  findings?: Finding[];
  /** Those of the findings that must wait because they are contested. */
  contested?: Finding[];
  /** Where allowed changes have joined it. */
  baseline?: StoredBaseline;
  hold?: ChildStatus['hold'];
}
