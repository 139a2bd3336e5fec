import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { eventually, freePort, plumbline, ROOT, scratchDir, startRelay, startWorld } from '../support';

let world;
let namespace;
const cwd = scratchDir();
const cli = (args, stdin?, env?) => plumbline(args, { cwd, stdin, env: { ...world.clientEnv, ...env } });
const map = (name, value = '1') =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  a: "${value}"\n`;
const live = async (name) => (await world.cluster.get(`/api/v1/namespaces/${namespace}/configmaps/${name}`))?.data;
const apply = (name, stdin, flags = '') => cli(`apply ${name} -n ${namespace} -f - --wait ${flags}`.trim(), stdin);

function save(name, content) {
  mkdirSync(dirname(join(cwd, name)), { recursive: true });
  writeFileSync(join(cwd, name), content);
}

beforeAll(async () => {
  world = await startWorld();
  namespace = await world.cluster.namespace();
});

test('plan, apply, status, rollback and delete', async () => {
  const plan = (value) => cli(`plan life -n ${namespace} -f -`, map('life', value));
  expect(await plan('1')).toMatchObject({ code: 1, stdout: expect.stringMatching(/^\+ ConfigMap.*\n1 to create\n$/) });
  expect(await apply('life', map('life'))).toMatchObject({ code: 0, stdout: '' });
  expect(await plan('1')).toMatchObject({ code: 0, stdout: '1 unchanged\n' });
  expect((await plan('2')).stdout).toBe(
    `~ ConfigMap/${namespace}/life  update\n    .data.a  from "1" to "2"\n1 to update\n`,
  );
  await apply('life', map('life', '2'));
  expect((await cli('history --name life --type child.updated')).stdout).toContain('.data.a: from "1" to "2"');
  expect(await cli('history --type hold.startd')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('no type "hold.startd". There are hold.started, hold.ended.'),
  });
  expect((await cli('rollback --wait life --to 1')).code).toBe(0);
  expect(await live('life')).toEqual({ a: '1' });
  expect((await cli('status life')).stdout).toMatch(/^Ready +True/m);
  expect((await cli('get revisions life -o csv')).stdout.trim().split('\n')).toHaveLength(4);
  expect((await cli('get compositions -A')).stdout).toMatch(/^prod +life +3 /m);

  expect(await cli('delete life --dry-run')).toMatchObject({
    code: 1,
    stdout: `- ConfigMap/${namespace}/life  prune\n1 to prune\n`,
  });
  expect((await cli('delete life --dry-run --orphan --yes -o markdown')).stdout).toContain('1 to release');
  expect(await cli('delete life')).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });
  expect(await live('life')).toBeDefined();
  expect((await cli('delete life --yes --wait')).code).toBe(0);
  expect(await live('life')).toBeUndefined();
});

test('a folder may mix encodings, line ends and JSON, and a refusal names the file and its line', async () => {
  save('app/a.yaml', Buffer.from(`\ufeff${map('f1', 'é').replaceAll('\n', '\r\n')}`, 'utf16le'));
  save('app/b.yml', `\ufeff---\n${map('f2', 'é').trimEnd()}`);
  save('app/sub/c.json', '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "f3"}, "data": {"a": "é"}}');
  save('app/README.md', 'Not a manifest: {');
  expect((await cli(`apply files -n ${namespace} -f app --wait`)).code).toBe(0);
  expect(await Promise.all(['f1', 'f2', 'f3'].map(live))).toEqual(Array(3).fill({ a: 'é' }));

  save('bad.yaml', `${map('f4')}  a: again\n`);
  expect(await cli('apply files -f app -f bad.yaml')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('bad.yaml, line 7: duplicate key'),
  });
  expect((await cli('apply files -f bad.yaml')).stderr).toContain('bad.yaml, document 1, line 7');
  save('latin.yaml', Buffer.from(map('f5', 'é'), 'latin1'));
  expect((await cli('apply files -f app -f latin.yaml')).stderr).toContain('latin.yaml holds bytes that are not UTF-8');
});

test('dropping most children names the flag that agrees to it', async () => {
  const maps = [...'abcdef'].map((letter) => map(`many-${letter}`));
  await apply('many', maps.join('---\n'));
  expect(await apply('many', maps[0])).toMatchObject({ code: 2, stderr: expect.stringContaining('--confirm-prune') });
  expect((await apply('many', maps[0], '--confirm-prune')).code).toBe(0);
  expect(await live('many-f')).toBeUndefined();
});

test('--wait ends with the code of what stopped it', async () => {
  expect(await apply('stalls', `${map('stalls')}dta: {}\n`)).toMatchObject({ code: 3 });
  // This cluster has no controllers, so a Deployment is never ready.
  const shop = ['apply', 'shop', '-n', namespace, '-f', join(ROOT, 'examples/shop.yaml')];
  expect((await cli([...shop, '--wait=applied'])).code).toBe(0);
  // The message names the child only if one answer came within that second.
  await eventually(async () =>
    expect(await cli([...shop, '--wait', '--timeout', '1s'])).toMatchObject({
      code: 4,
      stderr: expect.stringContaining('Deployment/web'),
    }),
  );
  expect((await cli('status shop')).stdout).toMatch(/^Deployment\/.*\/web /m);

  await apply('held', map('held'));
  await cli('pause held --reason incident');
  expect(await apply('held', map('held', '2'))).toMatchObject({ code: 4, stderr: expect.stringContaining('incident') });
  await cli('resume held');
  await eventually(async () => expect(await live('held')).toEqual({ a: '2' }));
});

test('--wait on a composition that observes succeeds only where the call asked for that', async () => {
  const nothingApplied = { code: 4, stderr: expect.stringContaining('nothing is applied') };
  expect((await apply('watched', map('watched'), '--mode observe')).code).toBe(0);
  expect(await apply('watched', map('watched', '2'))).toMatchObject(nothingApplied);
  expect(await cli('rollback watched --to 1 --wait')).toMatchObject(nothingApplied);
  const spec = JSON.stringify({ mode: 'observe', manifests: map('watched', '3') });
  expect((await apply('watched', spec)).code).toBe(0);
  expect(await live('watched')).toBeUndefined();

  await apply('watched', map('watched', '4'), '--mode revert');
  expect((await cli('rollback watched --to 1 --wait')).code).toBe(0);
  expect(await live('watched')).toEqual({ a: '1' });
});

test('--wait outlasts a lost connection, and ends when another revision supersedes its own', async () => {
  const relay = await startRelay(world.api.url);
  const route = `${world.workspace}/compositions/slow`;
  const shop = ['apply', 'slow', '-n', await world.cluster.namespace(), '-f', join(ROOT, 'examples/shop.yaml')];
  const waiting = cli([...shop, '--wait', '--url', relay.url]);
  await world.api.condition(route, 'Applied', 'True');
  relay.cut();
  const before = relay.connections;
  await eventually(() => expect(relay.connections).toBeGreaterThan(before));
  await world.api.ok('PATCH', route, { mode: 'report' });
  relay.mend();
  expect(await waiting).toMatchObject({ code: 4, stderr: expect.stringContaining('superseded by 2') });
});

test('an edit is listed as text, fails --exit-code while it stands, and is accepted by its short id', async () => {
  await apply('edited', map('edited'), '--mode report');
  const edit = { data: { a: '=1\x1b[2J\x9b' } };
  await world.cluster.ok('PATCH', `/api/v1/namespaces/${namespace}/configmaps/edited`, edit);
  const table = await eventually(async () => {
    const { code, stdout } = await cli('drift --exit-code');
    expect(code).toBe(1);
    return stdout;
  });
  const [, id] = /^(\w{8}) .*ConfigMap\/edited +\.data\.a +"1" +"=1\\u001b\[2J\\u009b" +tester +open +-$/m.exec(table);
  for (const args of [`drift ${id}`, 'drift -o yaml', 'history', 'history -o csv', 'history -o json']) {
    expect((await cli(args)).stdout).toMatch(/=1\\(u001b|e)\[2J\\(u009b|x9B)/);
  }
  expect((await cli(`accept ${id} --reason fine`)).code).toBe(0);
  await eventually(async () => expect((await cli('drift --exit-code')).code).toBe(0));
  expect(await live('edited')).toEqual(edit.data);
});

test.each([
  ['an unknown flag', 'status x --nope', {}, 2, '--help'],
  ['a name that would be another route', 'delete .. --yes', {}, 2, 'lower-case'],
  ['a missing file', 'apply x -f nowhere.yaml', {}, 2, 'Cannot read nowhere.yaml'],
  ['an empty pipe', 'apply x -f -', {}, 2, 'is empty'],
  ['an unknown composition', 'status nothing', {}, 2, 'plumbline get compositions'],
  ['no workspace', 'status x', { PLUMBLINE_WORKSPACE: undefined }, 2, '--workspace'],
  ['a wrong token', 'status x', { PLUMBLINE_TOKEN: 'wrong' }, 5, 'PLUMBLINE_TOKEN'],
])('%s gets advice and no stack trace', async (_, args, env, code, advice) => {
  const result = await cli(args, '', env);
  expect(result).toEqual({ code, stdout: '', stderr: expect.stringContaining(advice) });
  expect(result.stderr.trimEnd().split('\n').length).toBeLessThanOrEqual(3);
});

test('a service that cannot be reached is exit code 5', async () => {
  const url = `http://127.0.0.1:${await freePort()}`;
  expect(await cli(`status x --url ${url}`)).toMatchObject({ code: 5, stderr: expect.stringContaining(url) });
});
