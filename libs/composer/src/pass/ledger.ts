// Gathers what a step of a pass has to store, and stores it at once.
import { storableText, type CompositionStatus, type HistoryDraft } from '@plumbline/model';
import type { StoredBaseline } from '@plumbline/planner';
import { commitPass, type CompositionHeader, type Load, type PassChanges, type RecordState } from '@plumbline/store';
import type { Child } from '../composition/child';
import type { Home } from '../workspace/home';

/** Postgres has refused a commit: the lease is lost, or a pause or a revision came first. */
export class Superseded extends Error {}

export interface Authorship {
  actor: string;
  source?: string;
}

interface Conclusion {
  status?: CompositionStatus;
  served?: number;
}

export class Ledger {
  private readonly children = new Set<Child>();
  private readonly baselines = new Map<string, StoredBaseline>();
  private readonly records = new Map<string, PassChanges['records'][number]>();
  private readonly writesTo = new Set<string>();
  private readonly removed: string[] = [];
  private readonly history: HistoryDraft[] = [];
  private readonly afterwards: (() => void)[] = [];

  constructor(
    private readonly home: Home,
    private readonly header: CompositionHeader,
    private readonly load: Load,
    private readonly holdsOutcomes = false,
  ) {}

  /** An empty one, for what comes of the writes. */
  forOutcomes(): Ledger {
    return new Ledger(this.home, this.header, this.load, true);
  }

  store(child: Child): void {
    this.children.add(child);
  }

  intend(child: Child): void {
    this.store(child);
    this.writesTo.add(child.target.id);
  }

  storeBaseline(child: Child, baseline: StoredBaseline): void {
    this.store(child);
    this.baselines.set(child.stored.id, baseline);
  }

  remove(child: Child): void {
    this.children.delete(child);
    this.baselines.delete(child.stored.id);
    this.removed.push(child.stored.id);
  }

  storeRecord(child: Child, record: RecordState): void {
    this.records.set(record.id, { childId: child.stored.id, child: child.ref, record });
  }

  note({ message, ...entry }: Omit<HistoryDraft, 'workspace' | 'composition' | 'generation'>): void {
    const { name: composition, generation } = this.header;
    this.history.push({
      ...entry,
      workspace: this.home.site.name,
      composition,
      generation,
      message: message && storableText(message, 2000),
    });
  }

  /** For what must not happen unless the commit does: Events, log lines and counts. */
  onCommit(effect: () => void): void {
    this.afterwards.push(effect);
  }

  async commit(conclusion: Conclusion = {}): Promise<void> {
    const isEmpty = !(this.children.size + this.records.size + this.removed.length + this.history.length);
    if (!isEmpty || conclusion.status || conclusion.served !== undefined) await this.send(conclusion);
    for (const effect of this.afterwards) effect();
  }

  private async send(conclusion: Conclusion): Promise<void> {
    const now = performance.now();
    const remaining = ({ stored, intentUntil = 0 }: Child): number | undefined =>
      stored.intent && intentUntil > now ? Math.ceil(intentUntil - now) : undefined;
    const changes: PassChanges = {
      load: this.load,
      children: [...this.children].map((child) => ({ child: child.stored, intentMs: remaining(child) })),
      baselines: [...this.baselines].map(([childId, baseline]) => ({ childId, baseline })),
      removed: this.removed,
      records: [...this.records.values()],
      history: this.history,
      writesTo: [...this.writesTo],
      hasFindings: this.records.size > 0 && !this.holdsOutcomes,
      ...conclusion,
    };
    if (!(await commitPass(this.home.settings.db, this.home.lease, this.header, changes))) throw new Superseded();
    for (const child of this.children) child.isStored = true;
  }
}
