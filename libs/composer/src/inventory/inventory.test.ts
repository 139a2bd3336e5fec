import { CommitLog } from '../../test/commit-log';
import {
  BLUE,
  COLOR,
  CONTEXT,
  FAILURE,
  GUARDED,
  LIVE,
  NEW,
  NO_EFFECTS,
  patched,
  RECORD,
  type Patch,
} from '../../test/examples';
import { passContextOf, targetOf } from '../../test/memory-composer';
import { MemoryWorkspace } from '../../test/memory-workspace';
import { recordDrift } from '../child/drift-record';
import { declared, revised } from '../child/rendered';
import type { ChildState } from '../child/state';
import { Draft } from '../child/transition';
import { Superseded } from '../workspace/superseded';
import type { Child } from './child';
import { Inventory } from './inventory';
import { UnitOfWork } from './unit-of-work';

let log: CommitLog;
let inventory: Inventory;
let unit: UnitOfWork;
let liveObjectChanges: number;

beforeEach(() => {
  log = new CommitLog();
  liveObjectChanges = 0;
  inventory = new Inventory({
    hasBlueprint: () => false,
    wake: () => undefined,
    onLiveObjectChange: () => liveObjectChanges++,
  });
  unit = new UnitOfWork(passContextOf(inventory, log), 'decisions');
});

/** The workspace is empty, so the child starts as one that is known to be absent, and its watch has no news. */
function add(state: ChildState): Child {
  const workspace = new MemoryWorkspace();
  return inventory.add(
    { ...state, seenDigest: 'absent' },
    targetOf(workspace, (request) => workspace.answer(request)),
  );
}

const update = (child: Child, change: Patch): void => inventory.update(child, (state) => patched(state, change));
const apply = (child: Child, change: Patch, isForgotten = false): void =>
  inventory.apply(child, unit, (state) => ({ ...NO_EFFECTS, state: patched(state, change), isForgotten }));
const setsWith = (child: Child): string[] =>
  Object.entries(inventory.sets).flatMap(([name, set]) => (set.has(child) ? name : []));

function openRecord(child: Child): void {
  inventory.apply(child, unit, (state) => {
    const draft = new Draft(state, CONTEXT);
    recordDrift(draft, [COLOR], false);
    return draft;
  });
}

async function committedRows(): Promise<object[]> {
  await unit.commit();
  return log.commits.flatMap(({ children }) => children.map(({ child }) => ({ ...child, record: undefined })));
}

describe('the indexes', () => {
  const unready = { message: 'it is not ready', failed: false };

  test.each<[sets: string[], change: Patch]>([
    [['dirty'], { isDirty: true }],
    [['toApply'], { wanted: { type: 'apply', desired: BLUE } }],
    [['toRemove'], { wanted: { type: 'remove' }, status: { unready } }],
    [['unconfirmed'], { status: { awaitsConfirmation: true } }],
    [['timed'], { dueAt: 0 }],
    [['failing'], { status: { failure: FAILURE } }],
    [['unready'], { status: { unready } }],
    [['unfinished'], { stored: { intent: { type: 'prune' } } }],
    [['drifted'], { stored: { record: RECORD } }],
    [['reverted'], { status: { lastRevert: { at: 0, generation: 1, summary: 'an edit', count: 1 } } }],
    [['blind'], { retries: { conflicts: 0, read: FAILURE } }],
    [['unchecked'], { seenDigest: undefined }],
  ])('put a child in %j, and take it out again', (sets, change) => {
    const child = add(GUARDED);
    const before = child.state;
    update(child, change);
    expect(setsWith(child)).toEqual(sets);
    inventory.update(child, () => before);
    expect(setsWith(child)).toEqual([]);
  });
});

