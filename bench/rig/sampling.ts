import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

export const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

/** By nearest rank, so it is always one of the samples. */
export function percentile(samples: number[], percent: number): number {
  assert.ok(samples.length > 0, 'there are no samples');
  return samples.toSorted((a, b) => a - b)[Math.ceil((percent * samples.length) / 100) - 1]!;
}

export const median = (samples: number[]): number => percentile(samples, 50);

export async function millisecondsOf(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Samples each contender once a round. The order rotates, so a machine that slows down is no one's bad luck. */
export async function takeTurns<Name extends string, Sample>(
  rounds: number,
  contenders: Record<Name, () => Promise<Sample>>,
  before?: (name: Name, round: number) => unknown,
): Promise<Record<Name, Sample[]>> {
  const order = Object.keys(contenders) as Name[];
  const samples = Object.fromEntries(order.map((name) => [name, [] as Sample[]])) as Record<Name, Sample[]>;
  for (let round = 1; round <= rounds; round++) {
    for (const name of order) {
      await before?.(name, round);
      samples[name].push(await contenders[name]());
    }
    order.push(order.shift()!);
  }
  return samples;
}

/** Samples by the clock for as long as `work` lasts. Waiting for each sample would show a long stall only once. */
export async function sampleDuring<Sample>(
  work: Promise<unknown>,
  { everyMs, atMost }: { everyMs: number; atMost: number },
  sample: () => Promise<Sample>,
): Promise<Sample[]> {
  const ended = work.then(() => true);
  const samples: Promise<Sample>[] = [];
  do {
    samples.push(sample());
    samples.at(-1)!.catch(() => undefined); // It is thrown below.
  } while (!(await Promise.race([ended, sleep(everyMs)])) && samples.length < atMost);
  await work;
  return Promise.all(samples);
}
