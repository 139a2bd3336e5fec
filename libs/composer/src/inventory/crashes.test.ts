// A crash between any two steps of the protocol, followed by a reload, loses and doubles no record.
import fc from 'fast-check';
import type { HistoryDraft } from '@plumbline/model';
import type { Edit } from '../../test/memory-workspace';
import { Simulation, type Fate, type HandChange, type SpecChange } from '../../test/simulation';
import type { Changes } from './pass-store';

const SEEDED = { seed: 20261230, numRuns: 100 };

beforeAll(() => {
  jest.useFakeTimers({ now: Date.UTC(2030, 0), doNotFake: ['nextTick', 'setImmediate', 'queueMicrotask'] });
  // A back-off has jitter.
  jest.spyOn(Math, 'random').mockReturnValue(0.5);
});

afterAll(() => {
  jest.useRealTimers();
  jest.restoreAllMocks();
});

async function simulationWith(...children: string[]): Promise<Simulation> {
  const simulation = new Simulation();
  for (const child of children) simulation.change({ type: 'deploy', child });
  await simulation.settle();
  return simulation;
}

const lineOf = ({ type, child }: HistoryDraft): string => `${type} ${child?.name}`;
const textOf = ({ child, path, found, manager }: Edit): string => `${child} ${path}: ${found} by ${manager}`;

/** What is left of `items` when each of `others` has taken one of its like away. */
function surplus(items: string[], others: string[]): string[] {
  const left = [...items];
  for (const other of others) if (left.includes(other)) left.splice(left.indexOf(other), 1);
  return left;
}

function editsIn(records: Changes['records']): string[] {
  return records.flatMap(({ child, record }) =>
    record.changes.map(({ path, found, manager }) =>
      textOf({ child: child.name, path, found: found as string | undefined, manager }),
    ),
  );
}

const revertedEdits = ({ log }: Simulation): string[] =>
  editsIn(log.records.filter(({ record }) => record.state === 'reverted'));

/** To the workspace, a child that is made anew is created like any other, and one that is forgotten is not touched. */
const recordedEffects = ({ log }: Simulation): string[] =>
  log.history
    .map(lineOf)
    .filter((line) => /^child\.(?!forgotten)/.test(line))
    .map((line) => line.replace('.recreated', '.created'));

/** The workspace is as the spec says, and no intent or open record is left. */
function expectSettled({ workspace, log, spec }: Simulation): void {
  const names = spec.map(({ ref }) => ref.name).sort();
  const rows = log.readInventory();
  expect(workspace.names.sort()).toEqual(names);
  expect(rows.map(({ ref }) => ref.name).sort()).toEqual(names);
  for (const { ref, object } of spec) expect(workspace.read(ref.name)?.data).toEqual(object.data);
  expect(rows.filter(({ intent }) => intent)).toEqual([]);
  expect(log.records.filter(({ record }) => record.closedAt === undefined)).toEqual([]);
}

/** Each record has one `drift.detected` and one closing entry, and is never stored again once it is closed. */
function expectEachRecordOnce({ log }: Simulation): void {
  const lines = log.history.map(lineOf).filter((line) => /^drift\.(detected|reverted|resolved)/.test(line));
  const expected = log.records.flatMap(({ child, record }) => [
    `drift.detected ${child.name}`,
    `drift.${record.state} ${child.name}`,
  ]);
  expect(lines.sort()).toEqual(expected.sort());
  expect(log.recordVersions.filter(({ record }) => record.closedAt !== undefined)).toHaveLength(log.records.length);
}

function expectExactHistory(simulation: Simulation): void {
  const { overwritten, effects } = simulation.workspace;
  expectSettled(simulation);
  expectEachRecordOnce(simulation);
  expect(recordedEffects(simulation).sort()).toEqual(effects.toSorted());
  expect(revertedEdits(simulation).sort()).toEqual(overwritten.map(textOf).sort());
}

