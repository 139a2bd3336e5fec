// Many names for one API server, each with a composition of two ConfigMaps.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { measureGrowth } from '../rig/growth';
import { declare, inGroupsOf, type Manifest } from '../rig/objects';
import { startStage, submit, untilApplied, type Stage } from '../rig/stage';
import { GROWTH } from '../scales';
import type { Figure, Run } from '../scenario';

const CALLERS = 8;

/** The API server's audit log tells what idle workspaces ask of it. */
async function* idle({ scale, progress }: Run, { account, service }: Stage): AsyncIterable<Figure> {
  progress(`idling for ${scale.idleMs / 1000} s`);
  await service.read();
  const [began, earlier] = [performance.now(), account!.requests().length];
  await sleep(scale.idleMs);
  const minutes = (performance.now() - began) / 60_000;
  const requests = account!.requests().slice(earlier);
  const { cpuShare } = await service.read();

  const watches = requests.filter(({ verb }) => verb === 'watch').length;
  const probes = requests.filter(({ verb, name }) => verb === 'get' && name === 'kube-system').length;
  const rate = (total: number): number => total / minutes / (scale.workspaces * GROWTH);
  yield { name: 'idle, health probes a minute for each', value: rate(probes), unit: '' };
  yield { name: 'idle, new watches a minute for each', value: rate(watches), unit: '' };
  yield { name: 'idle, other requests in all', value: requests.length - probes - watches, unit: '', bound: 0 };
  yield { name: 'idle, use of one core', value: 100 * cpuShare, unit: '%' };
}

export async function* workspaces(run: Run): AsyncIterable<Figure> {
  const stage = await startStage(run, { audit: true });
  const { api } = stage.service;
  const size = run.scale.workspaces;
  const addOne = async (maps: Manifest[]): Promise<string> =>
    submit(api, await stage.register(maps[0]!.metadata.name), maps);
  yield* measureGrowth(run, stage, {
    one: 'idle workspace',
    many: 'workspaces',
    size,
    boundKiB: 1024,
    groups: inGroupsOf(2, await declare(stage.cluster, 2 * size * GROWTH)),
    add: async (groups) => untilApplied(api, await pLimit(CALLERS).map(groups, addOne)),
    whileIdle: () => idle(run, stage),
  });
}
