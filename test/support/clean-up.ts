import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const tasks: (() => unknown)[] = [];

export function onCleanUp(task: () => unknown): void {
  tasks.push(task);
}

/** Undoes everything, newest first. */
export async function cleanUp(): Promise<void> {
  const errors: unknown[] = [];
  for (const task of tasks.splice(0).reverse()) await (async () => task())().catch((error) => errors.push(error));
  if (errors.length > 0) throw errors[0];
}

/** An empty folder. With KEEP set, it stays, logs and all. */
export function scratchDir(): string {
  const dir = mkdtempSync(join(tmpdir(), 'plumbline-test-'));
  if (process.env.KEEP) process.stderr.write(`Keeping ${dir}\n`);
  else onCleanUp(() => rm(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}
