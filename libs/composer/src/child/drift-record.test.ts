import { digestOf, type ExactChange } from '@plumbline/model';
import type { RecordState } from '@plumbline/store';
import {
  CHILD_REF,
  COLOR,
  CONTEXT,
  entryOf,
  FAILURE,
  GUARDED,
  NO_EFFECTS,
  NOW,
  patched,
  plain,
  RECORD,
  SIZE,
} from '../../test/examples';
import { moveRecordTo, recordSettled, recordDrift, recordRevert, resolveDrift, revertExpired } from './drift-record';
import type { ChildState } from './state';
import { Draft, type Transition } from './transition';

const withRecord = (record: RecordState): ChildState => patched(GUARDED, { stored: { record } });
const listing = (...changes: ExactChange[]): RecordState => ({ ...RECORD, changes });

function after(state: ChildState, step: (child: Draft) => void): Transition {
  const child = new Draft(state, CONTEXT);
  step(child);
  return plain(child);
}

// Stored entries are known by it.
const NARROWED = 'no further edit: some of its changes were undone by someone else, allowed or accepted';

describe('the drift that stands now', () => {
  const black = { ...COLOR, found: 'black' };
  const ownerless = { ...COLOR, manager: null, operation: null };
  const secret = { ...COLOR, expected: 'masked', found: 'masked', digest: digestOf('red') };

  test('opens a record', () => {
    const record = { ...RECORD, id: 'new-record', detectedAt: NOW };
    expect(after(GUARDED, (child) => recordDrift(child, [COLOR], false))).toEqual({
      state: withRecord(record),
      isForgotten: false,
      records: [record],
      history: [{ type: 'drift.detected', record: record.id, child: CHILD_REF, changes: [COLOR] }],
      notices: [{ type: 'recorded', state: 'open' }],
    });
  });

  test('opens none if there is none', () => {
    expect(after(GUARDED, (child) => recordDrift(child, [], true))).toEqual({ ...NO_EFFECTS, state: GUARDED });
  });

  type Row = [name: string, listed: ExactChange[], found: ExactChange[], isUnfinished: boolean, next: ExactChange[]];

  test.each<Row>([
    ['a further path', [COLOR], [COLOR, SIZE], false, [COLOR, SIZE]],
    ['another value', [COLOR], [black], false, [black]],
    ['another manager', [COLOR], [{ ...COLOR, manager: 'k9s' }], false, [{ ...COLOR, manager: 'k9s' }]],
    ['another expected value', [COLOR], [{ ...COLOR, expected: 'teal' }], false, [{ ...COLOR, expected: 'teal' }]],
    [
      'another value with no manager',
      [COLOR],
      [{ ...ownerless, found: 'black' }],
      false,
      [{ ...ownerless, found: 'black' }],
    ],
    ['another value of a Secret', [secret], [{ ...secret, digest: 'other' }], false, [{ ...secret, digest: 'other' }]],
    ['a path that someone has put back', [COLOR, SIZE], [SIZE], false, [SIZE]],
    ['a further path beside one that an unfinished write may have reverted', [COLOR], [SIZE], true, [SIZE, COLOR]],
  ])('changes the record for %s', (name, listed, found, isUnfinished, next) => {
    const hasNewEdit = /further path|another value|another manager/.test(name);
    const timeOf = (change: ExactChange): number => (listed.includes(change) ? RECORD.detectedAt : NOW);
    const listedAt = hasNewEdit ? Object.fromEntries(next.map((change) => [change.path, timeOf(change)])) : undefined;
    const record = { ...listing(...next), listedAt };
    expect(after(withRecord(listing(...listed)), (child) => recordDrift(child, found, isUnfinished))).toEqual({
      ...NO_EFFECTS,
      state: withRecord(record),
      records: [record],
      history: [{ ...entryOf('drift.changed', record), message: name.includes('put back') ? NARROWED : undefined }],
    });
  });

  test.each<Row>([
    ['the same changes in another order', [COLOR, SIZE], [{ ...SIZE }, { ...COLOR }], false, [SIZE, COLOR]],
    ['the same value of a Secret', [secret], [{ ...secret }], false, [secret]],
    ['a change that our claim has taken from its manager', [COLOR], [ownerless], true, [COLOR]],
    ['a change that an unfinished write may have reverted', [COLOR], [], true, [COLOR]],
  ])('stores nothing for %s', (_, listed, found, isUnfinished, next) => {
    expect(after(withRecord(listing(...listed)), (child) => recordDrift(child, found, isUnfinished))).toEqual({
      ...NO_EFFECTS,
      state: withRecord(listing(...next)),
    });
  });
});

