// Restarts with an edit waiting in every workspace. With `--against`, another release takes turns with this one, on the same
// API server and with stores of its own.
import { ownCluster } from '../../test/support';
import { Editor } from '../rig/editor';
import { composeIn, makeNamespaces, timeRecovery, type Namespaced } from '../rig/namespaces';
import { median, takeTurns } from '../rig/sampling';
import { startService, type Service } from '../rig/service';
import { startStores, TENANT } from '../rig/stage';
import { untilQuiet } from '../rig/watching';
import { GROWTH } from '../scales';
import { count, type Figure, type Run } from '../scenario';

type Restart = () => Promise<{ first: number; last: number }>;

export async function* restart(run: Run): AsyncIterable<Figure> {
  const size = run.scale.workspaces * GROWTH;
  const cluster = await ownCluster({ audit: false });
  const namespaces = await makeNamespaces(cluster, run.against ? 2 * size : size);
  const editor = await Editor.start(cluster);

  const install = async (own: Namespaced[], program?: string): Promise<Restart> => {
    run.progress(`composing in ${count(size)} workspaces`);
    const settings = await startStores();
    let service: Service = await startService(run, settings, { program });
    await service.api.ok('PUT', TENANT, {});
    await composeIn([service.api], own);
    await service.stop();
    let round = 0;
    return async () => {
      // The children take turns, or one would be contested.
      const edited = own.map(({ maps }) => maps[round % maps.length]!);
      round += 1;
      const times = await timeRecovery(editor, edited, async () => {
        service = await startService(run, settings, { program });
      });
      await untilQuiet(cluster);
      await service.stop();
      return times;
    };
  };
  const contenders: Record<string, Restart> = { ours: await install(namespaces.slice(0, size)) };
  if (run.against) contenders.other = await install(namespaces.slice(size), run.against);

  const { ours, other } = await takeTurns(run.scale.restarts, contenders, (name, round) =>
    run.progress(`restart ${round}, ${name}`),
  );
  for (const [key, name] of [
    ['first', 'the first revert'],
    ['last', `a revert in each of ${count(size)} workspaces`],
  ] as const) {
    const [values, others] = [ours!.map((sample) => sample[key]), other?.map((sample) => sample[key])];
    const against = others && { name: 'the other release', value: median(others) };
    const ofRounds = values.map((value, round) => value / (others?.[round] ?? 1));
    const range: Figure['range'] = [Math.min(...ofRounds), Math.max(...ofRounds)];
    yield { name: `restart, until ${name}`, value: median(values), unit: 's', against, range };
  }
}
