// From the end of one of two replicas until a child in every workspace has been edited and reverted.
import assert from 'node:assert/strict';
import { query } from '../../test/faults/database';
import { eventually } from '../../test/support';
import { Editor } from '../rig/editor';
import { declare, inGroupsOf } from '../rig/objects';
import { millisecondsOf } from '../rig/sampling';
import { startService } from '../rig/service';
import { compose, startStage } from '../rig/stage';
import { untilQuiet } from '../rig/watching';
import type { Figure, Run } from '../scenario';

const WORKSPACES = 10;
const ENDINGS = [
  { how: 'stop', name: 'stops', bound: 2 },
  { how: 'kill', name: 'is killed', bound: 5 },
] as const;

export async function* handover(run: Run): AsyncIterable<Figure> {
  const { cluster, settings, service, register } = await startStage(run);
  const groups = inGroupsOf(2, await declare(cluster, 2 * WORKSPACES));
  for (const maps of groups) await compose(service.api, await register(maps[0]!.metadata.name), [maps]);
  const editor = await Editor.start(cluster);
  const revertInEach = (): Promise<unknown> => Promise.all(groups.map((maps) => editor.timeRevert(maps)));

  for (const { how, name, bound } of ENDINGS) {
    run.progress(`a second replica joins, and ${name}`);
    const second = await startService(run, settings);
    await eventually(async () => {
      const shares = await query(settings, 'SELECT count(replica_id)::int FROM leases GROUP BY replica_id');
      assert.deepEqual(shares, [{ count: WORKSPACES / 2 }, { count: WORKSPACES / 2 }]);
    });
    await revertInEach();
    await untilQuiet(cluster);
    const value = (await millisecondsOf(() => second[how]().then(revertInEach))) / 1000;
    yield {
      name: `a replica with ${WORKSPACES / 2} workspaces ${name}, until a revert in each`,
      value,
      unit: 's',
      bound,
    };
  }
}
