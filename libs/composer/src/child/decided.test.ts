import { HOLD_ANNOTATION, RECREATE_ANNOTATION, type Intent } from '@plumbline/model';
import type { Action, Decision, Subject } from '@plumbline/planner';
import type { RecordState } from '@plumbline/store';
import {
  BASELINE,
  BLUE,
  CHILD_REF,
  COLOR,
  CONTEXT,
  desiredOf,
  digest,
  EDITED,
  entryOf,
  FAILURE,
  failureAfter,
  FINDING,
  GREEN,
  GUARDED,
  LIVE,
  MONOTONIC_NOW,
  NEW,
  NO_EFFECTS,
  NOW,
  OBSERVED,
  patched,
  plain,
  RECORD,
  RULES,
  withMetadata,
  writeOf,
  type Patch,
} from '../../test/examples';
import { decided, driftOf, returned, taken, undecided, type DecisionFacts } from './decided';
import type { ChildState } from './state';
import type { Transition, TransitionContext } from './transition';

const NONE: Action = { type: 'none' };
const TO_APPLY: Patch = { wanted: { type: 'apply', desired: GREEN } };
const LEAVING = patched(GUARDED, { wanted: { type: 'remove' } });
const RECHECK_AT = NOW + 30_000;
const INTENT_UNTIL = MONOTONIC_NOW + 45_000;

function after(
  state: ChildState,
  decision: Decision,
  facts: Partial<DecisionFacts> = {},
  context: Partial<TransitionContext> = {},
): Transition {
  const usual = { task: undefined, baseline: BASELINE, drift: undefined, plural: 'configmaps' };
  return plain(decided(state, { ...usual, decision, ...facts }, { ...CONTEXT, ...context }));
}

describe('a batch', () => {
  const due: Patch = { isDirty: true, dueAt: NOW, needsRefresh: true, mayRetry: true };

  test.each<[name: string, has: Patch, task: DecisionFacts['task'], mayRetry: boolean]>([
    ['uses up the retry of a guarded child', {}, undefined, false],
    ['uses up the retry of the task that it takes', TO_APPLY, 'apply', false],
    ['leaves the retry of a task that is still to come', TO_APPLY, undefined, true],
  ])('takes every reason for a look, and %s', (_, has, task, mayRetry) => {
    const state = patched(GUARDED, has);
    expect(taken(patched(state, due), task)).toEqual({ ...state, mayRetry });
  });

  test.each<[name: string, has: Patch, dueAt: number | undefined]>([
    ['no timer', {}, undefined],
    ['the timer of its failure', { status: { failure: FAILURE } }, NOW + 500],
    ['an earlier timer', { status: { failure: FAILURE }, dueAt: NOW + 1 }, NOW + 1],
    ['no timer for a retry that is due already', { status: { failure: { ...FAILURE, retryAt: NOW } } }, undefined],
  ])('returns a child with %s', (_, has, dueAt) => {
    const state = patched(GUARDED, has);
    expect(returned(state, NOW)).toEqual({ ...state, dueAt });
  });
});

