// Many ConfigMaps of one key, in one workspace: 5 compositions and then 50, each in its own namespace.
import { measureGrowth } from '../rig/growth';
import { declare } from '../rig/objects';
import { range } from '../rig/sampling';
import { compose, startStage } from '../rig/stage';
import { GROWTH } from '../scales';
import type { Figure, Run } from '../scenario';

const COMPOSITIONS = 5;

export async function* children(run: Run): AsyncIterable<Figure> {
  const stage = await startStage(run, { audit: true });
  const size = run.scale.children;
  const workspace = await stage.register('crowded');
  yield* measureGrowth(run, stage, {
    one: 'small child',
    many: 'children',
    size,
    boundKiB: 4,
    groups: await Promise.all(range(COMPOSITIONS * GROWTH).map(() => declare(stage.cluster, size / COMPOSITIONS))),
    add: (groups) => compose(stage.service.api, workspace, groups),
  });
}