describe('a row', () => {
  const failing: Patch = { status: { failure: FAILURE } };

  test('is saved with the transition that changes it', async () => {
    apply(add(GUARDED), failing);
    expect(await committedRows()).toEqual([patched(GUARDED, failing).stored]);
  });

  test('is saved by the first batch that takes its child, and counts as stored only after the commit', async () => {
    const child = add(NEW);
    apply(child, {});
    expect(child.state.isStored).toBe(false);
    expect(await committedRows()).toEqual([NEW.stored]);
    expect(child.state.isStored).toBe(true);
  });

  test('does not count as stored if the commit is refused', async () => {
    const store = { readBaselines: log.readBaselines, commit: () => Promise.resolve(false) };
    unit = new UnitOfWork(passContextOf(inventory, store), 'decisions');
    const child = add(NEW);
    apply(child, {});
    await expect(unit.commit()).rejects.toThrow(Superseded);
    expect(child.state.isStored).toBe(false);
  });

  test('that has changed outside a batch is saved once, when the pass ends', async () => {
    update(add(GUARDED), failing);
    expect(await committedRows()).toEqual([]);
    inventory.saveUpdates(unit);
    expect(await committedRows()).toEqual([patched(GUARDED, failing).stored]);

    unit = new UnitOfWork(passContextOf(inventory, log), 'outcomes');
    inventory.saveUpdates(unit);
    await unit.commit();
    expect(log.commits).toHaveLength(1);
  });

  test('that has changed outside a batch is saved no later than a record of its child', async () => {
    const child = add(GUARDED);
    inventory.update(child, (state) => declared(state, BLUE, true));
    openRecord(child);
    expect(await committedRows()).toEqual([{ ...NEW.stored, status: { observed: true } }]);
  });

  test('is not saved for a render, a revision or a look that changes nothing', async () => {
    const child = add(GUARDED);
    inventory.update(child, (state) => revised(state, { isNew: true, hasBlueprint: false, rulesDigest: 'rules' }));
    inventory.update(child, (state) => declared(state, BLUE, false));
    apply(child, { dueAt: 1 });
    inventory.saveUpdates(unit);
    await unit.commit();
    expect(log.commits).toEqual([]);
  });

  test('is not saved at the end of a pass if no batch has taken its child', async () => {
    update(add(NEW), failing);
    inventory.saveUpdates(unit);
    expect(await committedRows()).toEqual([]);
  });
});

test.each([
  ['decisions', true],
  ['outcomes', false],
] as const)('whether a newer revision refuses a record among the %s is %s', async (content, hasFindings) => {
  unit = new UnitOfWork(passContextOf(inventory, log), content);
  openRecord(add(GUARDED));
  await unit.commit();
  expect(log.commits.map((commit) => commit.hasFindings)).toEqual([hasFindings]);
});

test('a forgotten child leaves the indexes, its watch and Postgres, and cannot be changed any more', async () => {
  const child = add(GUARDED);
  update(child, { isDirty: true, status: { failure: FAILURE } });
  apply(child, {}, true);
  inventory.saveUpdates(unit);
  expect(await committedRows()).toEqual([]);
  expect(log.commits[0]?.removed).toEqual(['child']);
  expect([inventory.has(child), setsWith(child), [...inventory.targets], child.watch.informer]).toEqual([
    false,
    [],
    [],
    undefined,
  ]);
  expect(() => update(child, {})).toThrow('the child has left the inventory');
});

test('a child with a row cannot be discarded', () => {
  expect(() => inventory.discard(add(GUARDED))).toThrow('a stored child can leave only through a unit of work');
});

test('a change of mode ends the watch, and leaves the child unchecked', () => {
  const child = add(GUARDED);
  inventory.update(child, (state) => declared(state, BLUE, true));
  expect([child.watch.informer, setsWith(child)]).toEqual([undefined, ['dirty', 'unchecked']]);
});

test('a blueprint hears of a new live object, and of no other change', () => {
  const child = add(GUARDED);
  update(child, { liveObject: LIVE });
  update(child, { isDirty: true });
  expect(liveObjectChanges).toBe(1);
});
