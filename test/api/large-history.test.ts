import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { canonicalJson, jsonBytes } from '@plumbline/model';
import { appendHistory, PAGE_BYTES, trimHistory } from '@plumbline/store';
import { eventually, plumbline, program, ROOT, run } from '../support';
import { follow, map, startApi, type Installation } from './fixtures';

let site: Installation;
let api, tenant, T;

beforeAll(async () => {
  site = await startApi();
  ({ api } = site);
});

// A new tenant has three entries: its own, and those of its two workspaces.
beforeEach(async () => {
  tenant = await site.newTenant();
  ({ T } = tenant);
});

const changeOf = (found, path = '.data.a') => ({ path, change: 'changed', found, manager: 'kubectl', operation: null });
const seqs = (entries) => entries.map(({ seq }) => seq);

/** Appends an entry with whole values, as release 0.1.0 did. */
async function appendWhole(changes: object[], tenantId = tenant.id): Promise<void> {
  const content = { type: 'drift.detected', changes };
  const entry = {
    ...content,
    changes: JSON.stringify(changes),
    facets: [],
    digest: hash('sha256', canonicalJson(content)),
  };
  await site.db.query('SELECT append_entries($tenantId, $entries)', { tenantId, entries: JSON.stringify([entry]) });
}

test('every read of large entries goes in slices, and misses none', async () => {
  // Postgres compresses these to a few kilobytes. The last alone is more than a page.
  for (const size of [900, 900, 1, 900, 900, 2500]) await appendWhole([changeOf('x'.repeat(size * 1000))]);
  const all = [9, 8, 7, 6, 5, 4, 3, 2, 1];
  const first = await api.ok('GET', `${T}/history`);
  const second = await api.ok('GET', `${T}/history?pageToken=${first.nextPageToken}`);
  expect([seqs(first.items), seqs(second.items)]).toEqual([[9], [8, 7, 6]]);
  expect(seqs(await api.list(`${T}/history`))).toEqual(all);
  expect(seqs(await api.list(`${T}/history?type=drift.detected`))).toEqual(all.slice(0, 6));

  const { text } = await api.send('GET', `${T}/history`, undefined, { accept: 'application/x-ndjson' });
  expect(text.match(/(?<="seq":)\d+/g).map(Number)).toEqual(all);
  const follower = await follow(api, `${T}/history/stream`, '0');
  await eventually(() => expect(seqs(follower.entries())).toEqual(all.toReversed()));
  await follower.close();
  expect(await api.ok('GET', `${T}/history/verify`)).toMatchObject({ intact: true, entries: 9 });

  const env = { PLUMBLINE_URL: api.url, PLUMBLINE_TOKEN: api.token, PLUMBLINE_TENANT: tenant.name };
  expect(seqs(JSON.parse((await plumbline('history -o json', { env })).stdout).items)).toEqual(all);
});

test('pages of large drift records are bounded, and retention removes them', async () => {
  await site.db.query(
    `INSERT INTO drift_records (id, tenant_id, composition_id, child_id, workspace, composition, target, api_version, kind,
       name, state, changes, facets, detected_at, closed_at)
     SELECT gen_random_uuid(), $id, $id, $id, 'prod', 'shop', 'prod', 'v1', 'ConfigMap', n, 'reverted', $changes, '{}', now(), now()
     FROM generate_series(1, 5) n`,
    { id: tenant.id, changes: JSON.stringify([changeOf('x'.repeat(900_000))]) },
  );
  expect(jsonBytes(await api.ok('GET', `${T}/drift`))).toBeLessThan(PAGE_BYTES);
  expect((await api.list(`${T}/drift`)).map(({ child }) => child.name).join('')).toBe('54321');
  await trimHistory(site.db, 0);
  expect(await api.list(`${T}/drift`)).toEqual([]);
});

