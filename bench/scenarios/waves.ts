// Reverts of children whose next revision waits for an earlier wave, beside those of children for which nothing waits.
import { setTimeout as sleep } from 'node:timers/promises';
import { WAVE_ANNOTATION } from '@plumbline/model';
import { Editor } from '../rig/editor';
import { declare, MIXED, type Manifest } from '../rig/objects';
import { percentile, takeTurns } from '../rig/sampling';
import { compose, startStage, submit, untilApplied } from '../rig/stage';
import { untilQuiet } from '../rig/watching';
import { count, type Figure, type Run } from '../scenario';

const REST_MS = 25;

function annotated(manifest: Manifest, annotations: Record<string, string>): Manifest {
  const metadata = { ...manifest.metadata, annotations };
  return { ...manifest, metadata };
}

export async function* waves(run: Run): AsyncIterable<Figure> {
  const { scale, progress } = run;
  const { cluster, service, register } = await startStage(run);
  progress('creating the children');
  const [plain, waiting] = [await declare(cluster, scale.large), await declare(cluster, scale.large)];
  await compose(service.api, await register('plain'), [plain]);
  const workspace = await register('waiting');
  await untilApplied(service.api, [await submit(service.api, workspace, waiting)]);

  // The cluster has no controllers, so the Deployment never becomes ready.
  const [first] = await declare(
    cluster,
    1,
    MIXED.filter(({ kind }) => kind === 'Deployment'),
  );
  const next = waiting.map((map) => annotated(map, { [WAVE_ANNOTATION]: '1' }));
  await service.api.condition(await submit(service.api, workspace, [...next, first!]), 'Applied', 'False/Waiting');

  const editor = await Editor.start(cluster);
  const contenders = { plain: () => editor.timeRevert(plain), waiting: () => editor.timeRevert(waiting) };
  progress('warming up');
  await takeTurns(scale.edits / 4, contenders);
  await untilQuiet(cluster);
  progress(`${scale.edits} edits for each contender`);
  const times = await takeTurns(scale.edits, contenders, () => sleep(REST_MS));
  for (const percent of [50, 90]) {
    const name = `revert p${percent} among ${count(scale.large)} children that wait for a wave`;
    const against = { name: 'none waits', value: percentile(times.plain, percent) };
    yield { name, value: percentile(times.waiting, percent), unit: 'ms', against, bound: 1.2, aim: 1 };
  }
}
