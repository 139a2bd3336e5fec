// One object whose trail is being kept: the looks that the composer has taken at it, and the edits that follow from them.
import { randomUUID } from 'node:crypto';
import { QUIET_MS, Trail, type Look } from '@plumbline/audit';
import { groupBy, jsonEqual, mapPaced, parsePath, shownPathOf, valueAt } from '@plumbline/model';
import type { ExactChange, HistoryDraft, KubeObject, ObjectRef } from '@plumbline/model';
import { publicChanges, type Compared } from '@plumbline/planner';
import { listedAtOf, type BurstState, type RecordState, type StoredBurst, type StoredEdit } from '@plumbline/store';

/** A revert may move changes to a record of their own. A slower one than this does not keep their user from being named. */
const WRITE_PATIENCE_MS = 2000;
/** After this long without a change, whatever a trail still waits for will not come. */
const GIVE_UP_MS = 60_000;

/** A history entry that lists changes, with its record as it then was. */
export interface Listing {
  readonly entry: HistoryDraft;
  readonly record: RecordState | undefined;
}

/** A look, with the entries that list what it found. Of two that list one change, the later counts. */
export interface TakenLook extends Look {
  readonly baseline: KubeObject;
  readonly compared: Compared;
  /** The child's record as it was before the look. */
  readonly earlierRecord: RecordState | undefined;
  readonly listings: Listing[];
  /** When its entries were committed, on the monotonic clock. */
  recordedAt?: number;
  awaitsWrite: boolean;
}

/** The watch that shows an object. */
export interface TrailSource {
  /** The object's version as far as the watch knows: null if it has left, and undefined while the watch is down. */
  versionOf(ref: ObjectRef): string | null | undefined;
  /** A change of the object is still to be looked at. */
  isAwaitingLook(ref: ObjectRef): boolean;
}

export function editOf(uid: string, { entry, record }: Listing, changes: ExactChange[]): StoredEdit {
  const { workspace, composition, generation, child } = entry;
  const about = { workspace, composition, generation, child, record: record?.id };
  return { id: randomUUID(), uid, record, entry: { type: 'drift.attributed', ...about, changes } };
}

function listingTimesOf(record: RecordState | undefined): Map<string, number> {
  return new Map(record?.changes.map(shownPathOf).map((path) => [path, listedAtOf(record, path)]));
}

export class Followed {
  readonly trail = new Trail();
  source?: TrailSource;
  /** When it last had a step, or else when it was first followed. All times here are on the monotonic clock. */
  changedAt = performance.now();
  /** How many writes of ours to it are out. */
  writes = 0;
  /** Only a burst with an edit on record is stored. */
  hasEdits = false;
  private readonly burstId = randomUUID();
  private looks: TakenLook[] = [];

  constructor(
    readonly uid: string,
    readonly ref: ObjectRef,
  ) {}

  /** Nothing has happened to it for a while, and nothing is under way. */
  get isQuiet(): boolean {
    if (this.writes > 0 || this.looks.length > 0 || performance.now() - this.changedAt < QUIET_MS) return false;
    return !this.source?.isAwaitingLook(this.ref);
  }

  get hasEditsToTake(): boolean {
    return this.looks[0] !== undefined && this.isReady(this.looks[0]);
  }

  get isOverdue(): boolean {
    return performance.now() - this.changedAt >= GIVE_UP_MS;
  }

  /** A child has one look at a time, so an earlier one that is not recorded by now has had its commit refused. */
  add(look: TakenLook): void {
    this.looks = this.looks.filter(({ recordedAt }) => recordedAt !== undefined);
    for (const earlier of this.looks) earlier.awaitsWrite = false;
    this.looks.push(look);
  }

  /** The edits of those looks that are on record, and that the watch has caught up with. Each is given once. */
  async takeEdits(): Promise<StoredEdit[]> {
    const edits: StoredEdit[] = [];
    while (this.hasEditsToTake) edits.push(...(await this.editsOf(this.looks.shift()!)));
    if (edits.length) this.hasEdits = true;
    return edits;
  }

  stored(state: BurstState): StoredBurst {
    const { burstId: id, uid, ref, trail } = this;
    return {
      id,
      uid,
      ref,
      lastVersion: trail.version!,
      state: trail.isWhole ? state : 'broken',
      burst: trail.burst()!,
    };
  }

  private isReady({ recordedAt, awaitsWrite, version }: TakenLook): boolean {
    if (recordedAt === undefined || !this.trail.hasWatched(version)) return false;
    return !awaitsWrite || performance.now() - recordedAt >= WRITE_PATIENCE_MS;
  }

  private async editsOf(look: TakenLook): Promise<StoredEdit[]> {
    const authorOf = this.trail.authorsFor(look);
    const listed = new Map(look.listings.flatMap((one) => one.entry.changes!.map((change) => [change, one] as const)));
    const found = await mapPaced(listed, ([change, listing]) => {
      const path = parsePath(change.path);
      const author = path.length ? authorOf(path) : undefined;
      return author ? [{ change, listing, path, ...author }] : [];
    });
    const authored = found.flat();

    // Where an earlier edit has had a part in a map or a list, this edit is only the step from what that one left.
    const steps = authored.filter(({ path, builtOn }) => builtOn && !jsonEqual(builtOn, valueAt(look.baseline, path)));
    const findings = steps.map(({ path, builtOn }) => ({
      path,
      expected: builtOn,
      found: valueAt(look.content, path),
    }));
    const stepChanges = await publicChanges(findings, look.compared);
    const stepOf = new Map(steps.map(({ change }, at) => [change, stepChanges[at]!]));
    const earlierTimes = listingTimesOf(steps.length ? look.earlierRecord : undefined);

    const byEdit = groupBy(authored, ({ listing, version }) => `${listing.record?.id} ${version}`);
    return [...byEdit.values()].map((parts) => {
      const { listing, version } = parts[0]!;
      const changes = parts.map(({ change }) => {
        const step = stepOf.get(change);
        return step ? { ...change, change: step.change, expected: step.expected } : change;
      });
      const paths = parts.flatMap(({ change }) => (stepOf.has(change) ? shownPathOf(change) : []));
      const buildsOn = new Map(paths.map((path) => [path, earlierTimes.get(path) ?? 0]));
      return { ...editOf(this.uid, listing, changes), burstId: this.burstId, version, buildsOn };
    });
  }
}
