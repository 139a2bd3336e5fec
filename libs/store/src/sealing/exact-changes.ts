// What a drift record keeps sealed beside its masked and bounded changes: enough to accept the edit, and to know it
// again after a restart.
import { digestOf, jsonBytes, jsonEqual, mapPaced, recordingOf } from '@plumbline/model';
import type { Change, DriftState, ExactChange, Json } from '@plumbline/model';
import type { Database } from '../database';
import { pack, unpack } from './packing';

/** The most that one record keeps of real values. */
const MAX_VALUES_BYTES = 256 * 1024;
/** Up to this size, a value costs no more than its digest. */
const SHORT_BYTES = 32;

/** An abridged change notes its position among the record's clear changes. */
type SealedChange = Omit<ExactChange, 'abridged'> & { abridged?: { position?: number } };

const contextOf = (id: string): string => `drift:${id}`;

const sizeOf = (value: Json | undefined): number => (value === undefined ? 0 : jsonBytes(value));

/** Keeps values while there is room. `found` goes last, since it is what an accept needs. */
class Abridger {
  private room = MAX_VALUES_BYTES;

  constructor(private readonly positions: Map<ExactChange, number>) {}

  abridge(change: ExactChange): SealedChange {
    const { expected, found, abridged, ...rest } = change;
    const foundBytes = sizeOf(found);
    if (!abridged && this.takes(foundBytes + sizeOf(expected))) return { ...rest, expected, found };
    const short = { ...rest, abridged: { position: this.positions.get(change) } };
    return this.takes(foundBytes) ? { ...short, found } : { ...short, digest: rest.digest ?? digestOf(found) };
  }

  private takes(bytes: number): boolean {
    if (bytes <= SHORT_BYTES) return true;
    if (bytes > this.room) return false;
    this.room -= bytes;
    return true;
  }
}

/**
 * Returns undefined where the clear changes say it all, or the record can no longer be accepted. An unclosed record
 * keeps every path, which is affordable since a child has only one. A closed record keeps the paths that it lists.
 */
export async function sealChanges(
  db: Database,
  { id, state, changes }: { id: string; state: DriftState; changes: readonly ExactChange[] },
): Promise<Buffer | undefined> {
  const { changes: clear, positions } = recordingOf(changes);
  if (state === 'resolved' || jsonEqual(changes as unknown as Json, clear as unknown as Json)) return undefined;
  const abridger = new Abridger(positions);
  // The smallest go first, so that a large value takes no room from a password.
  const listed = [...positions.keys()].map((change) => ({ change, bytes: sizeOf(change.found) }));
  const smallestFirst = listed.sort((a, b) => a.bytes - b.bytes).map(({ change }) => change);
  const sealed = new Map(smallestFirst.map((change) => [change, abridger.abridge(change)]));
  const kept = state === 'reverted' ? [...positions.keys()] : changes;
  const lines = await mapPaced(kept, (change) => sealed.get(change) ?? abridger.abridge(change));
  return (await pack(db, lines)).seal(contextOf(id));
}

export async function openChanges(
  db: Database,
  id: string,
  clear: Change[],
  sealed: Uint8Array | null,
): Promise<ExactChange[]> {
  if (!sealed) return clear;
  const lines = (await unpack(db, sealed, contextOf(id))) as SealedChange[];
  return lines.map(({ abridged, ...change }) =>
    abridged ? { ...change, abridged: { recorded: clear[abridged.position ?? -1] } } : change,
  );
}
