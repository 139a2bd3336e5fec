// Many ConfigMaps of one key, in one workspace: 5 compositions and 50, each in its own namespace.
import { measureGrowth, STEPS, type Plot } from '../rig/growth';
import { declare } from '../rig/objects';
import { range } from '../rig/sampling';
import { compose, startStage } from '../rig/stage';
import type { Figure, Run } from '../scenario';

async function prepare(run: Run, size: number): Promise<Plot> {
  const stage = await startStage(run, { audit: true });
  const workspace = await stage.register('crowded');
  const each = run.scale.children / STEPS;
  const groups = await Promise.all(range(size / each).map(() => declare(stage.cluster, each)));
  return { stage, groups, add: (more) => compose(stage.service.api, workspace, more) };
}

export function children(run: Run): AsyncIterable<Figure> {
  return measureGrowth(run, {
    one: 'small child',
    many: 'children',
    size: run.scale.children,
    boundKiB: 4,
    prepare: (size) => prepare(run, size),
  });
}
