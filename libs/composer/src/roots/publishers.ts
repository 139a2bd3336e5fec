import type { CompositionHeader, PublicationHeader } from '@plumbline/store';
import type { Home } from '../workspace/home';
import { Publisher } from './publisher';

/** A publisher for each publication of one workspace. A new generation gets a new one. */
export class Publishers {
  private readonly all = new Map<string, Publisher>();

  constructor(private readonly home: Home) {}

  get mayExport(): boolean {
    return [...this.all.values()].some((publisher) => publisher.mayExport);
  }

  /** Makes the running publishers match `headers`, which are all the publications that Postgres shows. */
  follow(headers: PublicationHeader[]): void {
    for (const [id, publisher] of this.all) {
      if (headers.find((header) => header.id === id)?.generation === publisher.header.generation) continue;
      publisher.stop();
      this.all.delete(id);
    }
    for (const header of headers) {
      const publisher = this.all.get(header.id) ?? new Publisher(this.home, header);
      this.all.set(header.id, publisher);
      publisher.follow(header);
    }
  }

  wake(): void {
    for (const publisher of this.all.values()) publisher.wake();
  }

  /** Wakes the root that owns this composition, if one does, so that its status shows what a pass has done. */
  wakeRootOf({ owner, name }: CompositionHeader): void {
    if (owner?.type !== 'root') return;
    for (const publisher of this.all.values()) publisher.wakeRoot(owner.kind, name);
  }

  stop(): void {
    this.follow([]);
  }
}
