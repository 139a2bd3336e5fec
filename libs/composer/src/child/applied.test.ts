import { writeSteps } from '@plumbline/drift';
import { MASK, type Intent, type KubeObject, type Overtaken } from '@plumbline/model';
import type { Subject } from '@plumbline/planner';
import {
  BASELINE,
  BLUE,
  COLOR,
  desiredOf,
  EDITED,
  FINDING,
  GREEN,
  GUARDED,
  RULES,
  LIVE,
  liveOf,
  writeOf,
} from '../../test/examples';
import { appliedOf, type Applied } from './applied';

const NOW_GREEN = liveOf({ color: 'green' }, '12');
const TO_GREEN = {
  path: COLOR.path,
  change: 'changed',
  expected: 'green',
  found: 'blue',
  manager: null,
  operation: null,
};

const UPDATED = { type: 'child.updated', changes: [TO_GREEN], object: GREEN.object };

async function after(
  write: Applied['write'],
  response: KubeObject,
  intent?: Intent,
  overtaken?: Overtaken,
): Promise<Applied> {
  const subject = { child: { ...GUARDED.stored, intent }, baseline: BASELINE } as Subject;
  const steps = write.type === 'write' ? await writeSteps(write.goal, write.live) : undefined;
  return appliedOf(subject, { write, response, steps }, 'configmaps', RULES, overtaken);
}

const create = (purpose: 'create' | 'revert'): Applied['write'] => ({
  type: 'create',
  purpose,
  object: BLUE.object,
  hash: BLUE.hash,
});

test.each<[name: string, write: Applied['write'], response: KubeObject, entry: object | undefined]>([
  [
    'a create of a child that had existed',
    create('create'),
    LIVE,
    { type: 'child.recreated', changes: [], object: BLUE.object },
  ],
  ['the end of such a create', writeOf('create', GREEN, NOW_GREEN), NOW_GREEN, { ...UPDATED, type: 'child.recreated' }],
  ['the revert of a deletion', create('revert'), LIVE, undefined],
  ['the revert of an edit', writeOf('revert', BLUE, EDITED), LIVE, undefined],
  ['an update', writeOf('update', GREEN), NOW_GREEN, UPDATED],
  ['an update that changes nothing', writeOf('update', BLUE), LIVE, undefined],
  [
    'an adoption that changes nothing',
    writeOf('adopt', BLUE),
    LIVE,
    { type: 'child.adopted', changes: [], object: BLUE.object },
  ],
])('the history entry of %s', async (_, write, response, entry) => {
  expect((await after(write, response)).entry).toEqual(entry);
});

test('a first create has its manifest', async () => {
  const { entry } = await appliedOf(
    { child: GUARDED.stored } as Subject,
    { write: create('create'), response: LIVE },
    'configmaps',
    RULES,
  );
  expect(entry).toEqual({ type: 'child.created', object: BLUE.object });
});

test('an update that had landed already is compared with the baseline', async () => {
  const { entry } = await after(writeOf('update', GREEN, NOW_GREEN), NOW_GREEN, { type: 'update', hash: GREEN.hash });
  expect(entry).toEqual(UPDATED);
});

describe('after an overtaken update', () => {
  const overtaken = { uid: LIVE.metadata.uid!, hash: GREEN.hash };
  const BACK = { ...TO_GREEN, expected: 'blue', found: 'green' };

  test.each(['update', 'revert'] as const)('the %s that takes it back lists what it has changed', async (purpose) => {
    const write = writeOf(purpose, BLUE, NOW_GREEN);
    const { entry } = await after({ ...write, goal: { ...write.goal, revert: [] } }, LIVE, undefined, overtaken);
    expect(entry).toEqual({ type: 'child.updated', changes: [BACK], object: BLUE.object });
  });

  test('a value that only the overtaken manifest had as a secret is masked', async () => {
    const withSecret = { ...overtaken, secretPaths: [COLOR.path] };
    const { entry } = await after(writeOf('update', BLUE, NOW_GREEN), LIVE, undefined, withSecret);
    expect(entry!.changes).toMatchObject([{ path: COLOR.path, found: MASK }]);
  });

  test('an update that had landed already does not claim to have changed nothing', async () => {
    const { entry } = await after(writeOf('update', BLUE), LIVE, { type: 'update', hash: BLUE.hash }, overtaken);
    expect(entry).toEqual({
      type: 'child.updated',
      object: BLUE.object,
      message: expect.stringContaining('not known'),
    });
  });
});

test("a create's baseline is its reply without the status", async () => {
  expect((await after(create('create'), { ...LIVE, status: { phase: 'Active' } })).baseline).toEqual(BASELINE);
});

test.each([
  ['is reverted', BLUE, 'revert', LIVE, { standing: [], declared: [], isResisted: false, color: 'blue' }],
  ['resists', BLUE, 'revert', EDITED, { standing: [COLOR.path], declared: [], isResisted: true, color: 'blue' }],
  ['is spared', BLUE, 'spare', EDITED, { standing: [COLOR.path], declared: [], isResisted: false, color: 'blue' }],
  [
    'is what the manifest says in other words',
    desiredOf({ ...BLUE.object, data: { color: 'RED' } }),
    'revert',
    EDITED,
    { standing: [], declared: [COLOR.path], isResisted: false, color: 'red' },
  ],
] as const)('the reply shows that an edit %s', async (_, desired, list, response, shown) => {
  const write = writeOf('revert', desired, EDITED);
  const applied = await after({ ...write, goal: { ...write.goal, [list]: [FINDING] } }, response);
  const { color } = applied.baseline.object.data as { color: string };
  expect({
    standing: [...applied.standingPaths],
    declared: [...applied.settledPaths],
    isResisted: applied.isResisted,
    color,
  }).toEqual(shown);
});
