// From the PUT until `Applied`, for objects of five kinds.
import assert from 'node:assert/strict';
import { rawApplies } from '../rig/floor';
import { collectionOf, declare, MIXED, type Manifest } from '../rig/objects';
import { median, millisecondsOf, takeTurns } from '../rig/sampling';
import { compose, startStage } from '../rig/stage';
import { untilQuiet } from '../rig/watching';
import { count, type Figure, type Run } from '../scenario';

export async function* firstApply(run: Run): AsyncIterable<Figure> {
  const { scale, progress } = run;
  const { cluster, service, register } = await startStage(run);
  const workspace = await register('apply');

  const timeApply = async (size: number, apply: (objects: Manifest[]) => Promise<unknown>): Promise<number> => {
    const objects = await declare(cluster, size, MIXED);
    await untilQuiet(cluster);
    const milliseconds = await millisecondsOf(() => apply(objects));
    let found = 0;
    for (const path of new Set(objects.map(collectionOf))) found += (await cluster.ok('GET', path)).items.length;
    assert.equal(found, size, `only ${found} of ${size} objects were created`);
    return milliseconds;
  };
  const byKubectl = (items: Manifest[]): Promise<string> =>
    cluster.kubectl('apply --server-side -f -', { stdin: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) });
  const contenders = (size: number): Record<'plumbline' | 'raw' | 'kubectl', () => Promise<number>> => ({
    plumbline: () => timeApply(size, (objects) => compose(service.api, workspace, [objects])),
    raw: () => timeApply(size, (objects) => rawApplies(cluster, objects)),
    kubectl: () => timeApply(size, byKubectl),
  });

  progress('warming up');
  await takeTurns(1, contenders(scale.firstApply / 10));
  const { plumbline, raw, kubectl } = await takeTurns(scale.rounds, contenders(scale.firstApply), (name, round) =>
    progress(`round ${round} of ${scale.rounds}, ${name}`),
  );
  const ours = { name: `first apply of ${count(scale.firstApply)}`, value: median(plumbline), unit: 'ms' } as const;
  yield { ...ours, against: { name: 'raw applies', value: median(raw) }, bound: 2.2, aim: 1.3 };
  yield { ...ours, against: { name: 'kubectl', value: median(kubectl) }, bound: 1, aim: 0.5 };
}
