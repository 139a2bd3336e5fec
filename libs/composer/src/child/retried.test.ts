import { FAILURE, GUARDED, NOW, patched, type Patch } from '../../test/examples';
import { askedAgain, prerequisiteApplied, refreshDue, timerEnded, workspaceRecovered } from './retried';
import type { ChildState } from './state';

type Row = [name: string, has: Patch, gets: Patch];

function testEach(transition: (state: ChildState) => ChildState, rows: Row[]): void {
  test.each(rows)('%s', (_, has, gets) => {
    const before = patched(GUARDED, has);
    expect(transition(before)).toEqual(patched(before, gets));
  });
}

describe('the end of its timer', () => {
  testEach(timerEnded, [['makes a child dirty', { dueAt: NOW }, { isDirty: true }]]);
});

describe('being asked again', () => {
  const blocked = { ...FAILURE, retryAt: undefined, digest: 'edited' };
  testEach(askedAgain, [
    ['brings a look and a retry', { status: { failure: FAILURE } }, { isDirty: true, mayRetry: true }],
    [
      'ends the wait of a blocked revert',
      { status: { blocked } },
      { isDirty: true, mayRetry: true, status: { blocked: { ...blocked, retryAt: 0 } } },
    ],
  ]);
});

describe('the recovery of a workspace', () => {
  testEach(workspaceRecovered, [
    ['lets a passing failure be tried again', { status: { failure: FAILURE }, dueAt: NOW }, { mayRetry: true }],
    ['does nothing for a failure that stalls', { status: { failure: { ...FAILURE, stalls: true } } }, {}],
    ['brings a look after a failed read', { retries: { conflicts: 0, read: FAILURE }, dueAt: NOW }, { isDirty: true }],
    [
      'brings a look after a failed revert',
      { retries: { conflicts: 0, revert: FAILURE }, dueAt: NOW },
      { isDirty: true },
    ],
    ['does nothing for a failed read that has no timer', { retries: { conflicts: 0, read: FAILURE } }, {}],
    ['does not cut another timer short', { dueAt: NOW }, {}],
    ['takes no look and no retry away', { isDirty: true, mayRetry: true }, {}],
  ]);
});

describe('a Namespace or a CRD that is applied', () => {
  testEach(prerequisiteApplied, [
    [
      'may be the missing namespace',
      { status: { failure: { ...FAILURE, reason: 'NamespaceNotFound' } } },
      { mayRetry: true },
    ],
    ['may be the missing kind', { status: { failure: { ...FAILURE, reason: 'KindNotFound' } } }, { mayRetry: true }],
    ['cures nothing else', { status: { failure: FAILURE } }, {}],
  ]);
});

describe('the slow re-apply', () => {
  testEach(refreshDue, [
    ['is due for a guarded child', {}, { isDirty: true, needsRefresh: true }],
    ['brings only a look for a child that was never applied', { stored: { uid: undefined } }, { isDirty: true }],
  ]);
});
