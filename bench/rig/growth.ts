// What the scenarios of many workspaces and many children share.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { GROWTH } from '../scales';
import { count, KiB, LINEAR, MiB, type Figure, type Run } from '../scenario';
import { Editor } from './editor';
import { declare, inGroupsOf, type Manifest } from './objects';
import { millisecondsOf } from './sampling';
import { startService, type Reading, type Service } from './service';
import { compose, type Stage } from './stage';
import { untilQuiet } from './watching';

const RESTART_PATIENCE_MS = 300_000;
const SETTLING_MS = 10_000;
const MEASURES = [
  ['heap', 'heap'],
  ['rss', 'RSS'],
] as const;

/** The smaller installation grows in so many steps. */
export const STEPS = 5;

/** An installation whose children are declared, but not yet submitted. */
export interface Plot {
  stage: Stage;
  /** The children of each composition. */
  groups: Manifest[][];
  /** Submits these compositions, and waits until they are applied. */
  add(groups: Manifest[][]): Promise<void>;
}

export interface Growth {
  one: string;
  many: string;
  /** Of the smaller installation. */
  size: number;
  boundKiB: number;
  prepare(size: number): Promise<Plot>;
  /** Further figures of the larger one. */
  whileIdle?(stage: Stage): AsyncIterable<Figure>;
}

/** So that compiling the code is not charged to the smaller size, which would flatter the ratio. */
async function warmUp({ cluster, service, register }: Stage, children: number): Promise<void> {
  const workspace = await register('warm-up', cluster.api.kubeconfig());
  await compose(service.api, workspace, [await declare(cluster, children)]);
  await service.api.ok('DELETE', `${workspace}?forget=true`);
}

/** Both grow by steps of one size, and in turns, so that they meet the same machine. Returns the seconds of each. */
async function growInTurns(run: Run, small: Plot, large: Plot): Promise<[number, number]> {
  const stepsOf = ({ groups }: Plot): Manifest[][][] => inGroupsOf(small.groups.length / STEPS, groups);
  const grow = async ({ stage, add }: Plot, steps: Manifest[][][]): Promise<number> => {
    const milliseconds = await millisecondsOf(async () => {
      for (const step of steps) await add(step);
    });
    await untilQuiet(stage.cluster);
    return milliseconds / 1000;
  };
  const halves = inGroupsOf(GROWTH / 2, stepsOf(large));
  let [ofSmall, ofLarge] = [0, 0];
  for (const [turn, step] of stepsOf(small).entries()) {
    run.progress(`growing, turn ${turn + 1} of ${STEPS}`);
    ofLarge += await grow(large, halves[2 * turn]!);
    ofSmall += await grow(small, [step]);
    ofLarge += await grow(large, halves[2 * turn + 1]!);
  }
  return [ofSmall, ofLarge];
}

/** What a start or a burst took goes back over many seconds. An empty service read too early hides 80 MiB of growth. */
async function settled(service: Service): Promise<Reading> {
  for (let earlier = await service.read(); ;) {
    await sleep(SETTLING_MS);
    const reading = await service.read();
    if (earlier.rss - reading.rss < MiB) return reading;
    earlier = reading;
  }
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
async function* restart(run: Run, { stage, groups }: Plot, growth: Growth, empty: Reading): AsyncIterable<Figure> {
  const { cluster, account, settings } = stage;
  assert.ok(account, 'a restart needs the audit log');
  await stage.service.stop();
  const edited = groups.map((group) => group.at(-1)!);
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
  yield* memoryOfEach(growth, empty, await settled(service), ', restarted');
}

/** Two installations grow, and the larger is then restarted. The memory of each is above its empty self. */
export async function* measureGrowth(run: Run, growth: Growth): AsyncIterable<Figure> {
  const { size } = growth;
  const [few, many] = [count(size), `${count(size * GROWTH)} ${growth.many}`];
  const [small, large] = [await growth.prepare(size), await growth.prepare(size * GROWTH)];
  const read = (): Promise<[Reading, Reading]> =>
    Promise.all([settled(small.stage.service), settled(large.stage.service)]);
  const [smallEmpty, empty] = await read();
  run.progress('warming up');
  for (const { stage } of [small, large]) await warmUp(stage, run.scale.large / 10);

  const [ofSmall, ofLarge] = await growInTurns(run, small, large);
  yield { name: `time to apply ${many}`, value: ofLarge, unit: 's', against: { name: few, value: ofSmall }, ...LINEAR };
  const [smallGrown, grown] = await read();
  await small.stage.service.stop();
  for (const [key, label] of MEASURES) {
    const against = { name: few, value: (smallGrown[key] - smallEmpty[key]) / MiB };
    const value = (grown[key] - empty[key]) / MiB;
    yield { name: `${label} of the empty service`, value: empty[key] / MiB, unit: 'MiB' };
    yield { name: `${label} above it, ${many}`, value, unit: 'MiB', against, ...LINEAR };
  }
  yield* memoryOfEach(growth, empty, grown);
  yield* growth.whileIdle?.(large.stage) ?? [];
  run.progress('restarting');
  yield* restart(run, large, growth, empty);
}
