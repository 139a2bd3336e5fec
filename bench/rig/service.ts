// The built service, as users run it, with a probe for its memory.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, onCleanUp, ROOT, scratchDir, startReplica } from '../../test/support';
import type { Api, Settings } from '../../test/support';
import type { Run } from '../scenario';
import { CONCURRENCY } from './floor';

/** Sizes are in bytes. */
export interface Reading {
  /** The resident set, after two full collections. With `trackPeak` it includes the parsers', and without, the second compacts. */
  rss: number;
  /** The main thread's `heapUsed`, at the same moment. Buffers and TLS state are outside it. */
  heap: number;
  /** With `trackPeak`, the highest resident set since the reading before, sampled every 10 ms. */
  peak: number;
  /** Of one core, since the reading before. */
  cpuShare: number;
  /** Of all threads and the parser processes, since the reading before. */
  cpuMs: number;
  /** With `trackPeak`, the longest that the event loop stood still since the reading before. */
  stallMs: number;
  /** Open ones, of any kind. Only Linux tells it. */
  sockets: number;
}

export interface Service {
  api: Api;
  read(): Promise<Reading>;
  /** The service stands still until `work` ends. */
  frozenDuring(work: () => Promise<unknown>): Promise<void>;
  stop(): Promise<unknown>;
  kill(): Promise<unknown>;
}

interface ServiceOptions {
  role?: 'all' | 'api';
  trackPeak?: boolean;
  /** Another release's `plumbline.js`. */
  program?: string;
}

export async function startService(run: Run, settings: Settings, options: ServiceOptions = {}): Promise<Service> {
  const file = join(scratchDir(), 'reading.json');
  const replica = await startReplica(
    {
      ...settings,
      PLUMBLINE_WORKSPACE_CONCURRENCY: `${CONCURRENCY}`,
      BENCH_READING: file,
      BENCH_TRACK_PEAK: options.trackPeak ? 'yes' : undefined,
    },
    [`--role=${options.role ?? 'all'}`],
    [
      '--expose-gc',
      `--require=${join(ROOT, 'bench/rig/probe.cjs')}`,
      ...(run.profileDir && !options.program ? ['--cpu-prof', `--cpu-prof-dir=${run.profileDir}`] : []),
    ],
    options.program,
  );
  // A process that is killed writes no profile.
  onCleanUp(() => replica.stop());
  return {
    api: replica.api,
    stop: () => replica.stop(),
    kill: () => replica.kill(),
    async frozenDuring(work) {
      replica.signal('SIGSTOP');
      await work().finally(() => replica.signal('SIGCONT'));
    },
    read() {
      rmSync(file, { force: true });
      replica.signal('SIGUSR2');
      return eventually(() => JSON.parse(readFileSync(file, 'utf8')));
    },
  };
}
