// Remembers what a build step last read, so that it runs again only after a change.
import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const STAMPS = 'node_modules/.cache/stamps';

/** The files at or below `path`. */
export function filesIn(path) {
  if (!existsSync(path)) return [];
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path)
    .filter((name) => name !== 'node_modules')
    .flatMap((name) => filesIn(join(path, name)));
}

/** Runs `make` unless every output exists and no input has changed since it last succeeded. */
export async function whenStale(name, { inputs, outputs }, make) {
  const stamp = join(STAMPS, name);
  const files = inputs.flatMap(filesIn).filter((file) => !file.endsWith('.test.ts'));
  const state = hash('sha256', files.map((file) => `${file} ${hash('sha1', readFileSync(file))}`).join('\n'));
  if ([stamp, ...outputs].every(existsSync) && readFileSync(stamp, 'utf8') === state) return;
  rmSync(stamp, { force: true });
  await make();
  mkdirSync(STAMPS, { recursive: true });
  writeFileSync(stamp, state);
}
