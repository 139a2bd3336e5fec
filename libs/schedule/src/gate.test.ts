import fc from 'fast-check';
import { Gate, type Backlog, type Candidate, type TaskOrWait } from './gate';
import { compareForApply, compareForRemoval } from './position';
import { TIERS, type Tier } from './tiers';

const NOW = 1000;

function child(wanted: Candidate['wanted'], tier: Tier = 'builtIn', rest: Partial<Candidate> = {}): Candidate {
  const flags = {
    isPaused: false,
    awaitsConfirmation: false,
    isInUse: false,
    isHeldBack: false,
    isOutOfOrder: false,
    needsRefresh: false,
    mayRetry: false,
    isDirty: false,
  };
  return { wanted, position: { wave: 0, tier, depth: 0 }, workspace: 'reachable', mayExist: true, ...flags, ...rest };
}

function gateOver(children: Candidate[], rest: Partial<Backlog> = {}) {
  const toApply = children.filter(({ wanted }) => wanted === 'apply');
  const toRemove = children.filter(({ wanted }) => wanted === 'remove');
  const failing = children.filter(({ failure }) => failure);
  return new Gate({ toApply, toRemove, failing, isWhole: true, onlyObserves: false, ...rest }, NOW);
}

const wordFor = ({ task, wait }: TaskOrWait) => task ?? `waits for ${wait.for}`;
const turns = (children: Candidate[], rest?: Partial<Backlog>) =>
  children.map((one) => wordFor(gateOver(children, rest).ask(one)));

const invalid = { reason: 'Invalid', attempts: 1 } as const;
const lagging = { reason: 'Progressing', attempts: 1, retryAt: NOW + 1 } as const;

test.each<[Candidate['wanted'], Partial<Candidate>, string]>([
  ['guard', {}, 'waits for change'],
  ['observe', {}, 'waits for change'],
  ['guard', { needsRefresh: true }, 'refresh'],
  ['guard', { needsRefresh: true, isPaused: true }, 'waits for resume'],
  ['apply', { needsRefresh: true }, 'apply'],
  ['apply', { workspace: 'unreachable', isPaused: true }, 'waits for workspace'],
  ['apply', { workspace: 'gone' }, 'waits for workspace'],
  ['apply', { isPaused: true }, 'waits for resume'],
  ['apply', { failure: invalid }, 'waits for retry'],
  ['apply', { failure: invalid, isDirty: true }, 'waits for retry'],
  ['apply', { failure: invalid, mayRetry: true }, 'apply'],
  ['apply', { failure: lagging, dueAt: NOW + 1 }, 'waits for retry'],
  ['apply', { failure: { ...lagging, retryAt: NOW }, dueAt: NOW }, 'apply'],
  ['apply', { dueAt: NOW + 1 }, 'waits for timer'],
  ['apply', { dueAt: NOW + 1, isDirty: true }, 'apply'],
  ['apply', { isHeldBack: true, isDirty: true, mayRetry: true }, 'waits for wave'],
  ['remove', {}, 'remove'],
  ['remove', { isHeldBack: true }, 'waits for wave'],
  ['remove', { awaitsConfirmation: true }, 'waits for confirmation'],
  ['remove', { awaitsConfirmation: true, isDirty: true, mayRetry: true }, 'waits for confirmation'],
  ['remove', { isInUse: true, isDirty: true, mayRetry: true }, 'waits for rollout'],
  ['remove', { isInUse: true, workspace: 'gone' }, 'remove'],
  ['remove', { isPaused: true }, 'waits for resume'],
  ['remove', { workspace: 'unreachable' }, 'waits for workspace'],
  ['remove', { workspace: 'unreachable', isPaused: true, mayExist: false }, 'remove'],
  ['remove', { workspace: 'gone', failure: invalid }, 'remove'],
])('a child to %s with %j: %s', (wanted, rest, expected) => {
  expect(turns([child(wanted, 'builtIn', rest)])).toEqual([expected]);
});

test.each<[string, Partial<Candidate>, string]>([
  ['is untried', {}, 'waits for stage'],
  ['is only slow to take effect', { failure: lagging }, 'waits for stage'],
  ['keeps meeting conflicts', { failure: { ...lagging, attempts: 7 } }, 'apply'],
  ['is in a paused workspace', { isPaused: true }, 'apply'],
  ['has failed', { failure: invalid }, 'apply'],
  ['waits for a dependency', { isHeldBack: true }, 'apply'],
  ['is held', { dueAt: NOW + 1 }, 'apply'],
  ['is in a workspace that does not answer', { workspace: 'unreachable' }, 'apply'],
])('behind a prerequisite that %s', (_, rest, expected) => {
  expect(turns([child('apply', 'prerequisite', rest), child('apply')])[1]).toBe(expected);
});