describe('a decision that writes nothing', () => {
  const failing: Patch = { status: { failure: FAILURE } };
  const unlabelled = withMetadata(LIVE, { labels: {} });
  const deleting = withMetadata(LIVE, { deletionTimestamp: '2030-01-01T00:00:00Z' });
  const absent: Decision = { action: NONE, findings: [] };

  test.each<[name: string, before: ChildState, decision: Decision, task: DecisionFacts['task'], gets: Patch]>([
    [
      'changes nothing of a child that is as it should be',
      GUARDED,
      { action: NONE, live: LIVE, findings: [] },
      undefined,
      {},
    ],
    [
      'ends a failure to read',
      patched(GUARDED, { retries: { conflicts: 2, read: FAILURE } }),
      { action: NONE },
      undefined,
      { retries: { conflicts: 2 } },
    ],
    [
      'sets the timer that it names',
      GUARDED,
      { action: { type: 'none', until: NOW + 7 } },
      undefined,
      { dueAt: NOW + 7 },
    ],
    [
      'ends the failure of a guarded child',
      patched(GUARDED, failing),
      { action: NONE },
      undefined,
      { status: { failure: undefined } },
    ],
    [
      'leaves the failure of an apply that was not tried',
      patched(GUARDED, { ...TO_APPLY, ...failing }),
      { action: NONE },
      undefined,
      {},
    ],
    [
      'looks again at an apply that it puts off',
      patched(GUARDED, { ...TO_APPLY, ...failing }),
      { action: NONE },
      'apply',
      { dueAt: RECHECK_AT, status: { failure: undefined } },
    ],
    [
      'stores a refusal with the hash of its manifest',
      patched(NEW, TO_APPLY),
      { action: { type: 'refuse', failure: FAILURE } },
      'apply',
      { dueAt: NOW + 500, status: { failure: { ...FAILURE, hash: GREEN.hash } } },
    ],
    [
      'looks again at a child that has lost our label',
      GUARDED,
      { action: NONE, live: unlabelled },
      undefined,
      { seenDigest: digest(unlabelled), dueAt: RECHECK_AT },
    ],
    [
      'expects no label on an observed child',
      OBSERVED,
      { action: NONE, live: unlabelled },
      undefined,
      { seenDigest: digest(unlabelled) },
    ],
    [
      'notes why a child is not ready',
      GUARDED,
      { action: NONE, live: deleting },
      undefined,
      { seenDigest: digest(deleting), status: { unready: { message: 'it is being deleted', failed: false } } },
    ],
    [
      'notes nothing of an object that is not ours',
      NEW,
      { action: NONE, live: deleting },
      undefined,
      { seenDigest: digest(deleting) },
    ],
    [
      'notes that a child is absent',
      GUARDED,
      absent,
      undefined,
      { seenDigest: 'absent', dueAt: RECHECK_AT, status: { unready: { message: 'it does not exist', failed: false } } },
    ],
    [
      'does not miss a Job that has expired',
      patched(GUARDED, { status: { expires: true } }),
      absent,
      undefined,
      { seenDigest: 'absent' },
    ],
  ])('%s', (_, before, decision, task, gets) => {
    expect(after(before, decision, { task })).toEqual({ ...NO_EFFECTS, state: patched(before, gets) });
  });

  test('stores allowed changes as the baseline, with the rules that allowed them', () => {
    const baseline = { ...BASELINE, object: EDITED, kept: [{ path: COLOR.path, manager: 'kubectl' }] };
    const gets = { seenDigest: digest(EDITED), stored: { digest: digest(EDITED) }, status: { keeps: 'rules' } };
    expect(after(GUARDED, { action: NONE, live: EDITED, findings: [], baseline })).toEqual({
      ...NO_EFFECTS,
      state: patched(GUARDED, gets),
      baseline,
    });
  });

  test.each<[name: string, decision: Decision, liveObject: unknown]>([
    [
      'the live object without its drift',
      { action: NONE, live: EDITED, findings: [FINDING] },
      { ...EDITED, data: LIVE.data },
    ],
    ['the baseline of a child that is absent', absent, LIVE],
    ['nothing that was not compared', { action: NONE, live: EDITED }, undefined],
  ])('gives a blueprint %s', (_, decision, liveObject) => {
    expect(after(GUARDED, decision, {}, { hasBlueprint: true }).state.liveObject).toEqual(liveObject);
  });
});

describe('findings', () => {
  const decision: Decision = { action: NONE, live: EDITED, findings: [FINDING] };
  const drift = { changes: [COLOR], contested: [] };
  const drifted = patched(GUARDED, { seenDigest: digest(EDITED), stored: { record: RECORD } });

  test('become the changes of a record', async () => {
    const subject = { child: GUARDED.stored, baseline: BASELINE } as Subject;
    expect(await driftOf(subject, decision, RULES)).toEqual(drift);
    expect(await driftOf(subject, { ...decision, contested: [FINDING] }, RULES)).toEqual({
      ...drift,
      contested: [COLOR],
    });
    expect(await driftOf(subject, { action: NONE, live: EDITED }, RULES)).toBeUndefined();
  });

  test('go on record together with the intent of their revert', () => {
    const record = { ...RECORD, id: 'new-record', detectedAt: NOW };
    const intent: Intent = { type: 'revert', hash: BLUE.hash, isSole: true };
    expect(after(GUARDED, { ...decision, action: writeOf('revert', BLUE) }, { drift })).toEqual({
      state: patched(drifted, { intentUntil: INTENT_UNTIL, stored: { record, intent } }),
      isForgotten: false,
      records: [record],
      history: [entryOf('drift.detected', record)],
      notices: [{ type: 'recorded', state: 'open' }],
    });
  });

  test('stay on record when they vanish under a leftover intent', () => {
    const state = patched(GUARDED, { stored: { record: RECORD, intent: { type: 'revert', hash: BLUE.hash } } });
    const facts = { drift: { changes: [], contested: [] } };
    expect(after(state, { action: NONE, live: LIVE, findings: [] }, facts)).toEqual({ ...NO_EFFECTS, state });
  });

  test('that are contested name the rule that would settle the fight', () => {
    const rule = '{"target":{"kind":"ConfigMap","name":"web"},"managers":["kubectl"],"paths":[".data.color"]}';
    const message = `ConfigMap/web keeps being edited; this allow rule would settle it: ${rule}`;
    const { records } = after(drifted, decision, { drift: { ...drift, contested: [COLOR] } });
    expect(records).toEqual([{ ...RECORD, state: 'contested', message }]);
  });

  test('stay blocked only for the object that refused their revert', () => {
    const blockedFor = (digest: string): ChildState =>
      patched(drifted, {
        stored: { record: { ...RECORD, state: 'blocked' } },
        status: { blocked: { ...FAILURE, digest } },
      });
    expect(after(blockedFor(digest(EDITED)), decision, { drift })).toEqual({
      ...NO_EFFECTS,
      state: blockedFor(digest(EDITED)),
    });
    expect(after(blockedFor('other'), decision, { drift })).toEqual({
      ...NO_EFFECTS,
      state: drifted,
      records: [RECORD],
    });
  });
});

