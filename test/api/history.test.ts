import { hash } from 'node:crypto';
import { canonicalJson } from '@plumbline/model';
import { appendHistory, trimHistory } from '@plumbline/store';
import { eventually, startReplica } from '../support';
import { follow, startApi, type Installation } from './fixtures';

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

const append = (drafts) => appendHistory(site.db, tenant.id, drafts);
const notes = (count) =>
  Array.from({ length: count }, (_, i) => ({ type: 'test.noted', workspace: 'prod', message: `${i}` }));
const seqs = (entries) => entries.map(({ seq }) => seq);
const sql = (text) => site.db.query(text, { tenantId: tenant.id });
const verify = (head?) => api.ok('GET', `${T}/history/verify?${new URLSearchParams(head)}`);
const exported = async (accept, query = '') =>
  (await api.send('GET', `${T}/history${query}`, undefined, { accept })).text;

function edit(name, path, manager, more = {}) {
  const child = { workspace: 'prod', apiVersion: 'v1', kind: 'Service', namespace: 'shop', name };
  const changes = [{ path, change: 'changed', expected: 1, found: 2, manager, operation: 'Update' }];
  return { type: 'drift.detected', workspace: 'prod', composition: 'shop', child, changes, ...more };
}

test('each filter narrows, a repeated one widens, and pages join up', async () => {
  const long = 'x'.repeat(5000);
  await append([
    edit('a', '.spec.ports[port=80,protocol="TCP"].name', 'kubectl'),
    edit('b', '.spec.ports[port=443,protocol="TCP"]', 'helm', { type: 'drift.reverted', actor: 'ci' }),
    edit('c', '.spec.portsExtra', null, { composition: 'other', workspace: 'stage' }),
    edit(long, `.data["${long}"]`, long),
  ]);
  const names = async (query) =>
    (await api.list(`${T}/history?pageSize=1&${query}`)).map(({ child }) => child?.name[0] ?? '-').join('');
  const expected = {
    '': 'xcba---',
    'name=a&name=c': 'ca',
    'kind=Service&namespace=shop': 'xcba',
    'composition=other': 'c',
    'workspace=stage': 'c-',
    'actor=ci': 'b',
    'state=reverted': 'b',
    'state=open&type=drift.reverted': '',
    'manager=helm&manager=kubectl': 'ba',
    'path=.spec.ports': 'ba',
    'path=.spec&path=.spec.ports': 'cba',
    'path=.spec.ports[*].name': 'a',
    'path=.spec.ports[port="443"]': 'b',
    'path=.spec.ports[protocol=TCP,port=80]': 'a',
    'path=.spec&manager=helm': 'b',
    'path=.spec&name=b&actor=ci': 'b',
    'path=.data': 'x',
    'path=.': 'xcba',
  };
  for (const [query, found] of Object.entries(expected)) expect([query, await names(query)]).toEqual([query, found]);

  const [{ time }] = await api.list(`${T}/history`);
  expect(await names(`since=${time}&kind=Service`)).toBe('xcba');
  expect(await names(`until=${time}&kind=Service`)).toBe('');
  expect(await names(`since=${new Date(Date.parse(time) + 1).toISOString()}`)).toBe('');
});

test('a scoped token gets no entry of a child in another workspace', async () => {
  await append([edit('a', '.a', 'm'), edit('b', '.a', 'm', { workspace: 'stage' })]);
  for (const [workspace, names] of [
    ['prod', ['a']],
    ['stage', []],
  ]) {
    const scoped = await tenant.issue('viewer', { name: workspace, workspaces: [workspace] });
    for (const query of ['', 'path=.a', 'workspace=prod&workspace=stage']) {
      expect((await scoped.list(`${T}/history?${query}`)).flatMap(({ child }) => child?.name ?? [])).toEqual(names);
    }
  }
});

test('exports hold every entry, text stays text, and the documented formula gives the hashes', async () => {
  const awkward = edit('a', '.a', '@m', { source: '=1+1', message: '-a\0,"b"\r\n\ud800' });
  awkward.changes[0].found = JSON.parse('{"__proto__": "\\u0000\\ud800", "2": 1e21, "1": 0.1}');
  await append([...notes(450), awkward]);
  const entries = (await exported('application/x-ndjson'))
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(entries).toEqual(await api.list(`${T}/history`));
  expect(canonicalJson(entries[0].changes)).toBe(canonicalJson(awkward.changes));

  const head = entries.reduceRight(
    (previous, { id, seq, time, hash: stored, ...content }) =>
      hash('sha256', [previous, seq, time, hash('sha256', canonicalJson(content))].join(' ')),
    '0'.repeat(64),
  );
  expect(await verify()).toEqual({ intact: true, entries: 454, head: { seq: 454, hash: head } });

  const csv = await exported('text/csv, */*;q=0.1', '?name=a');
  expect(csv).toMatch(/^id,seq,hash,time,type,workspace,composition,generation,actor,source,child.workspace,/);
  expect(csv).toContain(`,'=1+1,prod,v1,Service,shop,a,,"[{""path"":"".a""`);
  expect(csv).toContain(`,"'-a\ufffd,""b""\r\n\ufffd",,,,,,,,,,\n`);
});

