// The objects that a blueprint reads but does not own. Each is read once, and again when its watch says so.
import { Watch, type Selection } from '@plumbline/kube';
import type { KubeObject } from '@plumbline/model';
import { listExternals } from '@plumbline/planner';
import type { ProbedTarget } from '../workspace/target';

interface Entry {
  watch: Watch;
  objects?: Promise<KubeObject[]>;
  used: boolean;
}

export class Externals {
  private readonly entries = new Map<string, Entry>();

  constructor(
    private readonly home: ProbedTarget,
    private readonly onChange: () => void,
  ) {}

  read(selection: Selection): Promise<KubeObject[]> {
    const key = JSON.stringify(selection);
    const entry = this.entries.get(key) ?? this.open(selection);
    this.entries.set(key, entry);
    entry.used = true;
    entry.objects ??= listExternals(this.home, selection).catch((error: unknown) => {
      entry.objects = undefined;
      throw error;
    });
    return entry.objects;
  }

  /** Ends the watches that no read has used since the last call. */
  dropUnused(): void {
    for (const [key, entry] of this.entries) {
      if (!entry.used) {
        entry.watch.stop();
        this.entries.delete(key);
      }
      entry.used = false;
    }
  }

  dispose(): void {
    for (const { watch } of this.entries.values()) watch.stop();
  }

  private open(selection: Selection): Entry {
    const changed = (): void => {
      entry.objects = undefined;
      this.onChange();
    };
    const ignore = (): void => undefined;
    // While the watch is down, each of its tries stands in for it, so that an old reading never passes for current.
    const handlers = { listing: ignore, listed: ignore, failed: changed, synced: changed, changed, left: changed };
    const entry: Entry = { watch: new Watch(this.home.connection, selection, handlers), used: true };
    return entry;
  }
}
