// The life of a child's drift record, and the history that it writes. A child has at most one record that is not closed.
import { MAX_CONTESTED_PATHS, summaryOf, withReverts } from '@plumbline/drift';
import { IRREVERSIBLE, jsonEqual, NARROWED, shownPathOf, type DriftState, type ExactChange } from '@plumbline/model';
import { findsTheSame } from '@plumbline/planner';
import { listedAtOf, type RecordState } from '@plumbline/store';
import { childRefOf, withStatus, type ChildState } from './state';
import type { Draft, Entry } from './transition';

function store(child: Draft, record: RecordState, type: Entry['type'], message = record.message): void {
  const { id, state, changes, uid } = record;
  child.records.push(record);
  child.history.push({ type, record: id, child: { ...childRefOf(child.state), uid }, changes, message });
  if (type !== 'drift.changed') child.notices.push({ type: 'recorded', state });
}

function openRecord(child: Draft, changes: ExactChange[]): RecordState {
  const { newId, now } = child.context;
  const record: RecordState = { id: newId(), state: 'open', changes, uid: child.stored.uid, detectedAt: now };
  store(child, record, 'drift.detected');
  return record;
}

/** The first step of a revert takes the field from its editor. If the revert ends there, only the record still names them. */
function withEarlierManager(change: ExactChange, earlier: ExactChange | undefined): ExactChange {
  if (change.manager || !earlier?.manager || !findsTheSame(earlier, change)) return change;
  return { ...change, manager: earlier.manager, operation: earlier.operation };
}

/** The same value under another manager has been set again, and so may have another author. */
function isSameEdit(earlier: ExactChange, change: ExactChange): boolean {
  if (change === earlier) return true;
  return earlier.manager === change.manager && earlier.operation === change.operation && findsTheSame(earlier, change);
}

function repeats(change: ExactChange, earlier: ExactChange | undefined): boolean {
  if (change === earlier) return true;
  return (
    earlier?.change === change.change &&
    isSameEdit(earlier, change) &&
    (earlier.abridged !== undefined || jsonEqual(earlier.expected, change.expected))
  );
}

function listingTimes(
  before: RecordState,
  earlier: Map<string, ExactChange>,
  changes: ExactChange[],
  now: number,
): RecordState['listedAt'] {
  const times = changes.map((change): [string, number] => {
    const listed = earlier.get(change.path);
    const path = shownPathOf(change);
    return [path, listed && isSameEdit(listed, change) ? listedAtOf(before, path) : now];
  });
  return times.every(([, at]) => at === before.detectedAt) ? undefined : Object.fromEntries(times);
}

/** Says why the record is not closed yet. A return to `open` has no history entry. */
export function moveRecordTo(
  child: Draft,
  state: Exclude<DriftState, 'reverted' | 'resolved'>,
  message?: string,
): void {
  const before = child.stored.record;
  if (!before || before.state === state) return;
  const record = { ...before, state, message };
  child.setStored({ record });
  if (state === 'open') child.records.push(record);
  else store(child, record, `drift.${state}`);
}

/**
 * Makes the record list the drift that stands now. While a write is unfinished, a change that no longer shows may be
 * one that the write has reverted. It stays listed, so that it is closed as reverted and not as resolved.
 */
export function recordDrift(child: Draft, changes: ExactChange[], hasUnfinishedWrite: boolean): void {
  const before = child.stored.record;
  if (!before) {
    if (changes.length) child.setStored({ record: openRecord(child, changes) });
    return;
  }
  const earlier = new Map(before.changes.map((change) => [change.path, change]));
  const paths = new Set(changes.map(({ path }) => path));
  const vanished = hasUnfinishedWrite ? before.changes.filter(({ path }) => !paths.has(path)) : [];
  const current = [...changes.map((change) => withEarlierManager(change, earlier.get(change.path))), ...vanished];
  if (!current.length) return resolveDrift(child, 'it was undone by someone else, allowed or accepted');

  // The new changes replace the old even where they are the same, since a loaded record may lack its larger values.
  const hasNothingNew = current.every((change) => repeats(change, earlier.get(change.path)));
  const isAsBefore = hasNothingNew && current.length === before.changes.length;
  const listedAt = isAsBefore ? before.listedAt : listingTimes(before, earlier, current, child.context.now);
  const record = { ...before, changes: current, listedAt };
  child.setStored({ record });
  if (!isAsBefore) store(child, record, 'drift.changed', hasNothingNew ? NARROWED : record.message);
}

/** Closes the record of drift that has ended without a revert. */
export function resolveDrift(child: Draft, message: string): void {
  const { record } = child.stored;
  if (record) store(child, { ...record, state: 'resolved', message, closedAt: child.context.now }, 'drift.resolved');
  child.setStored({ record: undefined });
  child.setStatus({ blocked: undefined });
}

/** Records and resolves at once the edits that cannot be undone. Where other edits have the child's record, they get their own. */
export function recordIrreversible(child: Draft, changes: ExactChange[]): void {
  if (!changes.length) return;
  const message = IRREVERSIBLE;
  const paths = new Set(changes.map(({ path }) => path));
  if (child.stored.record?.changes.some(({ path }) => !paths.has(path))) {
    const record = openRecord(child, changes);
    return store(child, { ...record, state: 'resolved', message, closedAt: child.context.now }, 'drift.resolved');
  }
  recordDrift(child, changes, false);
  resolveDrift(child, message);
}

/** Takes off the record the edits at these paths, which the manifest just applied has turned out to declare or allow. */
export function recordSettled(child: Draft, paths: ReadonlySet<string>): void {
  const changes = child.stored.record?.changes ?? [];
  const left = changes.filter(({ path }) => !paths.has(path));
  if (left.length < changes.length) recordDrift(child, left, false);
}

/**
 * Writes `drift.reverted` for the changes that a write has removed. Where some are still `standing`, they keep the
 * child's record, and the reverted ones get a record of their own, which is opened and closed at once.
 */
export function recordRevert(child: Draft, standing: ReadonlySet<string>): void {
  const { record, status, uid } = child.stored;
  const { now, generation } = child.context;
  const reverted = record?.changes.filter(({ path }) => !standing.has(path)) ?? [];
  if (!record || !reverted.length) return;

  const left = record.changes.filter(({ path }) => standing.has(path));
  const closing = left.length ? openRecord(child, reverted) : record;
  store(child, { ...closing, state: 'reverted', message: undefined, closedAt: now }, 'drift.reverted');
  const stillOpen = left.length ? { ...record, changes: left } : undefined;
  child.setStored({ record: stillOpen });
  if (stillOpen) child.records.push(stillOpen);

  const summary = summaryOf(reverted);
  const count = record.uid === uid ? (status.lastRevert?.count ?? 0) + 1 : 1;
  const paths = reverted.slice(0, MAX_CONTESTED_PATHS).map(shownPathOf);
  child.setStatus({
    lastRevert: { at: now, generation, summary, count },
    contests: withReverts(status.contests, paths, record.detectedAt, now),
  });
  child.notices.push({ type: 'reverted', summary, count });
}

/** Its last revert no longer shows in the ComponentDrift condition. The count of its reverts goes on. */
export function revertExpired(state: ChildState): ChildState {
  const { lastRevert } = state.stored.status;
  return withStatus(state, { lastRevert: lastRevert && { ...lastRevert, summary: '' } });
}
