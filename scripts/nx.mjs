// Runs Nx so that several commands can share a checkout, and so that its cache never gives a stale result.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, lstatSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { lock } from 'proper-lockfile';

const ROOT = join(import.meta.dirname, '..');
const STATE = join(ROOT, '.nx');
const NX = createRequire(import.meta.url).resolve('nx/bin/nx.js');
const NOT_SOURCES = new Set(['.git', '.nx', '.plumbline', 'node_modules', 'dist', 'generated', 'coverage']);
const BUILD_INPUTS = ['apps', 'libs', 'prisma', 'proto', 'scripts', 'package.json', 'tsconfig.base.json'];
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

const env = {
  ...process.env,
  NX_WORKSPACE_ROOT_PATH: ROOT,
  NX_DAEMON: 'false',
  NX_LOAD_DOT_ENV_FILES: 'false',
  // A process for each plugin would more than double the time of a run that has nothing to do.
  NX_ISOLATE_PLUGINS: 'false',
};

/** Nx takes a file for unchanged if the second of its mtime is, which `mv`, `cp -p` and `tar` can all bring about. */
function forgetFileHashes() {
  const folder = join(STATE, 'workspace-data');
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    if (name.endsWith('.nxt')) rmSync(join(folder, name), { force: true });
  }
}

/** The files at or below `path`, each with the time of its last change. */
function listing(path) {
  try {
    const stats = lstatSync(path);
    if (!stats.isDirectory()) return `${path} ${stats.ctimeMs}\n`;
    const names = readdirSync(path).filter((name) => !NOT_SOURCES.has(name));
    return names.map((name) => listing(join(path, name))).join('');
  } catch (error) {
    if (error.code === 'ENOENT') return '';
    throw error;
  }
}

/**
 * Nx hashes a file, someone edits it, and the task reads the edit. The result is then cached under the hash of the old
 * text, and would be served as soon as the edit is undone. So an edit to `paths` during `work` starts a new epoch, which
 * is an input of every task.
 */
async function voidingCacheOnEdit(paths, work) {
  const list = () => paths.map((path) => listing(join(ROOT, path))).join('');
  const before = list();
  const result = await work();
  if (list() !== before) writeFileSync(join(STATE, 'epoch'), randomUUID());
  return result;
}

/** Returns whether Nx succeeded. A `quiet` run prints only if it fails, and then to stderr. */
async function nx(args, { quiet }) {
  forgetFileHashes();
  const child = spawn(process.execPath, [NX, ...args], { cwd: ROOT, env, stdio: quiet ? 'pipe' : 'inherit' });
  const output = [];
  for (const stream of quiet ? [child.stdout, child.stderr] : []) stream.on('data', (chunk) => output.push(chunk));
  // Ending before Nx does would give up the lock while its tasks still write.
  const forward = (signal) => child.kill(signal);
  for (const signal of SIGNALS) process.on(signal, forward);
  const [code] = await once(child, 'close');
  for (const signal of SIGNALS) process.off(signal, forward);

  const succeeded = code === 0 && !child.killed;
  if (!succeeded) process.stderr.write(Buffer.concat(output));
  return succeeded;
}

/** Runs tasks that write files. Two runs would delete each other's outputs, so they take turns. */
async function write(args) {
  mkdirSync(STATE, { recursive: true });
  const retries = { retries: 3000, factor: 1, minTimeout: 100 };
  const release = await lock(STATE, { lockfilePath: join(STATE, 'build.lock'), stale: 60_000, retries });
  try {
    return await voidingCacheOnEdit(BUILD_INPUTS, () =>
      nx([...args, '--output-style=static-failures-only'], { quiet: true }),
    );
  } finally {
    await release();
  }
}

/** Brings the generated code and dist/ up to date, and returns whether that succeeded. */
export function build() {
  return write(['run', 'plumbline:dist']);
}

/** Runs an Nx command whose tasks only read. They can take minutes, so the lock is held only to generate code for them. */
export function check([command, ...args]) {
  return voidingCacheOnEdit(['.'], async () => {
    if (!(await write(['run-many', '--targets=sync-generated']))) return false;
    return nx([command, '--exclude-task-dependencies', ...args], { quiet: false });
  });
}
