import type { EntryHeading } from '@plumbline/model';
import { titleOf } from './entry-text';
import { placeOf, type Told } from './message';

/** The first few entries are told in full. So are the first of each further kind, and trouble, which no flood may hide. */
const FIRST_TOLD = 3;
const MAX_TOLD = 8;
const TROUBLE: Told['type'][] = [
  'drift.contested',
  'drift.blocked',
  'hook.failed',
  'fleet.halted',
  'condition.changed',
];

export type Counted = Omit<EntryHeading, 'type'> & Pick<Told, 'type'>;

function countIn(counts: Map<string, number>, key: string): void {
  counts.set(key, (counts.get(key) ?? 0) + 1);
}

/** What one chat message says of any number of entries. It grows with their kinds and places, and not with them. */
export class Digest {
  count = 0;
  readonly told: Counted[] = [];
  last?: Counted;
  readonly types = new Set<Told['type']>();
  readonly byTitle = new Map<string, number>();
  /** By `workspace/composition`. */
  readonly byPlace = new Map<string, number>();

  add(heading: Counted): void {
    const title = titleOf(heading);
    if (this.tells(heading, this.byTitle.get(title) ?? 0)) this.told.push(heading);
    this.count += 1;
    this.last = heading;
    this.types.add(heading.type);
    countIn(this.byTitle, title);
    if (heading.workspace) countIn(this.byPlace, placeOf(heading));
  }

  private tells({ type, record }: Counted, earlierOfItsKind: number): boolean {
    // The edit is told with its user already.
    if (type === 'drift.attributed' && record && this.told.some((one) => one.record === record)) return false;
    const standsOut = earlierOfItsKind < (TROUBLE.includes(type) ? FIRST_TOLD : 1);
    return this.told.length < (standsOut ? MAX_TOLD : FIRST_TOLD);
  }
}
