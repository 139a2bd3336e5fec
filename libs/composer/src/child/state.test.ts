import { FAILURE, GUARDED, patched, RECORD, REF, type Patch } from '../../test/examples';
import { isSameRow } from './state';

test.each<[name: string, change: Patch]>([
  ['API version', { stored: { ref: { ...REF, apiVersion: 'v2' } } }],
  ['UID', { stored: { uid: undefined } }],
  ['applied hash', { stored: { appliedHash: 'other' } }],
  ['digest', { stored: { digest: 'other' } }],
  ['status', { status: { failure: FAILURE } }],
  ['intent', { stored: { intent: { type: 'prune' } } }],
  ['end of its intent', { intentUntil: 1 }],
])('another %s makes another row', (_, change) => {
  expect(isSameRow(GUARDED, patched(GUARDED, change))).toBe(false);
  expect(isSameRow(patched(GUARDED, change), GUARDED)).toBe(false);
});

test.each<[name: string, change: Patch]>([
  ['a drift record', { stored: { record: RECORD } }],
  ['a field that is set to nothing', { status: { stays: undefined } }],
  ['what is only in memory', { isDirty: true, dueAt: 1, mayRetry: true, wanted: { type: 'remove' }, seenDigest: 'x' }],
])('%s is no part of the row', (_, change) => {
  expect(isSameRow(GUARDED, patched(GUARDED, change))).toBe(true);
});