describe('a hold', () => {
  const hold = { value: '1h', until: NOW + 3_600_000 };
  const live = withMetadata(LIVE, { annotations: { [HOLD_ANNOTATION]: '1h' } });
  const refused = { value: 'soon', until: 0, refusal: 'unreadable' } as const;

  test('is stored, and its annotation is to say when it ends', () => {
    expect(after(GUARDED, { action: { type: 'none', until: hold.until }, live, hold })).toEqual({
      ...NO_EFFECTS,
      state: patched(GUARDED, { seenDigest: digest(live), dueAt: hold.until, status: { hold, heldUntil: hold.until } }),
      history: [expect.objectContaining({ type: 'hold.started', until: '1970-01-01T01:16:40.000Z' })],
      notices: [{ type: 'holdEnd', from: '1h', to: '1970-01-01T01:16:40.000Z' }],
    });
  });

  test('keeps its annotation on a child that leaves, and where holds are not allowed', () => {
    expect(after(LEAVING, { action: { type: 'prune', live }, live, hold }).notices).toEqual([]);
    expect(after(LEAVING, { action: { type: 'release', live }, live, hold }).notices).toEqual([]);
    expect(after(GUARDED, { action: NONE, live, hold }, {}, { allowsHold: false }).notices).toEqual([]);
  });

  test('that is refused brings one warning', () => {
    const first = after(GUARDED, { action: NONE, hold: refused });
    expect(first.notices).toEqual([{ type: 'holdRefused', warning: 'the value "soon" holds nothing' }]);
    expect(after(first.state, { action: NONE, hold: refused }).notices).toEqual([]);
  });
});

describe('the intent', () => {
  const create: Action = { type: 'create', purpose: 'create', object: BLUE.object, hash: BLUE.hash };
  const recreating = desiredOf(withMetadata(GREEN.object, { annotations: { [RECREATE_ANNOTATION]: 'true' } }));
  const [managedFields, claimed] = [[{ manager: 'kubectl' }], [{ manager: 'plumbline' }]];
  const revert: Intent = { type: 'revert', hash: BLUE.hash, isSole: true };
  const update: Intent = { type: 'update', hash: GREEN.hash, isSole: true, generation: 3, appliedAt: '' };
  const tried: Intent = { ...update, generation: 2, appliedAt: '2030-01-01T00:00:00Z', secretPaths: ['.data.key'] };

  test.each<[name: string, leftover: Intent | undefined, action: Action, intent: Intent]>([
    ['of a create', undefined, create, { type: 'create', hash: BLUE.hash, isSole: true, generation: 3 }],
    ['of an update', undefined, writeOf('update', GREEN), update],
    ['of an adoption', undefined, writeOf('adopt', GREEN), { ...update, type: 'adopt' }],
    ['of a prune', revert, { type: 'prune', live: LIVE }, { type: 'prune' }],
    ['of a release', undefined, { type: 'release', live: LIVE }, { type: 'release' }],
    [
      'of an update that may delete the child',
      undefined,
      writeOf('update', recreating),
      { ...update, hash: recreating.hash, mayDelete: true },
    ],
    [
      'of a create after a prune that may have landed',
      { type: 'prune' },
      create,
      { type: 'create', hash: BLUE.hash, mayDelete: true, generation: 3 },
    ],
    ['of a revert that is tried again', revert, writeOf('revert', BLUE), revert],
    [
      'of a revert after an unfinished update, which stays an update',
      update,
      writeOf('revert', BLUE),
      { ...update, hash: BLUE.hash, isSole: undefined },
    ],
    [
      'of an update after another that may have landed',
      { ...update, isSole: undefined },
      writeOf('update', GREEN),
      { ...update, isSole: undefined },
    ],
    ['of an update that is tried again', tried, writeOf('update', GREEN), tried],
    [
      'with the managers of the live object',
      undefined,
      writeOf('revert', BLUE, withMetadata(EDITED, { managedFields })),
      { ...revert, managedFields },
    ],
    [
      'with the managers from before our claim',
      { ...revert, managedFields },
      writeOf('revert', BLUE, withMetadata(EDITED, { managedFields: claimed })),
      { ...revert, managedFields },
    ],
  ])('%s is stored', (_, leftover, action, intent) => {
    const before = patched(GUARDED, { stored: { intent: leftover } });
    const state = patched(GUARDED, { stored: { intent }, intentUntil: INTENT_UNTIL });
    expect(after(before, { action })).toEqual({ ...NO_EFFECTS, state });
  });

  test("comes with the kind's plural, unless that is known", () => {
    expect(after(NEW, { action: create }).state.stored.status).toEqual({ plural: 'configmaps' });
    expect(after(GUARDED, { action: create }, { plural: undefined }).state.stored.status).toEqual({
      plural: 'configmaps',
    });
  });
});