describe('with a crash at each step, a second one after the reload, or a write that fails', () => {
  const edit = (key: string): HandChange => ({ type: 'edit', child: 'web', key, manager: 'kubectl' });
  const REVERT = ['drift.detected web', 'drift.reverted web'];
  const CASES: [name: string, changes: (HandChange | SpecChange)[], writes: string[], history: string[]][] = [
    ['a create', [{ type: 'deploy', child: 'api' }], ['apply'], ['child.created api']],
    ['an update', [{ type: 'deploy', child: 'web' }], ['apply'], ['child.updated web']],
    ['a prune', [{ type: 'drop', child: 'web' }], ['delete'], ['child.pruned web']],
    ['the revert of a changed key', [edit('color')], ['apply'], REVERT],
    ['the revert of an added key', [edit('size')], ['patch', 'apply'], REVERT],
    ['the revert of a removed key', [{ type: 'unset', child: 'web', key: 'color' }], ['apply'], REVERT],
    ['the revert of a deletion', [{ type: 'delete', child: 'web' }], ['apply'], REVERT],
    [
      'an update that reverts an edit',
      [edit('color'), { type: 'deploy', child: 'web' }],
      ['apply'],
      ['drift.detected web', 'child.updated web', 'drift.reverted web'],
    ],
    [
      'a revision that brings back a deleted child',
      [
        { type: 'delete', child: 'web' },
        { type: 'deploy', child: 'web' },
      ],
      ['apply'],
      ['drift.detected web', 'child.recreated web', 'drift.reverted web'],
    ],
  ];

  /** Each way to crash before or after one of so many steps. */
  function crashesIn(steps: number): Fate[][] {
    return Array.from({ length: steps }, (_, step) => Array<Fate>(step).fill('succeeds')).flatMap((earlier) => [
      [...earlier, 'crash before'],
      [...earlier, 'crash after'],
    ]);
  }

  test.each(CASES)('%s is on record once', async (_, changes, writes, history) => {
    const run = async (...passes: Fate[][]): Promise<string[]> => {
      const simulation = await simulationWith('web');
      const [stepsBefore, entriesBefore] = [simulation.steps.length, simulation.log.history.length];
      for (const change of changes) simulation.change(change);
      for (const fates of passes) await simulation.pass(fates);
      await simulation.settle();
      expect({ passes, history: simulation.log.history.slice(entriesBefore).map(lineOf) }).toEqual({ passes, history });
      expectExactHistory(simulation);
      return simulation.steps.slice(stepsBefore);
    };

    const steps = await run();
    expect(steps).toEqual(['commit', ...writes, 'commit']);
    for (const first of crashesIn(steps.length)) {
      expect(await run(first)).toContain('crash');
      for (const second of crashesIn(steps.length)) await run(first, second);
    }
    for (const failure of ['refused', 'lost', 'unanswered'] as const) {
      for (const next of ['succeeds', 'crash before', 'crash after'] as const) await run(['succeeds', failure, next]);
    }
  });
});

test.each<[HandChange, Fate, string]>([
  [{ type: 'edit', child: 'web', key: 'color', manager: 'kubectl' }, 'crash after', 'drift.reverted web'],
  [{ type: 'delete', child: 'web' }, 'crash after', 'drift.reverted web'],
  [{ type: 'edit', child: 'web', key: 'color', manager: 'kubectl' }, 'crash before', 'drift.resolved web'],
])('a child that is pruned after %j and a %s the revert has %s', async (change, fate, closing) => {
  const simulation = await simulationWith('web');
  const entriesBefore = simulation.log.history.length;
  simulation.change(change);
  await simulation.pass(['succeeds', fate]);
  simulation.change({ type: 'drop', child: 'web' });
  await simulation.settle();
  const history = simulation.log.history.slice(entriesBefore).map(lineOf);
  expect(history).toEqual(['drift.detected web', closing, 'child.pruned web']);
  expectExactHistory(simulation);
});

describe.each<[string, string[], string]>([
  ['a create', [], 'child.created'],
  ['an update', ['web'], 'child.updated'],
])('%s whose outcome is lost', (_, children, lost) => {
  const fates: Fate[] = ['succeeds', 'crash before', 'crash after', 'refused', 'lost', 'unanswered'];
  const overtakers: [SpecChange['type'], string][] = [
    ['drop', 'child.pruned'],
    ['deploy', 'child.updated'],
  ];

  async function deployAndCrash(simulation: Simulation): Promise<void> {
    simulation.change({ type: 'deploy', child: 'web' });
    await simulation.pass(['succeeds', 'crash after']);
  }

  describe.each(overtakers)('and that a %s overtakes', (type, next) => {
    test.each(fates)('has one entry, where the next write meets: %s', async (fate) => {
      const simulation = await simulationWith(...children);
      await deployAndCrash(simulation);
      const { uid } = simulation.workspace.read('web')!.metadata;
      simulation.change({ type, child: 'web' });
      await simulation.settle(['succeeds', fate]);
      expect(simulation.log.history.slice(children.length).map((entry) => [entry.type, entry.child!.uid])).toEqual([
        [lost, uid],
        [next, uid],
      ]);
      expectExactHistory(simulation);
    });

    test('has one entry, like an update between them whose outcome is lost too', async () => {
      const simulation = await simulationWith(...children);
      await deployAndCrash(simulation);
      await deployAndCrash(simulation);
      simulation.change({ type, child: 'web' });
      await simulation.settle();
      const types = simulation.log.history.slice(children.length).map((entry) => entry.type);
      expect(types).toEqual([lost, 'child.updated', next]);
      expectExactHistory(simulation);
    });
  });
});

test('the record of an edit is not closed as reverted where a prune follows an unfinished create', async () => {
  const simulation = await simulationWith();
  simulation.change({ type: 'deploy', child: 'web' });
  await simulation.pass(['succeeds', 'crash after']);
  simulation.change({ type: 'edit', child: 'web', key: 'color', manager: 'kubectl' });
  await simulation.pass(['succeeds', 'crash before']);
  simulation.change({ type: 'drop', child: 'web' });
  await simulation.settle();
  expect(simulation.log.records.map(({ record }) => record.state)).toEqual(['resolved']);
  expectExactHistory(simulation);
});

