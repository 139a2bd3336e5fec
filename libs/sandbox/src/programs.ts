// Programs from conda-forge, installed into a cache on first use.
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { digestOf } from '@plumbline/model';
import { lock } from 'proper-lockfile';
import { Process } from './process';

const SERVERS = ['postgresql>=17', 'redis-server', 'etcd', 'kubernetes-server=1.34', 'kubernetes-client=1.34'];

/** The packages that are installed, together, for each program. */
const PACKAGES = {
  postgres: SERVERS,
  initdb: SERVERS,
  pg_isready: SERVERS,
  pg_dump: SERVERS,
  pg_restore: SERVERS,
  psql: SERVERS,
  pg_basebackup: SERVERS,
  openssl: SERVERS,
  'redis-server': SERVERS,
  'redis-cli': SERVERS,
  etcd: SERVERS,
  'kube-apiserver': SERVERS,
  'kube-controller-manager': SERVERS,
  kubectl: SERVERS,
  helm: ['kubernetes-helm'],
  kustomize: ['kustomize'],
  prometheus: ['prometheus'],
  grpcurl: ['grpcurl'],
  actionlint: ['actionlint'],
  'docker-compose': ['docker-compose'],
};
export type ProgramName = keyof typeof PACKAGES;

const COMMAND_NOT_FOUND = 127;
const NO_MICROMAMBA =
  'micromamba is not on the PATH. The sandbox uses it to get Postgres, Redis and Kubernetes from conda-forge. ' +
  'Install it (`brew install micromamba`, or see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html), and run this again.';

function cacheDir(): string {
  if (process.env.PLUMBLINE_CACHE_DIR) return resolve(process.env.PLUMBLINE_CACHE_DIR);
  // Postgres refuses to run as root, and the user that stands in cannot enter root's home.
  if (process.getuid?.() === 0) return '/var/cache/plumbline';
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'plumbline');
}

async function create(prefix: string, packages: string[]): Promise<void> {
  const flags = ['--yes', '--quiet', '--no-rc', '--override-channels', '--channel=conda-forge'];
  const prefixes = [`--root-prefix=${join(cacheDir(), 'mamba')}`, `--prefix=${prefix}`];
  const ticker = setInterval(() => process.stderr.write('.'), 2000);
  process.stderr.write(`Getting ${packages.join(', ')} from conda-forge into ${cacheDir()} `);
  const micromamba = new Process('micromamba', ['create', ...flags, ...prefixes, ...packages], {
    log: `${prefix}.log`,
  });
  const { code } = await micromamba.exited;
  clearInterval(ticker);
  process.stderr.write('\n');
  if (code === COMMAND_NOT_FOUND) throw new Error(NO_MICROMAMBA);
  if (code !== 0) throw micromamba.failure('could not install them');
}

/** Returns the folder of the packages' programs. Of several processes that ask at once, one installs and the rest wait. */
async function install(packages: string[]): Promise<string> {
  const prefix = join(cacheDir(), `${packages[0]?.replace(/[>=].*/, '')}-${digestOf(packages).slice(0, 6)}`);
  const complete = join(prefix, '.complete');
  if (!existsSync(complete)) {
    await mkdir(cacheDir(), { recursive: true });
    const unlock = await lock(cacheDir(), {
      lockfilePath: join(cacheDir(), 'lock'),
      stale: 30_000,
      retries: { retries: 7200, factor: 1, minTimeout: 250 },
    });
    try {
      if (!existsSync(complete)) {
        await rm(prefix, { recursive: true, force: true });
        await create(prefix, packages);
        await writeFile(complete, '');
      }
    } finally {
      await unlock();
    }
  }
  return join(prefix, 'bin');
}

/** The path of a program. */
export async function program(name: ProgramName): Promise<string> {
  return join(await install(PACKAGES[name]), name);
}

export async function installServers(): Promise<void> {
  await install(SERVERS);
}
