// The life of a child's drift record, and the history that it writes.
import { randomUUID } from 'node:crypto';
import { MAX_CONTESTED_PATHS, summaryOf, withReverts } from '@plumbline/drift';
import {
  digestOf,
  jsonEqual,
  shortNameOf,
  shownPathOf,
  type DriftState,
  type ExactChange,
  type HistoryType,
} from '@plumbline/model';
import type { RecordState } from '@plumbline/store';
import type { Child } from '../composition/child';
import { specPhrase, type Pass } from './pass';
import { observe } from '../telemetry';

function write({ home, ledger }: Pass, child: Child, record: RecordState, type: HistoryType, counts = true): void {
  const { state, changes, message, uid } = record;
  ledger.storeRecord(child, record);
  ledger.note({ type, child: { ...child.ref, uid }, changes, message });
  if (counts) ledger.onCommit(() => home.tally.add(child.stored.ref.kind, state));
}

function open(pass: Pass, child: Child, changes: ExactChange[]): RecordState {
  const record: RecordState = {
    id: randomUUID(),
    state: 'open',
    changes,
    uid: child.stored.uid,
    detectedAt: Date.now(),
  };
  write(pass, child, record, 'drift.detected');
  return record;
}

/** A record that an earlier release wrote has no digest of a Secret's value. */
function findsTheSame(earlier: ExactChange, change: ExactChange): boolean {
  if (earlier.digest === undefined) return jsonEqual(earlier.found, change.found);
  return earlier.digest === (change.digest ?? digestOf(change.found));
}

/** A claim erases who made a change, so what was known before it is kept. */
function withEarlierBlame(change: ExactChange, earlier: ExactChange | undefined): ExactChange {
  if (change.manager || !earlier?.manager || !findsTheSame(earlier, change)) return change;
  return { ...change, manager: earlier.manager, operation: earlier.operation };
}

function repeats(change: ExactChange, earlier: ExactChange | undefined): boolean {
  if (change === earlier) return true;
  return (
    earlier?.change === change.change &&
    earlier.manager === change.manager &&
    earlier.operation === change.operation &&
    findsTheSame(earlier, change) &&
    (earlier.abridged !== undefined || jsonEqual(earlier.expected, change.expected))
  );
}

export function enterState(pass: Pass, child: Child, state: DriftState, message?: string): void {
  const { record } = child.stored;
  if (!record || record.state === state) return;
  child.stored.record = { ...record, state, message };
  if (state === 'open') pass.ledger.storeRecord(child, child.stored.record);
  else write(pass, child, child.stored.record, `drift.${state}`);
}

/** Records the drift that stands now. With an unfinished write, what no longer shows may be reverted, and stays listed. */
export function recordDrift(pass: Pass, child: Child, changes: ExactChange[], isUnfinished: boolean): void {
  const { stored } = child;
  if (!stored.record) {
    if (changes.length) stored.record = open(pass, child, changes);
    return;
  }
  const { record } = stored;
  const earlier = new Map(record.changes.map((change) => [change.path, change]));
  const paths = new Set(changes.map(({ path }) => path));
  const vanished = isUnfinished ? record.changes.filter(({ path }) => !paths.has(path)) : [];
  const current = [...changes.map((change) => withEarlierBlame(change, earlier.get(change.path))), ...vanished];
  if (!current.length) return resolveDrift(pass, child, 'it was undone by someone else, allowed or accepted');
  // Also where nothing has changed, since what was loaded may lack its larger values.
  stored.record = { ...record, changes: current };
  const isAsBefore =
    current.length === record.changes.length && current.every((change) => repeats(change, earlier.get(change.path)));
  if (!isAsBefore) write(pass, child, stored.record, 'drift.changed', false);
}

export function resolveDrift(pass: Pass, child: Child, message: string): void {
  const { stored } = child;
  if (stored.record)
    write(pass, child, { ...stored.record, state: 'resolved', message, closedAt: Date.now() }, 'drift.resolved');
  stored.record = undefined;
  stored.status.blocked = undefined;
}

/** Takes off the record what a revision has turned out to declare. */
export function recordDeclared(pass: Pass, child: Child, paths: ReadonlySet<string>): void {
  const changes = child.stored.record?.changes ?? [];
  const left = changes.filter(({ path }) => !paths.has(path));
  if (left.length < changes.length) recordDrift(pass, child, left, false);
}

function announce({ home, header, ledger }: Pass, child: Child, summary: string, count: number): void {
  const { site, settings } = home;
  const { ref, target, editedAt } = child;
  const message = `${shortNameOf(ref)}: ${summary} is reverted to ${specPhrase(header)}`;
  if (editedAt !== undefined) observe('plumbline_drift_revert_seconds', site.tenant, performance.now() - editedAt);
  ledger.onCommit(() => {
    settings.log.warn({ tenant: site.tenant, workspace: site.name, composition: header.name }, message);
    home.events.add({
      target,
      compositionId: header.id,
      child: ref,
      reason: 'ChildEditReverted',
      message,
      count,
      at: Date.now(),
    });
  });
}

/** Closes what a write has shown to be gone. What is `standing` stays on the child's unclosed record. */
export function recordRevert(pass: Pass, child: Child, standing: ReadonlySet<string>): void {
  const { stored } = child;
  const { record, status } = stored;
  const gone = record?.changes.filter(({ path }) => !standing.has(path)) ?? [];
  if (!record || !gone.length) return;
  const now = Date.now();
  const left = record.changes.filter(({ path }) => standing.has(path));
  const closing = left.length ? open(pass, child, gone) : record;
  write(pass, child, { ...closing, state: 'reverted', message: undefined, closedAt: now }, 'drift.reverted');
  stored.record = left.length ? { ...record, changes: left } : undefined;
  if (stored.record) pass.ledger.storeRecord(child, stored.record);

  const summary = summaryOf(gone);
  const count = record.uid === stored.uid ? (status.lastRevert?.count ?? 0) + 1 : 1;
  status.lastRevert = { at: now, generation: pass.header.generation, summary, count };
  const paths = gone.slice(0, MAX_CONTESTED_PATHS).map(shownPathOf);
  status.contests = withReverts(status.contests, paths, record.detectedAt, now);
  announce(pass, child, summary, count);
}
