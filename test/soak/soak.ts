// Users and faults go on side by side. The seed fixes what each of them does in turn, but not how those interleave.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { query } from '../faults/database';
import { eventually } from '../support';
import { Dice } from './dice';
import { startInstallation, type Mishap } from './installation';
import { Life } from './life';
import { Release } from './release';
import { subscribe } from './subscriber';

const USERS = 5;
/** So many more have compositions with waves and hooks. */
const RELEASERS = 2;
/** The longest outlasts a lease. */
const OUTAGES_MS = [50, 300, 1000, 1000, 3000, 6000, 18_000];

export interface Totals {
  compositions: number;
  revisions: number;
  edits: number;
  hookRuns: number;
  faults: number;
  notifications: number;
  repeats: number;
}

/** Throws where an invariant is broken. */
export async function soak(seed: number, seconds: number, tell: (line: string) => void): Promise<Totals> {
  const { api, cluster, settings, workspaces, mishaps, everStarted } = await startInstallation();
  const subscriber = await subscribe(api, new Dice(`${seed}/subscriber`));
  let endsAt = performance.now() + seconds * 1000;
  const lives: Life[] = [];
  const releases: Release[] = [];
  let faults = 0;

  const blame = (life: Life | Release) => async (error: unknown) => {
    endsAt = 0;
    for (const { time, type, child, changes, message } of await life.sample.entries(/./)) {
      tell([time, life.sample.name, type, child?.name, JSON.stringify(changes), message].filter(Boolean).join(' '));
    }
    throw new Error(`Composition ${life.sample.name} breaks an invariant with seed ${seed}`, { cause: error });
  };
  const use = async (user: number) => {
    const dice = new Dice(`${seed}/user ${user}`);
    while (performance.now() < endsAt) {
      const life = await Life.begin({ api, cluster, workspace: dice.pick(workspaces) }, dice);
      lives.push(life);
      await life.live(endsAt).catch(blame(life));
    }
  };
  const release = async (user: number) => {
    const dice = new Dice(`${seed}/releaser ${user}`);
    while (performance.now() < endsAt) {
      const one = await Release.begin({ api, cluster, workspace: dice.pick(workspaces) }, dice);
      releases.push(one);
      await one.live(endsAt).catch(blame(one));
    }
  };
  const strike = async (choices: Record<string, Mishap>, i: number) => {
    const dice = new Dice(`${seed}/faults ${i}`);
    // A fault before the first apply can outlast a short run, which would then have nothing to edit.
    await eventually(async () => assert.ok(lives.some(({ edits }) => edits.length)));
    for (; performance.now() < endsAt; faults += 1) {
      const [name, mishap] = dice.pick(Object.entries(choices));
      tell(`${new Date().toISOString()} ${name}`);
      await mishap(dice, Math.min(dice.pick(OUTAGES_MS), seconds * 100));
      await sleep(dice.pick([500, 1500, 4000]));
    }
  };
  const ends = await Promise.allSettled([
    ...mishaps.map(strike),
    ...Array.from({ length: USERS }, (_, user) => use(user)),
    ...Array.from({ length: RELEASERS }, (_, user) => release(user)),
  ]);
  const surprises = everStarted.flatMap((replica) => replica.log()).filter(({ stack }) => stack);
  assert.deepEqual(surprises.slice(0, 5), [], 'a replica met an error that it did not expect');
  for (const end of ends) if (end.status === 'rejected') throw end.reason;

  for (const life of [...lives, ...releases]) await life.checkEnd().catch(blame(life));
  assert.deepEqual(await query(settings, 'SELECT name FROM children UNION ALL SELECT name FROM hook_runs'), []);
  assert.equal((await api.ok('GET', '/v1/tenants/acme/history/verify')).intact, true);
  const delivered = await subscriber.checkEnd();

  const sum = (count: (life: Life) => number) => lives.reduce((total, life) => total + count(life), 0);
  return {
    compositions: lives.length + releases.length,
    revisions: [...lives, ...releases].reduce((total, { revisions }) => total + revisions, 0),
    hookRuns: releases.reduce((total, { hookRuns }) => total + hookRuns, 0),
    edits: sum(({ edits }) => edits.length),
    faults,
    ...delivered,
  };
}
