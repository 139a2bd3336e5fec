// Reverts in one workspace, while a second never answers and a third has a storm of edits.
import assert from 'node:assert/strict';
import { eventually, startRelay } from '../../test/support';
import { SMALL, startContenders, type Contenders } from '../rig/contenders';
import { declare } from '../rig/objects';
import { percentile, sampleDuring } from '../rig/sampling';
import { submit } from '../rig/stage';
import { untilQuiet } from '../rig/watching';
import type { Figure, Run } from '../scenario';

async function addHungWorkspace({ cluster, service, register }: Contenders): Promise<void> {
  const relay = await startRelay(cluster.api.access.server);
  relay.hang();
  const workspace = await register('hung', cluster.api.kubeconfig({ server: relay.url }));
  for (const map of await declare(cluster, SMALL)) await submit(service.api, workspace, [map]);
  await eventually(() => assert.ok(relay.connections > 0, 'the service never called the hung workspace'));
}

export async function* trouble(run: Run): AsyncIterable<Figure> {
  const { scale, progress } = run;
  const contenders = await startContenders(run);
  const { cluster, editor, small, large, bare } = contenders;
  await addHungWorkspace(contenders);

  const pairs: [number, number][] = [];
  for (let round = 1; round <= scale.rounds; round++) {
    await untilQuiet(cluster);
    progress(`storm ${round} of ${scale.rounds}`);
    const both = (): Promise<[number, number]> => Promise.all([editor.timeRevert(small), editor.timeRevert(bare)]);
    pairs.push(...(await sampleDuring(editor.timeStorm(large, scale.storm), { everyMs: 40, atMost: 150 }, both)));
  }

  const [ours, loop] = [pairs.map(([first]) => first), pairs.map(([, second]) => second)];
  for (const percent of [50, 90]) {
    const name = `revert p${percent} beside a hung workspace and a storm`;
    const against = { name: 'bare loop', value: percentile(loop, percent) };
    yield { name, value: percentile(ours, percent), unit: 'ms', against, bound: 3, aim: 1.3 };
  }
}
