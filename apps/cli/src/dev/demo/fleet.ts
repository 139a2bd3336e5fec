// The demo's fleet: one revision that has reached every member, and one that soaks in the first stage.
import type { Fleet } from '../../api/replies';
import { call, createIfAbsent, find, TENANT } from '../rest';
import { exampleFile } from './example-file';
import type { Filling } from './filling';

const FLEET = `${TENANT}/fleets/telemetry`;
const FILE = 'demo/telemetry-fleet.yaml';
const COMMITS = ['40c6e1f', 'b7d90e4'] as const;
/** With no soak it is complete in seconds, and so is a rollback to it. */
const FIRST = { '1.8.0': '1.7.2', [COMMITS[1]]: COMMITS[0], '      soak: 1h\n': '', '      soak: 30m\n': '' };

/** The fleet, if it is as the demo left it at that generation. */
async function untouched({ info }: Filling, generation: 1 | 2): Promise<Fleet | undefined> {
  const fleet = await find<Fleet & { spec?: { composition: { source?: string } } }>(info, FLEET);
  const isOurs =
    fleet?.generation === generation && fleet.spec?.composition.source?.endsWith(`/${COMMITS[generation - 1]}`);
  return isOurs && fleet.status.state !== 'deleting' ? fleet : undefined;
}

/** What keeps the rollout from being complete or soaking. */
async function obstacle(filling: Filling, generation: 1 | 2): Promise<string | undefined> {
  const status = (await untouched(filling, generation))?.status;
  if (!status || status.state === 'complete' || status.soak?.until) return undefined;
  // Only a user pauses or holds a member, and waiting would not end that.
  if (status.members.some(({ keptBy }) => keptBy)) return undefined;
  const members = status.members.map(
    ({ workspace, state, message }) => `${workspace} is ${state}${message ? ` (${message})` : ''}`,
  );
  if (status.state === 'halted') throw new Error(members.join(', '));
  return members.join(', ');
}

export async function rollOutFleet(filling: Filling): Promise<void> {
  const { info } = filling;
  await filling.once('the blueprint telemetry', () =>
    createIfAbsent(info, `${TENANT}/blueprints/telemetry`, exampleFile('demo/telemetry-blueprint.yaml')),
  );
  await filling.once('revision 1 of the fleet telemetry', async () => {
    await createIfAbsent(info, FLEET, exampleFile(FILE, FIRST));
    await filling.until(() => obstacle(filling, 1));
  });
  await filling.once('revision 2 of the fleet telemetry', async () => {
    if (await untouched(filling, 1)) await call(info, 'PUT', FLEET, exampleFile(FILE));
    await filling.until(() => obstacle(filling, 2));
  });
}
