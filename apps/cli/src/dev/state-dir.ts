// The folder in which `dev` keeps its state.
import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { keptSecret } from '@plumbline/sandbox';
import { lock } from 'proper-lockfile';

/** Takes the folder for this process, and returns what gives it back. */
export async function claimStateDir(dir: string): Promise<() => Promise<void>> {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
  // The folder may lie in anybody's repository, and is about to hold keys.
  if (readdirSync(dir).length === 0) writeFileSync(join(dir, '.gitignore'), '*\n');
  try {
    return await lock(dir, {
      lockfilePath: join(dir, 'lock'),
      // The lock of a `dev` that was killed goes stale, by which time its servers have stopped too.
      stale: 6000,
      retries: { retries: 16, factor: 1, minTimeout: 500 },
      // A laptop that slept missed its renewals, and still holds the folder.
      onCompromised: () => undefined,
    });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ELOCKED') throw error;
    throw new Error(`Another \`plumbline dev\` is using ${dir}. Stop it, or give this one a --dir of its own.`, {
      cause: error,
    });
  }
}

export function keptSecrets(dir: string): { token: string; keys: string } {
  return {
    token: keptSecret(join(dir, 'admin-token')),
    keys: keptSecret(join(dir, 'encryption-keys'), () => `dev:${randomBytes(32).toString('base64')}`),
  };
}