test('a follower gets concurrent appends once each and in order, and can resume', async () => {
  const live = await follow(api, `${T}/history/stream`);
  const appending = Promise.all(Array.from({ length: 30 }, () => append(notes(15))));
  const verdicts = await Promise.all([verify(), verify(), verify()]);
  await appending;
  expect(verdicts.map(({ intact }) => intact)).toEqual([true, true, true]);
  const all = Array.from({ length: 450 }, (_, i) => i + 4);
  await eventually(() => expect(seqs(live.entries())).toEqual(all));

  const resumed = await follow(api, `${T}/history/stream`, live.entries()[99].id);
  const filtered = await follow(api, `${T}/history/stream?type=tenant.created&type=test.last`, '0');
  await append([{ type: 'test.last' }]);
  await eventually(() => expect(seqs(resumed.entries())).toEqual([...all.slice(100), 454]));
  await eventually(() => expect(seqs(filtered.entries())).toEqual([1, 454]));
  await Promise.all([live, resumed, filtered].map(({ close }) => close()));
  expect((await api.send('GET', `${T}/history/stream?lastEventId=455`)).status).toBe(422);
});

describe('verify', () => {
  beforeEach(() => append([...notes(3), edit('a', '.a', 'kubectl'), ...notes(3)]));

  test.each([
    ['an altered message', `UPDATE history SET message = 'x' WHERE tenant_id = $tenantId AND seq = 5`, 5],
    ['an altered time', `UPDATE history SET time = time - interval '1 day' WHERE tenant_id = $tenantId AND seq = 5`, 5],
    ['altered changes', `UPDATE history SET changes = '[]' WHERE tenant_id = $tenantId AND seq = 7`, 7],
    ['an added child name', `UPDATE history SET name = 'x' WHERE tenant_id = $tenantId AND seq = 5`, 5],
    ['an altered hash', `UPDATE history SET hash = repeat('1', 64) WHERE tenant_id = $tenantId AND seq = 10`, 10],
    ['a deleted entry', 'DELETE FROM history WHERE tenant_id = $tenantId AND seq = 6', 6],
    ['a deleted first entry', 'DELETE FROM history WHERE tenant_id = $tenantId AND seq = 1', 1],
    ['a cut tail', 'DELETE FROM history WHERE tenant_id = $tenantId AND seq > 8', 9],
    ['a deleted head', 'DELETE FROM chain_heads WHERE tenant_id = $tenantId', 1],
  ])('finds %s', async (_, statement, brokenAt) => {
    await sql(statement);
    expect(await verify()).toMatchObject({ intact: false, brokenAt });
  });

  test('finds a truncation that moved the head too, given an earlier head', async () => {
    const { head } = await verify();
    await append(notes(1));
    expect((await verify(head)).intact).toBe(true);
    await sql('DELETE FROM history WHERE tenant_id = $tenantId AND seq > 8');
    await sql(`UPDATE chain_heads SET (seq, hash) = (SELECT seq, hash FROM history WHERE tenant_id = $tenantId AND seq = 8)
      WHERE tenant_id = $tenantId`);
    expect((await verify()).intact).toBe(true);
    expect(await verify(head)).toMatchObject({ intact: false, brokenAt: 9 });
    await append(notes(5));
    expect(await verify(head)).toMatchObject({ intact: false, brokenAt: 10 });
  });
});

describe('retention', () => {
  test('leaves a checkpoint for the chain, and makes older cursors 410', async () => {
    await append([...notes(2500), edit('old', '.a', 'kubectl')]);
    const [{ head }, { nextPageToken }] = [await verify(), await api.ok('GET', `${T}/history`)];
    await append([edit('new', '.a', 'kubectl')]);
    await sql(`UPDATE history SET time = time - interval '2 days' WHERE tenant_id = $tenantId AND seq <= 2504`);
    await Promise.all([1, 2].map(() => trimHistory(site.db, 86_400_000)));

    expect(seqs(await api.list(`${T}/history`))).toEqual([2505]);
    expect(await sql('SELECT DISTINCT seq FROM history_facets WHERE tenant_id = $tenantId')).toEqual([{ seq: '2505' }]);
    expect(await verify(head)).toMatchObject({ intact: true, entries: 1, checkpoint: head });
    for (const path of [`?pageToken=${nextPageToken}`, '/stream?lastEventId=2503', '/verify?seq=3&hash=x']) {
      expect((await api.send('GET', `${T}/history${path}`)).status).toBe(410);
    }
  });

  test('is done by a replica that has the setting', async () => {
    await startReplica({ ...site.settings, PLUMBLINE_HISTORY_RETENTION: '1ms' }, ['--role', 'api']);
    await eventually(async () => expect(await verify()).toMatchObject({ intact: true, checkpoint: { seq: 3 } }));
  });
});
