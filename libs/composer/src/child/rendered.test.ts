import { PRUNE_ANNOTATION } from '@plumbline/model';
import type { Desired } from '@plumbline/planner';
import {
  BLUE,
  desiredOf,
  FAILURE,
  GREEN,
  GUARDED,
  LIVE,
  NEW,
  NOW,
  OBSERVED,
  patched,
  RECORD,
  withMetadata,
  type Patch,
} from '../../test/examples';
import { awaitingConfirmation, declared, revised, undeclared, type RevisionFacts } from './rendered';
import { GUARD, type ChildState, type Wanted } from './state';

const apply = (desired: Desired): Wanted => ({ type: 'apply', desired });
const observe = (desired: Desired): Wanted => ({ type: 'observe', desired });
const REMOVE: Wanted = { type: 'remove' };

describe('a manifest', () => {
  type Row = [name: string, before: ChildState, desired: Desired, gets: Patch];
  const inV2 = desiredOf({ ...GREEN.object, apiVersion: 'v2' });
  const kept = desiredOf(withMetadata(GREEN.object, { annotations: { [PRUNE_ANNOTATION]: 'never' } }));
  const failing = patched(GUARDED, {
    wanted: apply(GREEN),
    dueAt: NOW + 500,
    status: { failure: { ...FAILURE, hash: GREEN.hash } },
  });

  test.each<Row>([
    ['is to be applied to a new child', NEW, BLUE, { wanted: apply(BLUE) }],
    ['that is applied already changes nothing', GUARDED, BLUE, {}],
    ['that differs is to be applied', GUARDED, GREEN, { wanted: apply(GREEN) }],
    ['that differs ends a wait', patched(GUARDED, { dueAt: NOW }), GREEN, { wanted: apply(GREEN), dueAt: undefined }],
    ['that is applied already leaves the timer', patched(GUARDED, { dueAt: NOW }), BLUE, {}],
    ['calls off an apply of another', patched(GUARDED, { wanted: apply(GREEN) }), BLUE, { wanted: GUARD }],
    ['calls off a removal', patched(GUARDED, { wanted: REMOVE }), BLUE, { wanted: GUARD }],
    [
      'is applied again after an unfinished write of another',
      patched(GUARDED, { stored: { intent: { type: 'update', hash: GREEN.hash } } }),
      BLUE,
      { wanted: apply(BLUE) },
    ],
    [
      'is applied again after an unfinished prune',
      patched(GUARDED, { stored: { intent: { type: 'prune' } } }),
      BLUE,
      { wanted: apply(BLUE) },
    ],
    [
      'is only guarded during its own revert',
      patched(GUARDED, { stored: { intent: { type: 'revert', hash: BLUE.hash } } }),
      BLUE,
      {},
    ],
    ['that has failed keeps its failure and its timer', failing, GREEN, {}],
    ['that had failed before a load keeps its timer', { ...failing, wanted: GUARD }, GREEN, { wanted: apply(GREEN) }],
    [
      "ends another's failure, and brings a look",
      failing,
      kept,
      { wanted: apply(kept), dueAt: undefined, isDirty: true, status: { failure: undefined, stays: true } },
    ],
    [
      "ends another's failure without a look, if the child was never applied",
      patched(NEW, { status: failing.stored.status }),
      BLUE,
      { wanted: apply(BLUE), status: { failure: undefined } },
    ],
    ['gives a new child its API version', NEW, inV2, { wanted: apply(inV2), stored: { ref: inV2.ref } }],
    ['leaves an applied child its API version', GUARDED, inV2, { wanted: apply(inV2) }],
    [
      'that keeps the child counts before it is applied',
      GUARDED,
      kept,
      { wanted: apply(kept), status: { stays: true } },
    ],
    ['does not keep a child that does not exist', NEW, kept, { wanted: apply(kept) }],
    [
      'without that mark takes it back',
      patched(GUARDED, { status: { stays: true } }),
      GREEN,
      { wanted: apply(GREEN), status: { stays: undefined } },
    ],
    [
      'is to be applied to a child that was observed, which is noted',
      OBSERVED,
      BLUE,
      { wanted: apply(BLUE), seenDigest: undefined, stored: { status: { wasObserved: true } } },
    ],
  ])('%s', (_, before, desired, gets) => {
    expect(declared(before, desired, false)).toEqual(patched(before, gets));
  });

  describe('in observe mode', () => {
    const observedAnew: Patch = {
      isDirty: true,
      seenDigest: undefined,
      stored: {
        uid: undefined,
        appliedHash: undefined,
        digest: undefined,
        intent: undefined,
        status: { observed: true },
      },
    };

    test.each<Row>([
      ['brings a look at a new child', NEW, BLUE, { ...observedAnew, wanted: observe(BLUE) }],
      [
        'gives up a child that was ours, and its intent',
        patched(GUARDED, { stored: { intent: { type: 'prune' } } }),
        BLUE,
        { ...observedAnew, wanted: observe(BLUE) },
      ],
      [
        'brings a look at a child to which the same manifest was still to be applied',
        patched(NEW, { wanted: apply(BLUE), dueAt: NOW }),
        BLUE,
        { ...observedAnew, wanted: observe(BLUE), dueAt: undefined },
      ],
      ['that is as before changes nothing', OBSERVED, BLUE, {}],
      [
        'that differs brings a look, in its API version',
        OBSERVED,
        inV2,
        { wanted: observe(inV2), isDirty: true, stored: { ref: inV2.ref } },
      ],
    ])('%s', (_, before, desired, gets) => {
      expect(declared(before, desired, true)).toEqual(patched(before, gets));
    });
  });
});

