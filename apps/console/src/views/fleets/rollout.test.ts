import type { Member } from '../../api/types';
import { rolloutOf, stagesOf } from './rollout';

const members: Member[] = [
  { workspace: 'a', stage: 'canary', state: 'ready' },
  { workspace: 'b', stage: 'canary', state: 'stalled', message: 'a Job has failed' },
  { workspace: 'c', state: 'pending' },
];
const fleetOf = (state: string, some: Member[]) => ({ generation: 2, status: { state, members: some } }) as never;

test('a halted rollout names where and why', () => {
  expect(rolloutOf(fleetOf('halted', members), true)).toBe('Revision 2 is halted at b: a Job has failed.');
});

test('a caller for some workspaces is not told that the whole fleet is rolled out', () => {
  expect(rolloutOf(fleetOf('complete', members.slice(0, 1)), false)).toBe(
    'In your workspaces: Revision 2 is rolled out, with 1 of 1 member ready. It may have other members.',
  );
});

test('stages keep their order, and the worst member of each comes first', () => {
  const stages = stagesOf(members).map(({ name, members }) => [name, members.map(({ workspace }) => workspace)]);
  expect(stages).toEqual([
    ['canary', ['b', 'a']],
    [undefined, ['c']],
  ]);
});
