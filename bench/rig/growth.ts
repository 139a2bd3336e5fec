// What the scenarios of many workspaces and many children share.
import assert from 'node:assert/strict';
import { GROWTH } from '../scales';
import { count, KiB, LINEAR, MiB, type Figure, type Run } from '../scenario';
import { Editor } from './editor';
import { declare, type Manifest } from './objects';
import { millisecondsOf } from './sampling';
import { startService, type Reading } from './service';
import { compose, type Stage } from './stage';
import { untilQuiet } from './watching';

const RESTART_PATIENCE_MS = 300_000;
const MEASURES = [
  ['heap', 'heap'],
  ['rss', 'RSS'],
] as const;

export interface Growth {
  one: string;
  many: string;
  /** The first size. */
  size: number;
  boundKiB: number;
  /** The children of each composition, at the last size. */
  groups: Manifest[][];
  /** Submits these compositions, and waits until they are applied. */
  add(groups: Manifest[][]): Promise<void>;
  /** Further figures at the last size. */
  whileIdle?(): AsyncIterable<Figure>;
}

/** So that compiling the code is not charged to the first size, which would flatter the ratio. */
async function warmUp({ cluster, service, register }: Stage, children: number): Promise<void> {
  const workspace = await register('warm-up');
  await compose(service.api, workspace, [await declare(cluster, children)]);
  await service.api.ok('DELETE', `${workspace}?forget=true`);
}

function memoryOfEach({ one, size, boundKiB }: Growth, empty: Reading, reading: Reading, when = ''): Figure[] {
  return MEASURES.map(([key, label]) => ({
    name: `${label} for each ${one}${when}`,
    value: (reading[key] - empty[key]) / (size * GROWTH) / KiB,
    unit: 'KiB',
    bound: boundKiB,
  }));
}

/** One child of every composition is edited while the service is down, so the last revert shows that all are back. */
async function* restart(run: Run, stage: Stage, growth: Growth, empty: Reading): AsyncIterable<Figure> {
  const { cluster, account, settings } = stage;
  assert.ok(account, 'a restart needs the audit log');
  await stage.service.stop();
  const edited = growth.groups.map((group) => group.at(-1)!);
  const edits = await (await Editor.start(cluster)).editAll(edited, RESTART_PATIENCE_MS);
  const earlier = account.writes().length;

  const began = performance.now();
  const service = await startService(run, settings);
  yield { name: 'restart, until /readyz answers', value: (performance.now() - began) / 1000, unit: 's' };
  const seconds = (await Promise.all(edits.map((edit) => edit.revertedAt))).map((at) => (at - began) / 1000);
  yield { name: 'restart, until the first revert', value: Math.min(...seconds), unit: 's' };
  yield { name: 'restart, until a revert in every composition', value: Math.max(...seconds), unit: 's' };

  await untilQuiet(cluster);
  const writes = account.writes().slice(earlier);
  const names = new Set<string | undefined>(edited.map(({ metadata }) => metadata.name));
  const reverts = writes.filter(({ name }) => names.has(name)).length;
  assert.ok(reverts >= edited.length, 'the audit log misses reverts');
  const events = Math.min(writes.filter(({ resource }) => resource === 'events').length, edited.length);
  const value = writes.length - edited.length - events;
  yield { name: 'restart, writes beyond a revert and an Event each', value, unit: '', bound: 0 };
  yield* memoryOfEach(growth, empty, await service.read(), ', restarted');
}

/** One service grows to the first size and on to the last, and is then restarted. Memory is above its empty self. */
export async function* measureGrowth(run: Run, stage: Stage, growth: Growth): AsyncIterable<Figure> {
  const { groups, size } = growth;
  const [few, many] = [count(size), `${count(size * GROWTH)} ${growth.many}`];
  const empty = await stage.service.read();
  run.progress('warming up');
  await warmUp(stage, run.scale.large / 10);

  const grow = async (more: Manifest[][]): Promise<Reading & { seconds: number }> => {
    const seconds = (await millisecondsOf(() => growth.add(more))) / 1000;
    await untilQuiet(stage.cluster);
    return { seconds, ...(await stage.service.read()) };
  };
  run.progress(`growing to ${few} ${growth.many}`);
  const first = await grow(groups.slice(0, groups.length / GROWTH));
  run.progress(`growing to ${many}`);
  const last = await grow(groups.slice(groups.length / GROWTH));

  const value = first.seconds + last.seconds;
  yield { name: `time to apply ${many}`, value, unit: 's', against: { name: few, value: first.seconds }, ...LINEAR };
  for (const [key, label] of MEASURES) {
    const against = { name: few, value: (first[key] - empty[key]) / MiB };
    yield { name: `${label} of the empty service`, value: empty[key] / MiB, unit: 'MiB' };
    yield {
      name: `${label} above it, ${many}`,
      value: (last[key] - empty[key]) / MiB,
      unit: 'MiB',
      against,
      ...LINEAR,
    };
  }
  yield* memoryOfEach(growth, empty, last);
  yield* growth.whileIdle?.() ?? [];
  run.progress('restarting');
  yield* restart(run, stage, growth, empty);
}
