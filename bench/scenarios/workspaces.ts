// Many names for one API server, each with a composition of two ConfigMaps. The credential reaches only their namespaces,
// so that each workspace lists and watches just its own, as it would on a server of its own.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { measureGrowth, type Plot } from '../rig/growth';
import { declare, type Manifest } from '../rig/objects';
import { range } from '../rig/sampling';
import { startStage, submit, untilApplied, type Stage } from '../rig/stage';
import { GROWTH } from '../scales';
import type { Figure, Run } from '../scenario';

const CALLERS = 8;
const PROBING = [{ apiGroups: [''], resources: ['namespaces'], verbs: ['get'] }];
const COMPOSING = [{ apiGroups: [''], resources: ['configmaps', 'events'], verbs: ['*'] }];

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

async function prepare(run: Run, size: number): Promise<Plot> {
  const stage = await startStage(run, { audit: true });
  const { cluster, service, register } = stage;
  const groups = await pLimit(CALLERS).map(range(size), () => declare(cluster, 2));
  const namespaces = Object.fromEntries(groups.map((maps) => [maps[0]!.metadata.namespace, COMPOSING]));
  const account = await cluster.account({ cluster: PROBING, namespaces });
  const addOne = async (maps: Manifest[]): Promise<string> =>
    submit(service.api, await register(maps[0]!.metadata.name, account.kubeconfig()), maps);
  return {
    stage: { ...stage, account },
    groups,
    add: async (more) => untilApplied(service.api, await pLimit(CALLERS).map(more, addOne)),
  };
}

export function workspaces(run: Run): AsyncIterable<Figure> {
  return measureGrowth(run, {
    one: 'idle workspace',
    many: 'workspaces',
    size: run.scale.workspaces,
    boundKiB: 1024,
    prepare: (size) => prepare(run, size),
    whileIdle: (stage) => idle(run, stage),
  });
}
