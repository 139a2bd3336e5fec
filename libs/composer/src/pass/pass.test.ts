// A pass over a stage that takes several batches.
import { setImmediate } from 'node:timers/promises';
import { CommitLog } from '../../test/commit-log';
import { configMap, desiredOf } from '../../test/examples';
import { MemoryComposer, type Wires } from '../../test/memory-composer';
import { MemoryWorkspace } from '../../test/memory-workspace';

// The clock stands still, so that a pass stays open however slow the machine is.
beforeAll(() => void jest.useFakeTimers({ doNotFake: ['setImmediate', 'nextTick'] }));
afterAll(() => void jest.useRealTimers());

const maps = Array.from({ length: 300 }, (_, index) =>
  desiredOf(configMap({ revision: '1', color: 'blue' }, `map-${index}`)),
);
const workload = desiredOf({ ...configMap({}, 'web'), apiVersion: 'apps/v1', kind: 'Deployment' });

function start(workspace = new MemoryWorkspace(), log = new CommitLog(), onWrite = (_count: number): void => {}) {
  let writes = 0;
  /** For each commit of intents, how many writes had been sent before it. */
  const sentBefore: number[] = [];
  const wires: Wires = {
    commit: (changes) => (changes.writesTo.length && sentBefore.push(writes), log.commit(changes)),
    send: async (request) => {
      if (request.verb !== 'get') onWrite(++writes);
      await setImmediate();
      return workspace.answer(request);
    },
  };
  const created = () => log.history.filter(({ type }) => type === 'child.created').map(({ child }) => child!.name);
  return { composer: new MemoryComposer(workspace, log, wires), workspace, log, sentBefore, created };
}

const namesOf = (spec: typeof maps) => spec.map(({ ref }) => ref.name).sort();

test("a batch's intents are stored while the one before it still writes, and the next stage waits for the next pass", async () => {
  const { composer, sentBefore, created } = start();
  const spec = [workload, ...maps];
  await composer.pass(spec);
  expect(created().sort()).toEqual(namesOf(maps));
  // The first batch has 24 children, and each further one 128.
  expect(sentBefore).toHaveLength(4);
  expect(sentBefore[1]).toBeLessThan(24);
  expect(sentBefore[2]).toBeLessThan(24 + 128);

  await composer.pass(spec);
  expect(created().slice(300)).toEqual(['web']);
});

test('an edit comes before the rest of the stage', async () => {
  const { composer, workspace, log } = start(undefined, undefined, (count) => {
    if (count === 100) workspace.edit('map-0', 'color', 'red', 'kubectl');
  });
  while ((await composer.pass(maps)) === 0);
  const types = log.history.map(({ type }) => type);
  expect(types.filter((type) => type.startsWith('drift.'))).toEqual(['drift.detected', 'drift.reverted']);
  expect(types.indexOf('drift.detected')).toBeLessThanOrEqual(24 + 128);
});

test('in a storm, the outcomes of reverts are stored once no further revert waits for a slot', async () => {
  const { composer, workspace, log } = start();
  while ((await composer.pass(maps)) === 0);
  for (const { ref } of maps) workspace.edit(ref.name, 'color', 'red', 'kubectl');
  await composer.pass(maps);
  const types = log.history.map(({ type }) => type).filter((type) => type.startsWith('drift.'));
  expect(types).toEqual([...maps.map(() => 'drift.detected'), ...maps.map(() => 'drift.reverted')]);
});

test('in a storm that lasts, they are stored after a second', async () => {
  let writesInStorm = -Infinity;
  const { composer, workspace, log } = start(undefined, undefined, () => {
    if (++writesInStorm === 100) jest.advanceTimersByTime(1000);
  });
  while ((await composer.pass(maps)) === 0);
  writesInStorm = 0;
  for (const { ref } of maps) workspace.edit(ref.name, 'color', 'red', 'kubectl');
  await composer.pass(maps);
  const types = log.history.map(({ type }) => type);
  expect(types.indexOf('drift.reverted')).toBeLessThan(types.lastIndexOf('drift.detected'));
  expect(types.filter((type) => type === 'drift.reverted')).toHaveLength(maps.length);
});

test.each([21, 24, 26, 149, 152, 255])(
  'after a failure at write %d, the next load creates each child once',
  async (at) => {
    const first = start(undefined, undefined, (count) => {
      if (count >= at) throw new Error('broken');
    });
    await expect(first.composer.pass(maps)).rejects.toThrow('broken');

    const { composer, created } = start(first.workspace, first.log);
    while ((await composer.pass(maps)) === 0);
    expect(created().sort()).toEqual(namesOf(maps));
  },
);

test('baselines that cannot be read fail the pass, and not the process', async () => {
  const { composer, workspace, log } = start();
  const spec = maps.slice(0, 3);
  await composer.pass(spec);
  for (const { ref } of spec) workspace.edit(ref.name, 'color', 'red', 'kubectl');
  let isAwaitedAtOnce = false;
  log.readBaselines = () => {
    const failing = Promise.reject(new Error('the key does not open it'));
    failing.catch(() => {});
    let hasTurnEnded = false;
    void setImmediate().then(() => (hasTurnEnded = true));
    // Node ends the process for a rejection that nothing awaits by the end of its turn, which Jest would hide.
    return {
      then: (...handlers) => ((isAwaitedAtOnce ||= !hasTurnEnded), failing.then(...handlers)),
    } as Promise<never>;
  };
  await expect(composer.pass(spec)).rejects.toThrow('the key does not open it');
  expect(isAwaitedAtOnce).toBe(true);
});
