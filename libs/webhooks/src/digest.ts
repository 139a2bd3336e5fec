import type { EntryHeading } from '@plumbline/model';
import { placeOf, type Told } from './message';

/** The first few entries are told in full, and so is the first of each further type, so that no flood hides a stall. */
const FIRST_TOLD = 3;
const MAX_TOLD = 6;

export type Counted = Omit<EntryHeading, 'type'> & Pick<Told, 'type'>;

function countIn<Key>(counts: Map<Key, number>, key: Key): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

/** What one chat message says of any number of entries. It grows with their types and places, and not with them. */
export class Digest {
  count = 0;
  readonly told: Counted[] = [];
  last?: Counted;
  readonly byType = new Map<Told['type'], number>();
  /** By `workspace/composition`. */
  readonly byPlace = new Map<string, number>();

  add(heading: Counted): void {
    this.count += 1;
    if (this.told.length < (this.byType.has(heading.type) ? FIRST_TOLD : MAX_TOLD)) this.told.push(heading);
    this.last = heading;
    countIn(this.byType, heading.type);
    if (heading.workspace) countIn(this.byPlace, placeOf(heading));
  }
}