test('pages of compositions with large outputs are bounded, and join up', async () => {
  const route = `${tenant.prod}/compositions`;
  const names = Array.from({ length: 45 }, (_, i) => `c${10 + i}`);
  await Promise.all(names.map((name) => api.ok('PUT', `${route}/${name}`, { manifests: [map(name)] })));
  expect((await api.ok('GET', route)).items.map(({ name }) => name)).toEqual(names);
  await site.db.query('UPDATE compositions SET status = status || $more', {
    more: { outputs: { a: 'x'.repeat(250_000) } },
  });
  expect((await api.ok('GET', route)).items).toHaveLength(8);
  expect((await api.list(route)).map(({ name }) => name)).toEqual(names);
});

test('a token that reads none of its exports holds up only itself, until it lets go', async () => {
  for (let i = 0; i < 6; i++) await appendWhole([changeOf('x'.repeat(6_000_000))]);
  const viewer = await tenant.issue('viewer');
  const headers = { accept: 'application/x-ndjson' };
  const unread = await Promise.all(
    Array.from({ length: 30 }, () => viewer.open('GET', `${T}/history`, undefined, headers)),
  );
  const count = async (reader) =>
    (await reader.send('GET', `${T}/history?type=token.created`, undefined, headers)).text.split('\n').length - 1;
  expect(await count(api)).toBe(1);
  await Promise.all(unread.map(({ body }) => body.cancel()));
  expect(await count(viewer)).toBe(1);
});

test('paths that lie very deep give a bounded index, and are found by their beginnings', async () => {
  const deep = (i) => changeOf(1, `.spec.k${i}${'.list[name="a",port=1]'.repeat(100)}`);
  await appendHistory(site.db, tenant.id, [
    { type: 'drift.detected', changes: Array.from({ length: 80 }, (_, i) => deep(i)) },
  ] as never);
  const [{ count }] = await site.db.query<{ count: number }>(
    'SELECT count(*)::int FROM history_facets WHERE tenant_id = $id',
    { id: tenant.id },
  );
  expect(count).toBe(20_001);
  expect(await api.list(`${T}/history?path=.spec.k70.list[*].list[port=1]`)).toHaveLength(1);
});

test('gRPC carries an entry whose value is nested deep, or is no valid text', async () => {
  const deep = `${'{"a":'.repeat(400)}1${'}'.repeat(400)}`;
  await appendWhole([changeOf(JSON.parse(deep)), changeOf('\0\ud800\\ud800')]);
  const request = JSON.stringify({ tenant: tenant.name, type: ['drift.detected'] });
  const call = async (method: string) => {
    const target = [site.replica.grpc, `plumbline.v1.HistoryService/${method}`];
    const args = ['-plaintext', '-H', `authorization: Bearer ${api.token}`, '-d', request, ...target];
    return JSON.parse((await run(await program('grpcurl'), args)).stdout);
  };
  for (const entry of [(await call('ListHistory')).items[0], await call('ExportHistory')]) {
    expect(entry.changes).toMatchObject([
      { foundExcerpt: { bytes: deep.length, sha256: hash('sha256', deep) } },
      { found: '\0\ufffd\\ud800' },
    ]);
  }
});

test("the manual's SQL example reads any text", async () => {
  await api.ok('PUT', '/v1/tenants/demo', {});
  const { id } = await site.db.prisma.tenant.findUniqueOrThrow({ where: { name: 'demo' } });
  const awkward = ['\0', '\ud800', 'a\udc00\ud800', '\\\0', '\\u0000', '\\\\ud800', '😀', { '\0': 1 }];
  const path = '.data["a\\u0000"]';
  for (const found of awkward) await appendWhole([changeOf(found, path)], id);
  const [, example] = /```sql\n([^]*?)```/.exec(readFileSync(join(ROOT, 'docs/reference/history.md'), 'utf8'));
  expect(await site.db.query(example)).toEqual([{ kind: null, name: null, path, manager: 'kubectl', edits: '8' }]);
});