test('a child that a revision makes anew has its entry, also where the next revision overtakes that create', async () => {
  const simulation = await simulationWith('web');
  simulation.change({ type: 'delete', child: 'web' });
  simulation.change({ type: 'deploy', child: 'web' });
  await simulation.pass(['succeeds', 'crash after']);
  simulation.change({ type: 'deploy', child: 'web' });
  await simulation.settle();
  const types = simulation.log.history.map(({ type }) => type).filter((type) => type.startsWith('child.'));
  expect(types).toEqual(['child.created', 'child.recreated', 'child.updated']);
  expectExactHistory(simulation);
});

describe('in any run', () => {
  const CHILDREN = ['web', 'api', 'db'];
  const child = fc.constantFrom(...CHILDREN);
  const manager = fc.constantFrom('kubectl-edit', 'k9s');
  const editOf = (key: fc.Arbitrary<string>): fc.Arbitrary<HandChange> =>
    fc.record({ type: fc.constant('edit'), child, key, manager });
  const handChange = fc.oneof<fc.WeightedArbitrary<HandChange>[]>(
    { weight: 4, arbitrary: editOf(fc.constantFrom('color', 'revision', 'size')) },
    { weight: 1, arbitrary: fc.record({ type: fc.constant('unset'), child, key: fc.constant('color') }) },
    { weight: 1, arbitrary: fc.record({ type: fc.constant('delete'), child }) },
  );
  const specChange = fc.record<SpecChange>({ type: fc.constantFrom('deploy', 'deploy', 'drop'), child });
  const fault = fc.oneof<fc.WeightedArbitrary<Fate>[]>(
    { weight: 3, arbitrary: fc.constant('succeeds') },
    { weight: 2, arbitrary: fc.constantFrom('crash before', 'crash after', 'refused', 'lost', 'unanswered') },
  );
  const listOf = <T>(item: fc.Arbitrary<T>, maxLength: number): fc.Arbitrary<T[]> =>
    fc.array(item, { maxLength, size: 'max' });

  test('each overwritten edit is in one reverted record, and each create, update and prune in one entry', async () => {
    const round = fc.record({ changes: listOf(fc.oneof(handChange, specChange), 5), fates: listOf(fault, 16) });
    await fc.assert(
      fc.asyncProperty(listOf(round, 4), async (rounds) => {
        const simulation = await simulationWith('web', 'api');
        for (const { changes, fates } of rounds) {
          for (const change of changes) simulation.change(change);
          await simulation.settle(fates);
          expectExactHistory(simulation);
        }
      }),
      SEEDED,
    );
  });

  test('where revisions overtake unfinished writes, each create and update that has landed has one entry', async () => {
    await fc.assert(
      fc.asyncProperty(listOf(fc.oneof(specChange, listOf(fault, 6)), 24), async (events) => {
        const simulation = await simulationWith('web', 'api');
        for (const event of events) {
          if (Array.isArray(event)) await simulation.pass(event);
          else simulation.change(event);
        }
        await simulation.settle();
        expectSettled(simulation);
        expect(simulation.log.records).toEqual([]);
        const applies = (effects: string[]): string[] => effects.filter((line) => !line.includes('pruned')).sort();
        expect(applies(recordedEffects(simulation))).toEqual(applies(simulation.workspace.effects));
      }),
      SEEDED,
    );
  });

  // A write without a stored outcome cannot always be told from what others do next. A second edit of a path replaces the
  // first on its record, and a removal or a deletion, which has no manager, may pass for our own or wipe out the trace of an update.
  test('where changes overtake unfinished writes, no overwritten value is unrecorded, and nothing is doubled', async () => {
    const fates = listOf(fc.oneof({ weight: 5, arbitrary: fault }, { weight: 1, arbitrary: handChange }), 6);
    await fc.assert(
      fc.asyncProperty(listOf(fc.oneof(handChange, specChange, fates), 24), async (events) => {
        const simulation = await simulationWith('web', 'api');
        for (const event of events) {
          if (Array.isArray(event)) await simulation.pass(event);
          else simulation.change(event);
        }
        await simulation.settle();

        const { overwritten, effects, deletions } = simulation.workspace;
        expectSettled(simulation);
        expectEachRecordOnce(simulation);
        const onRecord = editsIn(simulation.log.recordVersions);
        const values = overwritten.filter(({ found }) => found !== undefined).map(textOf);
        expect(values.filter((edit) => !onRecord.includes(edit))).toEqual([]);
        const withValues = revertedEdits(simulation).filter((text) => text.includes(': edit '));
        expect(withValues).toEqual([...new Set(withValues)]);
        const happened = [
          ...effects,
          ...deletions.flatMap((name) => [`child.pruned ${name}`, `child.created ${name}`]),
        ];
        expect(surplus(recordedEffects(simulation), happened)).toEqual([]);
      }),
      SEEDED,
    );
  });
});
