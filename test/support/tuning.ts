// Settings that spare CPU and disk in programs that live for one test. Benchmarks and the long soak run without them.
import type { ClusterOptions } from '@plumbline/sandbox';

/** Jest's set-up sets these. */
export const TUNING_VARIABLE = 'PLUMBLINE_TEST_TUNING';
export const QUICK_START_VARIABLE = 'PLUMBLINE_TEST_QUICK_START';

const isTuned = () => TUNING_VARIABLE in process.env;

/**
 * Left alone, V8 spends a third of a short-lived replica's CPU on optimizing code that will not run again. With these it
 * optimizes only what is very hot, and does not begin with a tiny young generation. Later Nodes lack the first flag.
 */
export function nodeTuning(): string[] {
  if (!isTuned()) return [];
  const budget = process.versions.node.startsWith('20.') ? ['--interrupt-budget=2000000'] : [];
  return [...budget, '--wasm-tiering-budget=100000000', '--min-semi-space-size=16'];
}

/** A commit still outlasts a killed Postgres. Only a crash of the machine would lose it. */
export function postgresTuning(): Record<string, string> {
  return isTuned() ? { fsync: 'off' } : {};
}

export function clusterTuning(): ClusterOptions {
  return { disposable: isTuned() };
}
