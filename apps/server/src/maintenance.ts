// The commands that work on the database alone. Each returns its exit code.
import { join } from 'node:path';
import { checkKeys, Database, migrate, pendingMigrations, rekey } from '@plumbline/store';
import { createLog } from './logging';
import { readSettings, settingsSchema } from './settings';

export const MIGRATIONS = join(__dirname, '../prisma/migrations');

export async function migrateCommand({ check }: { check?: boolean }): Promise<number> {
  const { PLUMBLINE_DATABASE_URL: url } = readSettings(settingsSchema.pick({ PLUMBLINE_DATABASE_URL: true }));
  const names = await (check ? pendingMigrations : migrate)(url, MIGRATIONS);
  console.log(
    names.length === 0 ? 'The database is up to date.' : `${check ? 'Pending' : 'Applied'}: ${names.join(', ')}`,
  );
  return check && names.length > 0 ? 1 : 0;
}

export async function rekeyCommand({ check }: { check?: boolean }): Promise<number> {
  const { PLUMBLINE_DATABASE_URL: url, PLUMBLINE_ENCRYPTION_KEYS: cipher } = readSettings(
    settingsSchema.pick({ PLUMBLINE_DATABASE_URL: true, PLUMBLINE_ENCRYPTION_KEYS: true }),
  );
  if ((await pendingMigrations(url, MIGRATIONS)).length > 0) throw new Error('run `plumbline migrate` first');
  const db = new Database(url, cipher, createLog('silent'));
  try {
    const first = cipher.sealingKeyId;
    if (!check) console.log(`Sealed ${await rekey(db)} values again.`);
    const stale = (await checkKeys(db)).filter(({ keyId }) => keyId !== first);
    for (const { table, keyId, count } of stale) console.log(`${table}: ${count} still under the key "${keyId}"`);
    console.log(
      stale.length === 0
        ? `Everything is sealed with the key "${first}". The others can go once every replica has "${first}" first.`
        : `Give every replica "${first}" as its first key, then run \`plumbline rekey\`.`,
    );
    return stale.length === 0 ? 0 : 1;
  } finally {
    await db.close();
  }
}
