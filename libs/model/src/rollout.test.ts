import fc from 'fast-check';
import { selects } from './labels';
import { membersOf } from './fleet-members';
import { doubtsOf, nextBatch, rolloutStateOf, soakOf } from './rollout';

test.each([
  ['In', ['a'], [true, false, false]],
  ['NotIn', ['a'], [false, true, true]],
  ['Exists', undefined, [true, true, false]],
  ['DoesNotExist', undefined, [false, false, true]],
])('the operator %s selects as in Kubernetes', (operator, values, expected) => {
  const selector = { matchExpressions: [{ key: 'constructor', operator, values }] };
  expect([{ constructor: 'a' }, { constructor: 'b' }, {}].map((labels) => selects(selector, labels))).toEqual(expected);
});

function composition(type?: string) {
  const conditions = type ? [{ type, status: 'True', observedGeneration: 1 }] : [];
  return { generation: 1, deployedGeneration: 1, owner: { type: 'fleet' }, status: { conditions } };
}

test('a rollout never has more than a batch under way, and goes no further than the batch of a stalled member', () => {
  const property = fc.property(
    fc.integer({ min: 1, max: 4 }),
    fc.array(fc.nat(9), { maxLength: 12 }),
    fc.infiniteStream(fc.nat()),
    (batch, fates, picks) => {
      const fleet = { generation: 1, rules: { selector: {}, perWorkspace: [], batch } };
      const candidates = fates.map((_, workspace) => ({ workspace, labels: {}, composition: null, delivery: null }));
      for (;;) {
        for (const { workspace, variant } of nextBatch(fleet.rules, membersOf(fleet, candidates)))
          Object.assign(candidates[workspace], {
            composition: composition(),
            delivery: { variant, revision: 1, passed: false },
          });
        const underWay = membersOf(fleet, candidates).filter(({ state }) => state === 'progressing');
        expect(underWay.length).toBeLessThanOrEqual(batch);
        if (!underWay.length) break;
        const { workspace } = underWay[picks.next().value % underWay.length];
        candidates[workspace].composition = composition(fates[workspace] ? 'Ready' : 'Stalled');
      }
      const stalled = fates.indexOf(0);
      const reached = stalled < 0 ? Infinity : (Math.floor(stalled / batch) + 1) * batch;
      expect(candidates.filter(({ delivery }) => delivery).length).toBe(Math.min(reached, fates.length));
      expect(rolloutStateOf(membersOf(fleet, candidates))).toBe(stalled < 0 ? 'complete' : 'halted');
    },
  );
  fc.assert(property, { seed: 8 });
});

test('a member whose composition has moved on unrecorded gets its spec again', () => {
  const fleet = { generation: 1, rules: { selector: {}, perWorkspace: [] } };
  const delivery = { variant: '1', revision: 1, passed: true };
  const stateAt = (deployedGeneration) =>
    membersOf(fleet, [{ labels: {}, delivery, composition: { ...composition('Ready'), deployedGeneration } }])[0].state;
  expect([stateAt(1), stateAt(2)]).toEqual(['ready', 'pending']);
});

const stageOf = (ring: number, more?: object) => ({
  name: `s${ring}`,
  selector: { matchLabels: { ring: `${ring}` } },
  soakMs: 0,
  ...more,
});

test('no member gets its spec before all of the earlier stages are Ready, whatever the names and the batches', () => {
  const property = fc.property(
    fc.array(fc.option(fc.integer({ min: 1, max: 3 }), { nil: undefined }), { minLength: 3, maxLength: 3 }),
    fc.array(fc.nat(2), { maxLength: 12 }),
    fc.infiniteStream(fc.nat()),
    ([first, second, batch], rings, picks) => {
      const stages = [stageOf(0, { batch: first }), stageOf(1, { batch: second })];
      const fleet = { generation: 1, rules: { selector: {}, perWorkspace: [], batch, stages } };
      const candidates = rings.map((ring, workspace) => ({
        workspace,
        labels: { ring: `${ring}` },
        composition: null,
        delivery: null,
      }));
      for (;;) {
        const members = membersOf(fleet, candidates);
        for (const { workspace, variant } of nextBatch(fleet.rules, members)) {
          expect(members.filter((one) => rings[one.workspace] < rings[workspace] && one.state !== 'ready')).toEqual([]);
          Object.assign(candidates[workspace], {
            composition: composition(),
            delivery: { variant, revision: 1, passed: false },
          });
        }
        const underWay = membersOf(fleet, candidates).filter(({ state }) => state === 'progressing');
        if (!underWay.length) break;
        expect(underWay.length).toBeLessThanOrEqual(underWay[0].stage?.batch ?? batch ?? Infinity);
        candidates[underWay[picks.next().value % underWay.length].workspace].composition = composition('Ready');
      }
      expect(rolloutStateOf(membersOf(fleet, candidates))).toBe('complete');
    },
  );
  fc.assert(property, { seed: 9 });
});

