import { appendFileSync, cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { migrate, pendingMigrations, SEALED_COLUMNS } from '@plumbline/store';
import { freshDatabase, freshSettings, plumbline, ROOT, scratchDir } from '../support';
import { openDatabase } from './fixtures';

const MIGRATIONS = join(ROOT, 'prisma/migrations');

test('replicas migrate once, a failed migration leaves nothing, and an edited or unknown one is refused', async () => {
  const [url, folder] = [await freshDatabase(), scratchDir()];
  const env = { PLUMBLINE_DATABASE_URL: url };
  const names = readdirSync(MIGRATIONS).filter((name) => /^\d/.test(name));
  const pending = `Pending: ${names.join(', ')}\n`;
  expect(await plumbline('migrate --check', { env })).toMatchObject({ code: 1, stdout: pending });
  expect((await Promise.all([1, 2, 3].map(() => migrate(url, MIGRATIONS)))).flat()).toEqual(names);

  cpSync(MIGRATIONS, folder, { recursive: true });
  const next = join(folder, '9999_next/migration.sql');
  mkdirSync(join(next, '..'));
  writeFileSync(next, 'CREATE TABLE extra (); SELECT 1 / 0;');
  await expect(migrate(url, folder)).rejects.toThrow('division by zero');
  // Nor do those before it stay.
  const other = await freshDatabase();
  await expect(migrate(other, folder)).rejects.toThrow('division by zero');
  expect(await pendingMigrations(other, folder)).toEqual([...names, '9999_next']);
  writeFileSync(next, 'CREATE TABLE extra ();');
  expect(await migrate(url, folder)).toEqual(['9999_next']);

  await expect(migrate(url, MIGRATIONS)).rejects.toThrow(/9999_next, which this release lacks/);
  appendFileSync(next, '-- changed');
  await expect(pendingMigrations(url, folder)).rejects.toThrow(/9999_next was edited/);
});

const SQL_TYPES = {
  String: 'text',
  Int: 'int4',
  BigInt: 'int8',
  Decimal: 'numeric',
  Boolean: 'bool',
  Json: 'jsonb',
  Bytes: 'bytea',
  DateTime: '',
};

/** The columns and indexes that schema.prisma declares, one line each. */
function declared(): string[] {
  const models = readFileSync(join(ROOT, 'prisma/schema.prisma'), 'utf8').matchAll(/^model \w+ \{([^]*?)^\}/gm);
  return [...models].flatMap(([, body]) => {
    const table = /@@map\("(\w+)"\)/.exec(body)[1];
    const fields = [...body.matchAll(/^ +(\w+) +(\w+)(\[\]|\?)?(.*)$/gm)]
      .filter(([, , type]) => type in SQL_TYPES)
      .map(([, name, type, mark, rest]) => ({
        name,
        type,
        mark,
        rest,
        column: /@map\("(\w+)"/.exec(rest)?.[1] ?? name,
      }));
    const columnsOf = (names) => names.split(', ').map((name) => fields.find((field) => field.name === name).column);
    return [
      ...fields.map(({ column, type, mark, rest }) => {
        const sqlType = /@db\.(\w+)/.exec(rest)?.[1].toLowerCase() ?? SQL_TYPES[type];
        return `${table}.${column} ${mark === '[]' ? '_' : ''}${sqlType} null=${mark === '?'} default=${rest.includes('@default')}`;
      }),
      ...fields.filter(({ rest }) => /@(id|unique)\b/.test(rest)).map(({ column }) => `${table} unique ${column}`),
      ...[...body.matchAll(/@@(id|unique|index)\(\[(.*?)\]/g)].map(
        ([, kind, names]) => `${table} ${kind === 'index' ? 'index' : 'unique'} ${columnsOf(names).join(',')}`,
      ),
    ];
  });
}

test('schema.prisma and the list of sealed columns agree with the migrations', async () => {
  const settings = await freshSettings();
  await migrate(settings.PLUMBLINE_DATABASE_URL, MIGRATIONS);
  const db = openDatabase(settings);
  // Prisma cannot declare a partial index.
  const rows = await db.query<{ line: string }>(`
    SELECT format('%s.%s %s null=%s default=%s', table_name, column_name, udt_name, (is_nullable = 'YES')::text,
      (column_default IS NOT NULL OR is_identity = 'YES' OR is_generated = 'ALWAYS')::text) AS line
    FROM information_schema.columns WHERE table_schema = 'public'
    UNION ALL
    SELECT format('%s %s %s', indrelid::regclass, CASE WHEN indisunique THEN 'unique' ELSE 'index' END,
      (SELECT string_agg(attname, ',' ORDER BY attnum) FROM pg_attribute WHERE attrelid = indexrelid))
    FROM pg_index JOIN pg_class c ON c.oid = indrelid WHERE relnamespace = 'public'::regnamespace AND indpred IS NULL`);
  const migrated = rows.map(({ line }) => line).filter((line) => !line.startsWith('_prisma_migrations'));
  expect(declared().sort()).toEqual(migrated.sort());

  const binary = migrated.filter((line) => line.includes(' bytea ')).map((line) => line.split(' ')[0]);
  expect(SEALED_COLUMNS.map(({ table, column }) => `${table}.${column}`).sort()).toEqual(binary);
  expect(await db.query('SHOW transaction_timeout')).toEqual([{ transactionTimeout: '10s' }]);
});
