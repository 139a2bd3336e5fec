// The sets of children that a pass and the conditions read, so that neither has to scan them all.
import { unreadinessIn } from '@plumbline/model';
import { awaitsRollout, isGuarded, isLeaving, isOutOfOrder } from '../child/state';
import type { Child } from './child';

const IS_IN = {
  dirty: ({ state }) => state.isDirty,
  toApply: ({ state }) => state.wanted.type === 'apply',
  /** They are to be applied, and have no row yet. */
  unlisted: ({ state }) => state.wanted.type === 'apply' && !state.isStored,
  dueHooks: ({ state }) => state.wanted.type === 'apply' && isOutOfOrder(state),
  toRemove: ({ state }) => isLeaving(state),
  disposed: ({ state }) => isLeaving(state) && isOutOfOrder(state),
  unconfirmed: ({ state }) => state.stored.status.awaitsConfirmation === true,
  awaitingRollout: ({ state }) => awaitsRollout(state),
  /** They are workloads whose pods may need a child that leaves. */
  rollingOut: ({ state }) => {
    const { uses, formerUses, inherited } = state.stored.status;
    return !isLeaving(state) && (uses ?? formerUses ?? inherited) !== undefined;
  },
  /** A pod that uses one of them needs further objects. */
  needing: ({ state }) => Boolean(state.stored.status.needs?.length),
  /** They run the pod template of another workload. */
  following: ({ state }) => state.stored.status.follows !== undefined,
  timed: ({ state }) => state.dueAt !== undefined,
  failing: ({ state }) => state.stored.status.failure !== undefined,
  /** The server has dropped fields of theirs. */
  partlyStored: ({ state }) => state.stored.status.unstored !== undefined,
  unready: ({ state }) => unreadinessIn(state.stored.status) !== undefined && !isLeaving(state),
  /** They are claims whose readiness depends on their class. */
  unbound: ({ state }) => state.stored.status.unready?.storageClass !== undefined && !isLeaving(state),
  /** A write of theirs has no stored outcome. */
  unfinished: ({ state }) => state.stored.intent !== undefined,
  drifted: ({ state }) => state.stored.record !== undefined,
  /** Their baseline has changes that a rule allows. */
  keeping: ({ state }) => isGuarded(state) && state.stored.status.keeps !== undefined,
  /** What is allowed of them rests on a referrer outside the composition. */
  namedFromOutside: ({ state }) => state.stored.status.outsideReferrers !== undefined,
  /** Their last revert still shows in the conditions. */
  reverted: ({ state }) => Boolean(state.stored.status.lastRevert?.summary),
  /** Their edits would go unseen. */
  blind: ({ state, watch }) => isGuarded(state) && (watch.informer?.error ?? state.retries.read) !== undefined,
  /** They have not been compared yet, or their informer is still starting. */
  unchecked: ({ state, watch }) => isGuarded(state) && (!watch.informer?.listed || state.seenDigest === undefined),
} satisfies Record<string, (child: Child) => boolean>;

type Name = keyof typeof IS_IN;
const NAMES = Object.keys(IS_IN) as Name[];

const NONE: ReadonlySet<Child> = new Set();

/** Most indexes of most compositions are empty, and an empty Set has five times the size of this. */
class Index {
  private children?: Set<Child>;

  constructor(private readonly isIn: (child: Child) => boolean) {}

  get size(): number {
    return this.children?.size ?? 0;
  }

  has(child: Child): boolean {
    return this.children?.has(child) ?? false;
  }

  [Symbol.iterator](): Iterator<Child> {
    return (this.children ?? NONE).values();
  }

  update(child: Child): void {
    if (this.isIn(child)) (this.children ??= new Set()).add(child);
    else this.delete(child);
  }

  delete(child: Child): void {
    if (this.children?.delete(child) && !this.children.size) this.children = undefined;
  }
}

export type IndexSets = { readonly [name in Name]: Omit<Index, 'update' | 'delete'> };

export class Indexes {
  /** Hears of every child that may have changed, or has left. */
  onChange?: (child: Child) => void;
  readonly sets = Object.fromEntries(NAMES.map((name) => [name, new Index(IS_IN[name])])) as Record<Name, Index>;
  private readonly all = Object.values(this.sets);

  update(child: Child): void {
    for (const index of this.all) index.update(child);
    this.onChange?.(child);
  }

  remove(child: Child): void {
    for (const index of this.all) index.delete(child);
    this.onChange?.(child);
  }
}
