import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { chown, mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from './ports';
import { Process, type ProcessOptions } from './process';
import { program } from './programs';
import { keptSecret } from './secrets';
import { Server } from './server';

export type Postgres = Server & { url: string };

const USER = 'plumbline';
const NOBODY = 65534;

/**
 * Postgres refuses root, so root runs it as nobody, who may be unable to walk the path to the data. The process starts
 * inside that folder, and reaches it through /proc.
 */
function accessTo(data: string): { path: string; options: ProcessOptions } {
  const env = { PATH: process.env.PATH, LC_ALL: 'C' };
  if (process.getuid?.() !== 0) return { path: data, options: { cwd: data, env } };
  const path = process.platform === 'linux' ? '/proc/self/cwd' : data;
  return { path, options: { cwd: data, env, uid: NOBODY, gid: NOBODY } };
}

/** Builds the data in another folder first, so that an interrupted first start leaves nothing half made. */
async function initialize(data: string, password: string, log: string): Promise<void> {
  const draft = `${data}.new`;
  const { path, options } = accessTo(draft);
  await rm(draft, { recursive: true, force: true });
  await mkdir(draft, { mode: 0o700 });
  if (options.uid) await chown(draft, NOBODY, NOBODY);
  const flags = [`--username=${USER}`, '--auth=scram-sha-256', '--pwfile=/dev/stdin', '--encoding=UTF8', '--no-sync'];
  const initdb = new Process(
    '/bin/sh',
    ['-c', 'echo "$PASSWORD" | "$@"', 'sh', await program('initdb'), `--pgdata=${path}`, ...flags],
    { ...options, env: { ...options.env, PASSWORD: password }, log },
  );
  if ((await initdb.exited).code !== 0) throw initdb.failure('failed', 'initdb');
  await rename(draft, data);
}

/** Starts Postgres on a free loopback port, with its data in `dir`. `settings` are those of postgresql.conf. */
export async function startPostgres(dir: string, settings: Record<string, string | number> = {}): Promise<Postgres> {
  await mkdir(dir, { recursive: true, mode: 0o700 });
  const data = join(dir, 'data');
  const log = join(dir, 'postgres.log');
  const password = keptSecret(join(dir, 'password'));
  if (!existsSync(data)) await initialize(data, password, log);

  const postgres = await program('postgres');
  const isReady = await program('pg_isready');
  const port = await freePort();
  const { path, options } = accessTo(data);
  const all = { port, listen_addresses: '127.0.0.1', unix_socket_directories: '', max_connections: 300, ...settings };
  const args = ['-D', path, ...Object.entries(all).map(([name, value]) => `--${name}=${value}`)];
  const url = `postgresql://${USER}:${password}@127.0.0.1:${port}/postgres`;
  const server = new Server(
    // SIGINT is the fast shutdown, which does not wait for clients.
    () => new Process(postgres, args, { ...options, log, stopSignal: 'SIGINT' }),
    () => promisify(execFile)(isReady, ['-h', '127.0.0.1', '-p', `${port}`, '-U', USER]).then(() => true),
  );
  return Object.assign(await server.start(), { url });
}
