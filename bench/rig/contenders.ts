// Equal ConfigMaps, kept by the service or by the bare loop.
import type { Run } from '../scenario';
import { Editor } from './editor';
import { startBareLoop } from './floor';
import { declare, inGroupsOf, type Manifest } from './objects';
import { compose, startStage, type Stage } from './stage';
import { untilQuiet } from './watching';

export const SMALL = 20;

export interface Contenders extends Stage {
  editor: Editor;
  /** In compositions of 20, in one workspace. */
  small: Manifest[];
  /** In one composition, in another workspace. */
  large: Manifest[];
  bare: Manifest[];
}

export async function startContenders(run: Run): Promise<Contenders> {
  const { scale, progress } = run;
  const stage = await startStage(run);
  const { cluster, service, register } = stage;

  progress('creating the children');
  const small = await declare(cluster, 10 * SMALL);
  const large = await declare(cluster, scale.large);
  const bare = await declare(cluster, scale.large);
  await compose(service.api, await register('small'), inGroupsOf(SMALL, small));
  await compose(service.api, await register('large'), [large]);
  await startBareLoop(cluster, bare);

  progress('warming up');
  const editor = await Editor.start(cluster);
  for (let edit = 0; edit < scale.edits / 4; edit++) {
    for (const maps of [small, large, bare]) await editor.timeRevert(maps);
  }
  await untilQuiet(cluster);
  return { ...stage, editor, small, large, bare };
}
