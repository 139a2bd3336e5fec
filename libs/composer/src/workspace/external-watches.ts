// The objects that blueprints read but do not own, in one target. Compositions that read the same share a watch and a list.
import { Watch, type Connection, type Selection } from '@plumbline/kube';
import { cached, type KubeObject } from '@plumbline/model';
import { listExternals } from '@plumbline/planner';

export class ExternalWatch {
  readonly readers = new Set<() => void>();
  private readonly watch: Watch;
  private objects?: Promise<KubeObject[]>;

  constructor(
    private readonly connection: Connection,
    private readonly selection: Selection,
    private readonly onClosed: () => void,
  ) {
    const changed = (): void => {
      this.objects = undefined;
      for (const onChange of this.readers) onChange();
    };
    const ignore = (): void => undefined;
    // While the watch is down, each of its tries stands in for it, so that an old reading never passes for current.
    const handlers = { listing: ignore, listed: ignore, failed: changed, synced: changed, changed, left: changed };
    this.watch = new Watch(connection, selection, handlers);
  }

  /** The objects are read once, and again when the watch says so. */
  read(): Promise<KubeObject[]> {
    return (this.objects ??= listExternals(this.connection, this.selection).catch((error: unknown) => {
      this.objects = undefined;
      throw error;
    }));
  }

  leave(onChange: () => void): void {
    if (!this.readers.delete(onChange) || this.readers.size) return;
    this.watch.stop();
    this.onClosed();
  }
}

export class ExternalWatches {
  private readonly watches = new Map<string, ExternalWatch>();

  constructor(private readonly connection: Connection) {}

  /** `onChange` hears of the objects until it leaves the watch. */
  async join(given: Selection, onChange: () => void): Promise<ExternalWatch> {
    // Each root gives its own namespace, also for a kind that has none. The read that follows reports a failure.
    const resource = await this.connection.discovery.find(given.apiVersion, given.kind).catch(() => undefined);
    const selection = resource?.namespaced === false ? { ...given, namespace: undefined } : given;
    const key = JSON.stringify(selection);
    const watch = cached(
      this.watches,
      key,
      () => new ExternalWatch(this.connection, selection, () => this.watches.delete(key)),
    );
    watch.readers.add(onChange);
    return watch;
  }
}
