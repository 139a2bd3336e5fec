// The commits that have succeeded, as a list, and what a load reads from them.
import type { HistoryDraft } from '@plumbline/model';
import type { Desired, Manifests, StoredBaseline } from '@plumbline/planner';
import type { StoredChild } from '@plumbline/store';
import type { Changes, PassStore } from '../src/inventory/pass-store';

const throughJson = <T>(value: T): T => JSON.parse(JSON.stringify(value)) as T;

export class CommitLog implements PassStore {
  readonly commits: (Changes & { at: number })[] = [];

  /** Every manifest that a revision has had. */
  readonly manifests = new Map<string, Desired>();
  readonly manifestsOf = (): Promise<Manifests> => Promise.resolve(this.manifests);

  commit(changes: Changes): Promise<boolean> {
    this.commits.push(throughJson({ ...changes, at: Date.now() }));
    return Promise.resolve(true);
  }

  readBaselines(childIds: string[]): Promise<Map<string, StoredBaseline>> {
    const baselines = this.commits
      .flatMap((commit) => commit.baselines)
      .filter((one) => childIds.includes(one.childId));
    return Promise.resolve(new Map(baselines.map((one) => [one.childId, throughJson(one.baseline as StoredBaseline)])));
  }

  get history(): HistoryDraft[] {
    return this.commits.flatMap(({ history }) => history);
  }

  /** Every state that a drift record was stored in, oldest first. */
  get recordVersions(): Changes['records'] {
    return this.commits.flatMap(({ records }) => records);
  }

  /** Each drift record as it was last stored. */
  get records(): Changes['records'] {
    return [...new Map(this.recordVersions.map((one) => [one.record.id, one])).values()];
  }

  /** A row does not hold its drift record. That is stored by itself, and found again here. */
  readInventory(): StoredChild[] {
    const unclosed = this.records.filter(({ record }) => record.closedAt === undefined);
    const rows = new Map<string, StoredChild>();
    for (const { children, removed, at } of this.commits) {
      for (const { child, intentMs = 0 } of children) {
        const leftMs = at + intentMs - Date.now();
        const record = unclosed.find(({ childId }) => childId === child.id)?.record;
        rows.set(child.id, { ...child, record, intentMs: leftMs > 0 ? leftMs : undefined });
      }
      for (const id of removed) rows.delete(id);
    }
    return throughJson([...rows.values()]);
  }
}
