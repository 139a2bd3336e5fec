// The step of a child from one state to the next, with all that has to be stored together with it.
import type { Actor, ChildStatus, DriftState, HistoryDraft } from '@plumbline/model';
import type { ReadinessRules, StoredBaseline } from '@plumbline/planner';
import type { RecordState, StoredChild } from '@plumbline/store';
import { dueBy, withStatus, withStored, type ChildState } from './state';

/** A history entry. The unit of work adds the composition that it is about, and by default its newest revision. */
export type Entry = Omit<HistoryDraft, 'workspace' | 'composition'>;

/** Who submitted a revision, for the history entries of its writes. */
export interface Authorship extends Readonly<Actor> {
  readonly source?: string;
}

/** What is told outside Postgres, and so only once the commit has succeeded. */
export type Notice =
  | { readonly type: 'recorded'; readonly state: DriftState }
  /** `count` is that of all the child's reverts. */
  | { readonly type: 'reverted'; readonly summary: string; readonly count: number }
  | { readonly type: 'holdRefused'; readonly warning: string }
  /** The hold annotation says `from`, and should say `to`. Undefined stands for no annotation. */
  | { readonly type: 'holdEnd'; readonly from: string | undefined; readonly to: string | undefined };

export interface Transition {
  readonly state: ChildState;
  /** The child leaves the inventory. */
  readonly isForgotten: boolean;
  readonly history: readonly Entry[];
  /** Each drift record that has opened, changed or closed. Of two with one id, the later counts. */
  readonly records: readonly RecordState[];
  readonly baseline?: StoredBaseline;
  readonly notices: readonly Notice[];
}

/** All that a transition knows of the world besides its child. */
export interface TransitionContext {
  /** In epoch milliseconds. */
  readonly now: number;
  /** The same moment on the monotonic clock. */
  readonly monotonicNow: number;
  /** How long a write that is recorded now may reach its workspace. */
  readonly writeWindowMs: number;
  readonly newId: () => string;
  readonly salt: string;
  /** The id of the composition's own workspace, which every child bears as a label. */
  readonly homeId: string;
  readonly generation: number;
  readonly authorship: Authorship;
  /** Of the service's own drift rules. */
  readonly rulesDigest: string;
  readonly allowsHold: boolean;
  readonly hasBlueprint: boolean;
  /** The spec's own. */
  readonly readiness?: ReadinessRules;
}

/** A transition while it is being put together. Only the function that made it can reach it until it is returned. */
export class Draft implements Transition {
  isForgotten = false;
  readonly history: Entry[] = [];
  readonly records: RecordState[] = [];
  baseline?: StoredBaseline;
  readonly notices: Notice[] = [];

  constructor(
    public state: ChildState,
    readonly context: TransitionContext,
  ) {}

  get stored(): StoredChild {
    return this.state.stored;
  }

  set(change: Partial<ChildState>): void {
    this.state = { ...this.state, ...change };
  }

  setStored(change: Partial<StoredChild>): void {
    this.state = withStored(this.state, change);
  }

  setStatus(change: ChildStatus): void {
    this.state = withStatus(this.state, change);
  }

  dueBy(at: number | undefined): void {
    this.state = dueBy(this.state, at);
  }
}
