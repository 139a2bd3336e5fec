import { renameSync, rmSync, writeFileSync } from 'node:fs';

/**
 * Writes JSON that only its owner may read. A new file takes the place of the old, so it has its mode from the start, and
 * no reader finds half of it.
 */
export function writePrivateJson(path: string, value: object): void {
  const draft = `${path}.${process.pid}`;
  rmSync(draft, { force: true });
  writeFileSync(draft, `${JSON.stringify(value, null, 2)}\n`, { mode: 0o600, flag: 'wx' });
  renameSync(draft, path);
}
