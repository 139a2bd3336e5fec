import type { EntryHeading } from '@plumbline/model';
import { placeOf, type Told } from './message';

/** How many entries a message tells in full. */
const MAX_FIRST = 3;

export type Counted = Omit<EntryHeading, 'type'> & Pick<Told, 'type'>;

function countIn<Key>(counts: Map<Key, number>, key: Key): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

/** What one chat message says of any number of entries. It grows with their types and places, and not with them. */
export class Digest {
  count = 0;
  readonly first: Counted[] = [];
  last?: Counted;
  readonly byType = new Map<Told['type'], number>();
  /** By `workspace/composition`. */
  readonly byPlace = new Map<string, number>();

  add(heading: Counted): void {
    this.count += 1;
    if (this.first.length < MAX_FIRST) this.first.push(heading);
    this.last = heading;
    countIn(this.byType, heading.type);
    if (heading.workspace) countIn(this.byPlace, placeOf(heading));
  }
}