describe('a soak of a minute', () => {
  const at = (seconds: number) => new Date(seconds * 1000).toISOString();
  const fleet = { generation: 1, rules: { selector: {}, perWorkspace: [], stages: [stageOf(0, { soakMs: 60_000 })] } };
  function membersWith({ ready = 0, reachable = 0, status = 'True', isGuarded = true, soaked = false, facts = {} }) {
    const conditions = [{ type: 'Ready', status, observedGeneration: 1, lastTransitionTime: at(ready) }];
    const canary = {
      ...{
        workspace: 'z',
        labels: { ring: '0' },
        isGuarded,
        composition: { ...composition(), status: { conditions }, ...facts },
      },
      reachable: { status: 'True', lastTransitionTime: at(reachable) },
      delivery: { variant: '1', revision: 1, passed: true, passedAt: at(100), soaked },
    };
    return membersOf(fleet, [{ workspace: 'a', labels: {}, composition: null, delivery: null }, canary]);
  }

  test.each([
    ['counts from when this spec was first Ready', {}, 160_000],
    ['starts again after the member was not Ready', { ready: 130 }, 190_000],
    ['starts again after its workspace was unreachable', { reachable: 140 }, 200_000],
    ['has no end while the member is not Ready', { status: 'False' }, undefined],
    ['has no end while no composer says whether it is', { isGuarded: false }, undefined],
  ])('%s', (_, facts, endsAt) => {
    const members = membersWith(facts);
    expect([soakOf(members).endsAt, nextBatch(fleet.rules, members)]).toEqual([endsAt, []]);
  });

  test.each([
    [{ isPaused: true }, 'pause'],
    [{ editKeptBy: 'hold' }, 'hold'],
    [{ hasHotfix: true }, 'hotfix'],
    [{ hasDrift: true }, undefined],
  ])('has no end while the member runs something else: %j', (facts, keptBy) => {
    const members = membersWith({ facts });
    expect(soakOf(members).endsAt).toBeUndefined();
    expect([...doubtsOf(fleet.rules, members).values()].map((doubt) => doubt.keptBy)).toEqual([keptBy]);
  });

  test('does not begin where no member of the stage can take the spec', () => {
    expect(nextBatch(fleet.rules, membersWith({ facts: { owner: null } }))).toEqual([]);
  });

  test('that is over does not let the rollout go on past a canary that is paused', () => {
    expect(nextBatch(fleet.rules, membersWith({ soaked: true, facts: { isPaused: true } }))).toEqual([]);
  });

  test('that is over stays so', () => {
    expect(nextBatch(fleet.rules, membersWith({ status: 'False', soaked: true }))).toMatchObject([{ workspace: 'a' }]);
  });
});

test('a member that is Ready only with a hotfix holds back the next batch', () => {
  const fleet = { generation: 1, rules: { selector: {}, perWorkspace: [], batch: 1 } };
  const nextAfter = (passed: boolean) => {
    const mended = {
      labels: {},
      composition: { ...composition('Ready'), hasHotfix: true },
      delivery: { variant: '1', revision: 1, passed },
    };
    return nextBatch(fleet.rules, membersOf(fleet, [mended, { labels: {}, composition: null, delivery: null }])).length;
  };
  expect([nextAfter(false), nextAfter(true)]).toEqual([0, 1]);
});
