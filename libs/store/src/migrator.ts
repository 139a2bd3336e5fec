// Applies prisma/migrations and records them as Prisma does, without the engine that Prisma would have to download.
import { hash, randomUUID } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Client, clientOptions, type ClientOptions } from './connecting/client';
import { requireOwnSession } from './connecting/pooler';
import { numberParameters, valuesInOrder } from './sql';

const PRISMA_LOCK = 72707369;
const OLDEST_POSTGRES = 17;
const CONNECT_MS = 10_000;

const CREATE_LEDGER = `
  CREATE TABLE IF NOT EXISTS _prisma_migrations (
    id varchar(36) PRIMARY KEY,
    checksum varchar(64) NOT NULL,
    finished_at timestamptz,
    migration_name varchar(255) NOT NULL,
    logs text,
    rolled_back_at timestamptz,
    started_at timestamptz NOT NULL DEFAULT now(),
    applied_steps_count integer NOT NULL DEFAULT 0
  )`;

const RECORD_MIGRATION = numberParameters(`
  INSERT INTO _prisma_migrations (id, checksum, migration_name, finished_at, applied_steps_count)
  VALUES ($id, $checksum, $name, clock_timestamp(), 1)`);

/**
 * Keeps the replicas that still run from writing between two steps, where a later one would miss the write. Each wait is
 * shorter than Postgres' search for deadlocks, so that it is their transaction which ends if there is one.
 */
const LOCK_TABLES = `
  DO $$
  DECLARE
    name text;
  BEGIN
    SET LOCAL lock_timeout = '300ms';
    FOR name IN SELECT tablename FROM pg_tables
      WHERE schemaname = current_schema() AND pg_has_role(tableowner, 'USAGE') AND tablename <> '_prisma_migrations'
      ORDER BY tablename
    LOOP
      LOOP
        BEGIN
          EXECUTE format('LOCK TABLE %I', name);
          EXIT;
        EXCEPTION WHEN lock_not_available THEN
        END;
      END LOOP;
    END LOOP;
    SET LOCAL lock_timeout = DEFAULT;
  END $$`;

interface Migration {
  name: string;
  checksum: string;
  sql: string;
}

async function readMigrations(folder: string): Promise<Migration[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  const names = entries.filter((entry) => entry.isDirectory()).map(({ name }) => name);
  return Promise.all(
    names.sort().map(async (name) => {
      const sql = await readFile(join(folder, name, 'migration.sql'), 'utf8');
      return { name, sql, checksum: hash('sha256', sql) };
    }),
  );
}

async function findPending(client: Client, folder: string): Promise<Migration[]> {
  const migrations = await readMigrations(folder);
  const table = await client.query(`SELECT 1 WHERE to_regclass('_prisma_migrations') IS NOT NULL`);
  if (!table.rowCount) return migrations;
  const { rows: applied } = await client.query<Omit<Migration, 'sql'>>(
    'SELECT migration_name AS name, checksum FROM _prisma_migrations WHERE finished_at IS NOT NULL',
  );
  for (const { name, checksum } of applied) {
    const known = migrations.find((migration) => migration.name === name);
    if (!known)
      throw new Error(`the database has the migration ${name}, which this release lacks: run a newer release`);
    if (known.checksum !== checksum) throw new Error(`the migration ${name} was edited after this database applied it`);
  }
  return migrations.filter(({ name }) => !applied.some((one) => one.name === name));
}

async function connected<T>(options: ClientOptions, work: (client: Client) => Promise<T>): Promise<T> {
  const client = new Client(options);
  await client.connect();
  try {
    const { rows } = await client.query<{ server_version: string }>('SHOW server_version');
    const version = rows[0]?.server_version ?? '';
    if (parseInt(version) < OLDEST_POSTGRES) {
      throw new Error(`Postgres ${OLDEST_POSTGRES} or later is needed, and this server is ${version}`);
    }
    await requireOwnSession(client, options);
    return await work(client);
  } finally {
    await client.end(); // Ending the connection also rolls back, and gives up the lock.
  }
}

/** The names of the migrations that `migrate` would apply. Writes nothing. */
export function pendingMigrations(url: string, folder: string): Promise<string[]> {
  const options = { ...clientOptions(url, CONNECT_MS), allowsReadOnly: true };
  return connected(options, async (client) => (await findPending(client, folder)).map(({ name }) => name));
}

/** Applies all pending migrations or none, and returns their names. Several replicas may call it at once. */
export function migrate(url: string, folder: string): Promise<string[]> {
  return connected(clientOptions(url, CONNECT_MS), async (client) => {
    await client.query(`SELECT pg_advisory_lock(${PRISMA_LOCK})`);
    await client.query(CREATE_LEDGER);
    const pending = await findPending(client, folder);
    if (!pending.length) return [];
    await client.query('BEGIN');
    await client.query(LOCK_TABLES);
    for (const { name, checksum, sql } of pending) {
      await client.query(sql);
      await client.query(RECORD_MIGRATION.text, valuesInOrder(RECORD_MIGRATION, { id: randomUUID(), checksum, name }));
    }
    await client.query('COMMIT');
    return pending.map(({ name }) => name);
  });
}
