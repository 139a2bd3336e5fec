import type { CompositionHeader, PublicationHeader } from '@plumbline/store';
import type { Home } from '../workspace/home';
import { Publisher } from './publisher';

/** A publisher for each publication of one workspace. A new generation gets a new one. */
export class Publishers {
  private readonly all = new Map<string, Publisher>();

  constructor(private readonly home: Home) {}

  follow(headers: PublicationHeader[]): void {
    for (const [id, publisher] of this.all) {
      if (headers.find((header) => header.id === id)?.generation === publisher.header.generation) continue;
      publisher.stop();
      this.all.delete(id);
    }
    for (const header of headers) {
      const publisher = this.all.get(header.id) ?? new Publisher(this.home, header);
      this.all.set(header.id, publisher);
      const wasResumed = header.pauseMark !== publisher.header.pauseMark;
      publisher.header = header;
      if (wasResumed) publisher.resume();
    }
  }

  resume(): void {
    for (const publisher of this.all.values()) publisher.resume();
  }

  passed({ owner, name }: CompositionHeader): void {
    if (owner?.type === 'root') for (const publisher of this.all.values()) publisher.passed(owner.kind, name);
  }
}