test.each<[string, Candidate[], Partial<Backlog>, string]>([
  ['a child that is still to be applied', [child('apply', 'admission')], {}, 'waits for applies'],
  ['a guarded child that fails', [child('guard', 'builtIn', { failure: invalid })], {}, 'waits for applies'],
  ['a spec that is not whole', [], { isWhole: false }, 'waits for applies'],
  ['observe mode', [child('remove', 'custom')], { isWhole: false, onlyObserves: true }, 'remove'],
  ['a custom resource that leaves', [child('remove', 'custom')], {}, 'waits for stage'],
  ['a custom resource that cannot leave', [child('remove', 'custom', { failure: invalid })], {}, 'waits for stage'],
  ['a custom resource that a hook needs', [child('remove', 'custom', { isHeldBack: true })], {}, 'remove'],
  ['a custom resource that never came', [child('remove', 'custom', { mayExist: false })], {}, 'remove'],
  ['a namespace that cannot leave', [child('remove', 'prerequisite', { failure: invalid })], {}, 'remove'],
])('a removal beside %s', (_, others, rest, expected) => {
  expect(turns([child('remove'), ...others], rest)[0]).toBe(expected);
});

test('a hook is applied and disposed of whatever the other children wait for', () => {
  const hooks = [
    child('apply', 'admission', { isOutOfOrder: true }),
    child('remove', 'builtIn', { isOutOfOrder: true }),
  ];
  expect(turns([...hooks, child('apply', 'prerequisite')], { isWhole: false })).toEqual(['apply', 'remove', 'apply']);
});

test('a wait names the stage that is ahead', () => {
  const children = [child('apply', 'admission'), child('apply', 'custom'), child('apply', 'prerequisite')];
  expect(gateOver(children).ask(children[0]!).wait).toEqual({ for: 'stage', position: children[2]!.position });
});

test('the turn of a guarded child is known without reading the backlog', () => {
  const unreadable: Iterable<Candidate> = {
    [Symbol.iterator]() {
      throw new Error('the backlog was read');
    },
  };
  const gate = gateOver([], { toApply: unreadable, toRemove: unreadable, failing: unreadable });
  expect(wordFor(gate.ask(child('guard', 'builtIn', { isDirty: true })))).toBe('waits for change');
});

const positions = fc.record({
  wave: fc.constant(0),
  tier: fc.constantFrom(...(Object.keys(TIERS) as Tier[])),
  depth: fc.nat(2),
});

test('whichever task is done next, every child gets its turn, in order, and no removal comes before an apply', () => {
  const children = fc.array(fc.tuple(fc.constantFrom('apply' as const, 'remove' as const), positions), {
    maxLength: 20,
  });
  const property = fc.property(children, fc.infiniteStream(fc.nat()), (drawn, choices) => {
    const left = drawn.map(([wanted, position]) => child(wanted, position.tier, { position }));
    const done: Candidate[] = [];
    while (left.length) {
      const gate = gateOver(left);
      const due = left.filter((one) => gate.ask(one).task === one.wanted);
      expect(due).not.toHaveLength(0);
      done.push(...left.splice(left.indexOf(due[choices.next().value % due.length]!), 1));
    }
    const applied = done.filter(({ wanted }) => wanted === 'apply');
    const removed = done.filter(({ wanted }) => wanted === 'remove');
    expect(done).toEqual([
      ...applied.sort((a, b) => compareForApply(a.position, b.position)),
      ...removed.sort((a, b) => compareForRemoval(a.position, b.position)),
    ]);
  });
  fc.assert(property, { seed: 14, numRuns: 200 });
});

test('a child that is in use is never removed, and changes the turn of no other', () => {
  const leaving = fc.array(fc.tuple(positions, fc.boolean()));
  const property = fc.property(leaving, (drawn) => {
    const children = drawn.map(([position, isInUse]) => child('remove', position.tier, { position, isInUse }));
    const free = children.filter(({ isInUse }) => !isInUse);
    expect(turns(children).filter((turn) => turn !== 'waits for rollout')).toEqual(turns(free));
  });
  fc.assert(property, { seed: 14, numRuns: 200 });
});

test('no task that needs a request is given during a pause, an outage or an unconfirmed prune', () => {
  const anyChild = fc.record<Candidate>({
    position: positions,
    wanted: fc.constantFrom('guard', 'apply', 'observe', 'remove'),
    workspace: fc.constantFrom('reachable', 'unreachable'),
    mayExist: fc.constant(true),
    isPaused: fc.boolean(),
    awaitsConfirmation: fc.boolean(),
    isInUse: fc.boolean(),
    isHeldBack: fc.boolean(),
    isOutOfOrder: fc.boolean(),
    needsRefresh: fc.boolean(),
    failure: fc.constantFrom(undefined, invalid, lagging),
    mayRetry: fc.boolean(),
    dueAt: fc.constantFrom(undefined, NOW, NOW + 1),
    isDirty: fc.boolean(),
  });
  const property = fc.property(fc.array(anyChild, { minLength: 1 }), (children) => {
    const gate = gateOver(children);
    const barred = children.filter((one) => one.isPaused || one.awaitsConfirmation || one.workspace !== 'reachable');
    expect(barred.filter((one) => gate.ask(one).task)).toEqual([]);
  });
  fc.assert(property, { seed: 14, numRuns: 300 });
});
