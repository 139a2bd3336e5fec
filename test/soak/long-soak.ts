// npm run soak -- --seed N --seconds S
import { Command, InvalidArgumentError } from 'commander';
import { cleanUp } from '../support';
import { soak } from './soak';

function whole(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}

const { seed, seconds } = new Command('npm run soak --')
  .description('Run two replicas under random revisions, edits and faults, and check the invariants')
  .option('--seed <n>', 'fixes the random choices', whole, 1)
  .option('--seconds <s>', 'how long faults go on', whole, 300)
  .parse()
  .opts<{ seed: number; seconds: number }>();

soak(seed, seconds, console.log)
  .then((totals) => console.log(`Every invariant holds with seed ${seed}:`, totals))
  .catch((error: unknown) => {
    console.error(error);
    process.exitCode = 1;
  })
  .finally(cleanUp);
