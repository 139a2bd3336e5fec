// Gathers what transitions have to store, and stores it in one statement: whole or not at all.
import { storableText, type CompositionStatus, type HistoryDraft } from '@plumbline/model';
import type { StoredBaseline } from '@plumbline/planner';
import type { CompositionHeader } from '@plumbline/store';
import { childRefOf } from '../child/state';
import type { Entry, Transition } from '../child/transition';
import type { Home } from '../workspace/home';
import { Superseded } from '../workspace/superseded';
import { announcementOf } from './announcements';
import type { Child } from './child';
import type { Changes, PassStore } from './pass-store';

/** The composition as one pass read it. A commit is refused where Postgres has moved on from that. */
export interface Basis {
  readonly home: Home;
  readonly header: CompositionHeader;
  readonly store: PassStore;
}

/** What the last commit of a pass stores besides. Each is undefined where it has not changed. */
export interface Conclusion {
  readonly status?: CompositionStatus;
  /** The header's `requested` counter, which this pass has answered. */
  readonly served?: number;
}

export function draftOf({ home, header }: Basis, { message, ...entry }: Entry): HistoryDraft {
  const generation = entry.generation ?? header.generation;
  const about = { workspace: home.workspace.name, composition: header.name, generation };
  return { message: message && storableText(message, 2000), ...entry, ...about };
}

export class UnitOfWork {
  /** Their rows are read at the commit, so each is stored as it is by then. */
  private readonly children = new Set<Child>();
  private readonly baselines = new Map<string, StoredBaseline>();
  private readonly records = new Map<string, Changes['records'][number]>();
  private removed: string[] = [];
  private history: HistoryDraft[] = [];
  private readonly writesTo = new Set<string>();
  private afterwards: (() => void)[] = [];
  private conclusion: Conclusion = {};

  /** A newer revision refuses `decisions`, since its rules might decide differently. It never refuses `outcomes`. */
  constructor(
    private readonly basis: Basis,
    private readonly content: 'decisions' | 'outcomes',
  ) {}

  /** Takes all of a transition but the child's row. */
  add(child: Child, { state, isForgotten, history, records, baseline, notices }: Transition): void {
    const childId = state.stored.id;
    for (const entry of history) this.note(entry);
    for (const record of records) this.records.set(record.id, { childId, child: childRefOf(state), record });
    for (const notice of notices) this.afterCommit(announcementOf(this.basis, child, notice));
    if (isForgotten) this.removed.push(childId);
    else if (baseline) this.baselines.set(childId, baseline);
  }

  save(child: Child): void {
    this.children.add(child);
  }

  /** A write to this workspace follows the commit. A pause, a newer revision or a deletion then refuses the commit. */
  willWriteTo(targetId: string): void {
    this.writesTo.add(targetId);
  }

  note(entry: Entry): void {
    this.history.push(draftOf(this.basis, entry));
  }

  conclude(conclusion: Conclusion): void {
    this.conclusion = conclusion;
  }

  afterCommit(effect: () => void): void {
    this.afterwards.push(effect);
  }

  /**
   * Throws `Superseded` where Postgres refuses. With nothing to store, Postgres is not asked. What is added from now on
   * goes into the next commit.
   */
  async commit(): Promise<void> {
    const changes = this.isEmpty() ? undefined : this.changes();
    const effects = this.afterwards;
    this.clear();
    if (changes && !(await this.basis.store.commit(changes))) throw new Superseded();
    for (const effect of effects) effect();
  }

  private clear(): void {
    for (const gathered of [this.children, this.baselines, this.records, this.writesTo]) gathered.clear();
    this.removed = [];
    this.history = [];
    this.afterwards = [];
    this.conclusion = {};
  }

  private isEmpty(): boolean {
    const { children, baselines, records, removed, history, writesTo, conclusion } = this;
    const size = children.size + baselines.size + records.size + removed.length + history.length + writesTo.size;
    return !size && !conclusion.status && conclusion.served === undefined;
  }

  private changes(): Changes {
    const now = performance.now();
    const rowOf = ({ state: { stored, intentUntil = 0 } }: Child): Changes['children'][number] => ({
      child: stored,
      intentMs: intentUntil > now ? Math.ceil(intentUntil - now) : undefined,
    });
    return {
      children: [...this.children].map(rowOf),
      baselines: [...this.baselines].map(([childId, baseline]) => ({ childId, baseline })),
      removed: this.removed,
      records: [...this.records.values()],
      history: this.history,
      writesTo: [...this.writesTo],
      hasFindings: this.content === 'decisions' && this.records.size > 0,
      ...this.conclusion,
    };
  }
}
