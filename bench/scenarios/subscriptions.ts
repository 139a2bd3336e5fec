// Reverts while the same replica tells many subscriptions of each, and half of their receivers are dead.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, freePort, onCleanUp, Process, ROOT, scratchDir } from '../../test/support';
import { startContenders } from '../rig/contenders';
import { median, millisecondsOf, percentile, range, takeTurns } from '../rig/sampling';
import { TENANT } from '../rig/stage';
import type { Figure, Run } from '../scenario';

const TURNS = 8;
const REST_MS = 25;
const PATHS = ['live', 'silent', 'live', 'broken'];

async function startReceivers(): Promise<{ origin: string; taken(): Promise<number> }> {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const receivers = new Process(process.execPath, [join(ROOT, 'bench/rig/receivers.mjs'), `${port}`], {
    log: join(scratchDir(), 'receivers.log'),
  });
  onCleanUp(() => receivers.kill());
  const taken = async (): Promise<number> => Number(await (await fetch(origin)).text());
  await eventually(taken);
  return { origin, taken };
}

export async function* subscriptions(run: Run): AsyncIterable<Figure> {
  const { editor, service, large } = await startContenders(run);
  const { origin, taken } = await startReceivers();
  const all = range(run.scale.subscriptions);
  const editsInTurn = Math.ceil((4 * run.scale.edits) / TURNS);
  const lags: number[] = [];

  const reverts = async (): Promise<number[]> => {
    const times: number[] = [];
    while (times.length < editsInTurn) {
      await sleep(REST_MS);
      times.push(await editor.timeRevert(large));
    }
    return times;
  };
  const subscribed = async (): Promise<number[]> => {
    for (const i of all) {
      // Each matches every revert by a filter of its own, so that none can share its reading of the history.
      const filter = { attention: true, workspace: ['large', `team-${i}`] };
      await service.api.ok('PUT', `${TENANT}/subscriptions/s${i}`, { url: `${origin}/${PATHS[i % 4]}`, filter });
    }
    const expected = (await taken()) + (editsInTurn * all.length) / 2;
    await sleep(1000);
    const times = await reverts();
    lags.push(await millisecondsOf(() => eventually(async () => assert.equal(await taken(), expected))));
    for (const i of all) await service.api.ok('DELETE', `${TENANT}/subscriptions/s${i}`);
    await sleep(1500);
    return times;
  };
  run.progress(`${TURNS * editsInTurn} edits with the subscriptions, and as many without`);
  await subscribed();
  const turns = await takeTurns(TURNS, { quiet: reverts, subscribed });

  const [quiet, told] = [turns.quiet.flat(), turns.subscribed.flat()];
  const beside = `beside ${all.length} subscriptions, half of them dead`;
  const without = (percent: number): Figure['against'] => ({ name: 'without', value: percentile(quiet, percent) });
  yield { name: `revert p50 ${beside}`, value: median(told), unit: 'ms', against: without(50), bound: 1.1, aim: 1 };
  yield { name: `revert p90 ${beside}`, value: percentile(told, 90), unit: 'ms', against: without(90) };
  yield { name: `from the last of ${editsInTurn} reverts until all have arrived`, value: median(lags), unit: 'ms' };
}
