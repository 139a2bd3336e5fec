// Many edits at once, in one composition.
import { startContenders } from '../rig/contenders';
import { median, takeTurns } from '../rig/sampling';
import { untilQuiet } from '../rig/watching';
import type { Figure, Run } from '../scenario';

export async function* storm(run: Run): AsyncIterable<Figure> {
  const { cluster, editor, large, bare } = await startContenders(run);
  const [edits, rounds] = [run.scale.storm, run.scale.rounds + 2];
  const { plumbline, loop } = await takeTurns(
    rounds,
    { plumbline: () => editor.timeStorm(large, edits), loop: () => editor.timeStorm(bare, edits) },
    async (name, round) => {
      await untilQuiet(cluster);
      run.progress(`round ${round} of ${rounds}, ${name}`);
    },
  );
  const against = { name: 'bare loop', value: median(loop) };
  yield { name: `${edits} edits at once`, value: median(plumbline), unit: 'ms', against, bound: 2.5, aim: 1.4 };
}