describe('a child that is to be forgotten', () => {
  const create: Intent = { type: 'create', hash: BLUE.hash };
  const entry = (type: string, message?: string): object[] => [
    { type, child: CHILD_REF, actor: 'ada', actorId: 'token-id', source: 'git', message },
  ];
  const GONE = entry('child.forgotten', 'it was gone already');
  const NOT_OURS = entry('child.forgotten', 'it was no longer ours to remove');

  test.each<[name: string, intent: Intent | undefined, gone: boolean, history: object[]]>([
    ['is not pruned if someone else has deleted it', undefined, true, GONE],
    ['is not released if it is not ours', undefined, false, NOT_OURS],
    ['is pruned if our prune has landed', { type: 'prune' }, true, entry('child.pruned')],
    ['is not pruned if it is still there', { type: 'prune' }, false, NOT_OURS],
    ['is released if our release has landed', { type: 'release' }, false, entry('child.released')],
    ['is released even if it has gone since', { type: 'release' }, true, entry('child.released')],
    ['goes once its create can no longer arrive', create, true, GONE],
  ])('%s', (_, intent, gone, history) => {
    const state = patched(LEAVING, { stored: { intent }, intentUntil: MONOTONIC_NOW });
    expect(after(state, { action: { type: 'forget', gone } })).toEqual({
      ...NO_EFFECTS,
      state,
      isForgotten: true,
      history,
    });
  });

  test('stays for as long as its create can arrive', () => {
    const before = patched(LEAVING, { stored: { intent: create }, intentUntil: MONOTONIC_NOW + 99.5 });
    const message = 'it is pruned once an unanswered write can no longer arrive';
    const failure = { reason: 'Progressing', message, stalls: false, attempts: 1, retryAt: NOW + 100 } as const;
    expect(after(before, { action: { type: 'forget', gone: true } })).toEqual({
      ...NO_EFFECTS,
      state: patched(before, { dueAt: NOW + 100, status: { failure } }),
    });
  });

  test('has its record resolved', () => {
    const record: RecordState = {
      ...RECORD,
      state: 'resolved',
      message: 'the child has left the composition',
      closedAt: NOW,
    };
    expect(after(patched(LEAVING, { stored: { record: RECORD } }), { action: { type: 'forget', gone: true } })).toEqual(
      {
        state: LEAVING,
        isForgotten: true,
        records: [record],
        history: [entryOf('drift.resolved', record), ...GONE],
        notices: [{ type: 'recorded', state: 'resolved' }],
      },
    );
  });
});

describe('a request that keeps the planner from deciding', () => {
  const third = { ...FAILURE, attempts: 3 };
  const sixth = { ...FAILURE, attempts: 6 };
  const before = patched(GUARDED, {
    status: { failure: { ...FAILURE, attempts: 2 } },
    retries: { conflicts: 0, read: { ...FAILURE, attempts: 5 } },
  });

  test.each<[name: string, task: DecisionFacts['task'], isConflict: boolean, gets: Patch]>([
    ['fails an apply', 'apply', false, { status: { failure: third } }],
    ['fails a removal', 'remove', true, { status: { failure: third } }],
    ['leaves a guarded child unread', undefined, false, { retries: { conflicts: 0, read: sixth } }],
    ['leaves a child unread that was to be refreshed', 'refresh', false, { retries: { conflicts: 0, read: sixth } }],
    ['leaves a child readable if it only lost a race', undefined, true, { retries: { conflicts: 0 } }],
  ])('%s, and sets the timer', (_, task, isConflict, gets) => {
    expect(plain(undecided(before, { task, isConflict, failureAfter }, CONTEXT))).toEqual({
      ...NO_EFFECTS,
      state: patched(before, { ...gets, dueAt: NOW + 500 }),
    });
  });
});