describe('drift that ends without a revert', () => {
  const UNDONE = 'it was undone by someone else, allowed or accepted';
  const blocked = patched(withRecord(RECORD), { status: { blocked: { ...FAILURE, digest: 'edited' } } });

  test.each<[name: string, step: (child: Draft) => void, message: string]>([
    ['no longer shows', (child) => recordDrift(child, [], false), UNDONE],
    ['is declared by the applied manifest', (child) => recordSettled(child, new Set([COLOR.path])), UNDONE],
    ['has another cause to end', (child) => resolveDrift(child, 'the cause'), 'the cause'],
  ])('is resolved, and blocked no more, when it %s', (_, step, message) => {
    const record: RecordState = { ...RECORD, state: 'resolved', message, closedAt: NOW };
    expect(after(blocked, step)).toEqual({
      state: GUARDED,
      isForgotten: false,
      records: [record],
      history: [entryOf('drift.resolved', record)],
      notices: [{ type: 'recorded', state: 'resolved' }],
    });
  });

  test('leaves on the record what the manifest does not declare', () => {
    const record = listing(SIZE);
    expect(after(withRecord(listing(COLOR, SIZE)), (child) => recordSettled(child, new Set([COLOR.path])))).toEqual({
      ...NO_EFFECTS,
      state: withRecord(record),
      records: [record],
      history: [{ ...entryOf('drift.changed', record), message: NARROWED }],
    });
  });
});

describe('a record that is not closed', () => {
  test.each(['blocked', 'contested'] as const)('becomes %s once, and open again without an entry', (state) => {
    const record = { ...RECORD, state, message: 'why' };
    const moved = withRecord(record);
    expect(after(withRecord(RECORD), (child) => moveRecordTo(child, state, 'why'))).toEqual({
      state: moved,
      isForgotten: false,
      records: [record],
      history: [entryOf(`drift.${state}`, record)],
      notices: [{ type: 'recorded', state }],
    });
    expect(after(moved, (child) => moveRecordTo(child, state, 'other'))).toEqual({ ...NO_EFFECTS, state: moved });
    expect(after(moved, (child) => moveRecordTo(child, 'open'))).toEqual({
      ...NO_EFFECTS,
      state: withRecord(RECORD),
      records: [RECORD],
    });
  });
});

describe('a revert', () => {
  const summary = 'data.color set by kubectl';
  const lastRevert = { at: NOW, generation: 3, summary, count: 1 };
  const contests = { '*': { times: [NOW] }, '.data.color': { times: [NOW] } };

  test('closes the record', () => {
    const record: RecordState = { ...RECORD, state: 'reverted', closedAt: NOW };
    const blocked = withRecord({ ...RECORD, state: 'blocked', message: 'why' });
    expect(after(blocked, (child) => recordRevert(child, new Set()))).toEqual({
      state: patched(GUARDED, { status: { lastRevert, contests } }),
      isForgotten: false,
      records: [record],
      history: [entryOf('drift.reverted', record)],
      notices: [
        { type: 'recorded', state: 'reverted' },
        { type: 'reverted', summary, count: 1 },
      ],
    });
  });

  test('of some of the changes gives them a record of their own', () => {
    const opened = { ...RECORD, id: 'new-record', detectedAt: NOW };
    const closed: RecordState = { ...opened, state: 'reverted', closedAt: NOW };
    expect(after(withRecord(listing(COLOR, SIZE)), (child) => recordRevert(child, new Set([SIZE.path])))).toEqual({
      state: patched(withRecord(listing(SIZE)), { status: { lastRevert, contests } }),
      isForgotten: false,
      records: [opened, closed, listing(SIZE)],
      history: [entryOf('drift.detected', opened), entryOf('drift.reverted', closed)],
      notices: [
        { type: 'recorded', state: 'open' },
        { type: 'recorded', state: 'reverted' },
        { type: 'reverted', summary, count: 1 },
      ],
    });
  });

  test.each([
    ['of none of the changes', withRecord(RECORD)],
    ['with no record', GUARDED],
  ])('%s stores nothing', (_, state) => {
    expect(after(state, (child) => recordRevert(child, new Set([COLOR.path])))).toEqual({ ...NO_EFFECTS, state });
  });

  test.each([
    ['goes on for the same object', 'uid', 5],
    ['starts again for a new object', 'earlier-uid', 1],
  ])('has a count that %s', (_, uid, count) => {
    const before = patched(withRecord({ ...RECORD, uid }), { status: { lastRevert: { ...lastRevert, count: 4 } } });
    const { state, history } = after(before, (child) => recordRevert(child, new Set()));
    expect(state.stored.status.lastRevert).toEqual({ ...lastRevert, count });
    expect(history.map(({ child }) => child?.uid)).toEqual([uid]);
  });

  test('keeps its count once it has expired', () => {
    expect(revertExpired(patched(GUARDED, { status: { lastRevert } }))).toEqual(
      patched(GUARDED, { status: { lastRevert: { ...lastRevert, summary: '' } } }),
    );
  });
});
