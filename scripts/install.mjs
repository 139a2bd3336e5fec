// Installs the dependencies if any is missing. It runs before any dependency is there, so it imports none.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

process.chdir(join(import.meta.dirname, '..'));

const INSTALLED = 'node_modules/.package-lock.json';
const LOCK = '.nx/install.lock';
const packagesOf = (lockfile) => JSON.parse(readFileSync(lockfile, 'utf8')).packages;

function isInstalled() {
  if (!existsSync(INSTALLED)) return false;
  const installed = packagesOf(INSTALLED);
  return Object.entries(packagesOf('package-lock.json'))
    .filter(([path, { optional, devOptional }]) => path.includes('node_modules/') && !optional && !devOptional)
    .every(([path, { version }]) => path in installed && installed[path].version === version);
}

function isLockAbandoned() {
  try {
    process.kill(Number(readFileSync(LOCK, 'utf8')), 0);
    return false;
  } catch (error) {
    return error.code === 'ESRCH';
  }
}

/** Two installs at once break each other, so they take turns. The lock names its process, which may have been killed. */
async function takeLock() {
  mkdirSync(dirname(LOCK), { recursive: true });
  for (;;) {
    try {
      return writeFileSync(LOCK, `${process.pid}`, { flag: 'wx' });
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
    }
    await sleep(200);
    if (isLockAbandoned()) rmSync(LOCK, { force: true });
  }
}

function install() {
  console.error('Installing dependencies…');
  // `ci` would empty a node_modules that another command may be using.
  const verb = existsSync('node_modules') ? ['install', '--no-save'] : ['ci'];
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  if (spawnSync('npm', [...verb, ...flags], { stdio: ['ignore', 2, 2] }).status !== 0) process.exit(1);
  console.error('Building…');
}

if (!process.features.require_module) {
  console.error(`Plumbline needs Node 20.19 or later (22.12 or later on Node 22), and this is ${process.version}.`);
  process.exit(1);
}

if (!isInstalled()) {
  await takeLock();
  if (!isInstalled()) install();
  rmSync(LOCK);
}
