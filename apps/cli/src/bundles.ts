// The other bundles in dist/. They are loaded by path and on demand, so that client verbs start quickly.
import { createRequire } from 'node:module';
import type * as charts from './charts/main';
import type * as dev from './dev/main';
import { Failure } from './failure';

const load = createRequire(__filename);

export const SERVER_VERBS = {
  serve: 'run the service',
  migrate: "bring the database's tables up to date",
  rekey: 'encrypt all stored data again under the first key',
};

/** The server reads this process's arguments, and takes over its signals and its exit code. */
export function loadServer(): void {
  load('./server.js');
}

export function loadDev(): typeof dev {
  return load('./dev.js') as typeof dev;
}

export async function withCharts<T>(work: (bundle: typeof charts) => Promise<T> | T): Promise<T> {
  const bundle = load('./charts.js') as typeof charts;
  try {
    return await work(bundle);
  } catch (error) {
    // That bundle has a copy of the class, which this one would not know.
    throw error instanceof bundle.Failure ? new Failure(error.exitCode, error.message, error.advice) : error;
  }
}

export function packageVersion(): string {
  return (load('../package.json') as { version: string }).version;
}
