// One edit at a time.
import { setTimeout as sleep } from 'node:timers/promises';
import { SMALL, startContenders } from '../rig/contenders';
import { median, percentile, takeTurns } from '../rig/sampling';
import { count, type Figure, type Run } from '../scenario';

/** Lets a contender finish its bookkeeping before the next one's turn. */
const REST_MS = 25;

export async function* revert(run: Run): AsyncIterable<Figure> {
  const { editor, ...maps } = await startContenders(run);
  run.progress(`${run.scale.edits} edits for each contender`);
  const { small, large, bare } = await takeTurns(
    run.scale.edits,
    {
      small: () => editor.timeRevert(maps.small),
      large: () => editor.timeRevert(maps.large),
      bare: () => editor.timeRevert(maps.bare),
    },
    () => sleep(REST_MS),
  );

  for (const [percent, bound] of [
    [50, 3.5],
    [99, 6],
  ] as const) {
    const against = { name: 'bare loop', value: percentile(bare, percent) };
    yield { name: `revert p${percent}`, value: percentile(small, percent), unit: 'ms', against, bound, aim: 2 };
  }
  const name = `revert p50 among ${count(run.scale.large)} children`;
  const against = { name: `among ${SMALL}`, value: median(small) };
  yield { name, value: median(large), unit: 'ms', against, bound: 1.3, aim: 1 };
}