describe('a child that the render does not name', () => {
  const failed: Patch = { dueAt: NOW + 500, status: { failure: FAILURE } };
  const cleared: Patch = { dueAt: undefined, isDirty: true, status: { failure: undefined } };

  test.each<[name: string, before: ChildState, isWhole: boolean, gets: Patch]>([
    ['is to be removed', GUARDED, true, { wanted: REMOVE }],
    ['loses the failure of its apply', patched(GUARDED, failed), true, { ...cleared, wanted: REMOVE }],
    ['keeps the failure of its removal', patched(GUARDED, { ...failed, wanted: REMOVE }), true, {}],
    [
      'gets a look if it has drift',
      patched(GUARDED, { stored: { record: RECORD } }),
      true,
      { wanted: REMOVE, isDirty: true },
    ],
    [
      'is only guarded while the spec is not whole',
      patched(GUARDED, { wanted: apply(GREEN) }),
      false,
      { wanted: GUARD },
    ],
    [
      'is guarded again in that case',
      patched(GUARDED, { ...failed, wanted: REMOVE }),
      false,
      { ...cleared, wanted: GUARD },
    ],
    [
      'stays in that case if a write may have made it',
      patched(NEW, { stored: { intent: { type: 'create', hash: 'h' } } }),
      false,
      {},
    ],
    ['leaves even then if it cannot exist', NEW, false, { wanted: REMOVE }],
  ])('%s', (_, before, isWhole, gets) => {
    expect(undeclared(before, isWhole)).toEqual(patched(before, gets));
  });
});

describe('a revision', () => {
  const known: RevisionFacts = { isNew: false, rulesDigest: 'rules', hasBlueprint: false };
  const isNew = { ...known, isNew: true };
  const hasBlueprint = { ...known, hasBlueprint: true };
  const keeping = patched(GUARDED, { status: { keeps: 'rules' } });
  const read = patched(GUARDED, { liveObject: LIVE });

  test.each<[name: string, before: ChildState, facts: RevisionFacts, gets: Patch]>([
    ['that is new needs no look at a child that is as applied', GUARDED, isNew, {}],
    ['that is new may not allow what was kept', keeping, isNew, { isDirty: true }],
    ['that is new may allow what differs', patched(GUARDED, { seenDigest: 'edited' }), isNew, { isDirty: true }],
    ['that is new compares an observed child again', OBSERVED, isNew, { isDirty: true }],
    ['that is known leaves what was kept', keeping, known, {}],
    [
      "that is known looks again if the service's rules have changed",
      keeping,
      { ...known, rulesDigest: 'x' },
      { isDirty: true },
    ],
    [
      'that is known looks again if those rules are not known',
      patched(GUARDED, { status: { keeps: true } }),
      known,
      { isDirty: true },
    ],
    ['with a blueprint reads a child', GUARDED, hasBlueprint, { isDirty: true }],
    ['with a blueprint reads none twice', read, hasBlueprint, {}],
    ['with a blueprint reads none that is not ours', NEW, hasBlueprint, {}],
    ['without a blueprint drops the live object', read, known, { liveObject: undefined }],
  ])('%s', (_, before, facts, gets) => {
    expect(revised(before, facts)).toEqual(patched(before, gets));
  });
});

test('the wait for a confirmation is stored only while it lasts', () => {
  const waiting = awaitingConfirmation(GUARDED, true);
  expect(waiting).toEqual(patched(GUARDED, { status: { awaitsConfirmation: true } }));
  expect(awaitingConfirmation(waiting, false)).toEqual(GUARDED);
});
