import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, eventually, onCleanUp, plumbline, run, scratchDir } from '../support';

const cwd = scratchDir();
const LOCAL = 'workspaces/local/compositions';

async function startDemo() {
  const args = [CLI, 'dev', '--demo', '--port', '0'];
  const child = spawn(process.execPath, args, { cwd, stdio: ['ignore', 'pipe', 'pipe'] });
  onCleanUp(() => child.kill());
  let output = '';
  let serviceLog = '';
  child.stderr.on('data', (chunk) => (output += chunk));
  child.stdout.on('data', (chunk) => (serviceLog += chunk));
  await eventually(() => expect(output).toMatch(/Plumbline is ready|^error: [^]*\n/m), 170_000);
  expect(output + serviceLog).toContain('Plumbline is ready');
  const info = JSON.parse(readFileSync(join(cwd, '.plumbline/env.json'), 'utf8'));
  return { child, output, ...info };
}

let dev;

async function api(path, method = 'GET', body = undefined) {
  const headers = { authorization: `Bearer ${dev.token}`, ...(body && { 'content-type': 'application/json' }) };
  const reply = await fetch(`${dev.url}/v1/tenants/demo/${path}`, { method, headers, body: JSON.stringify(body) });
  const text = await reply.text();
  if (!reply.ok) throw new Error(`${method} ${path}: ${text}`);
  return text && JSON.parse(text);
}

async function overview() {
  const { items } = await api('compositions');
  return Object.fromEntries(items.map((one) => [`${one.workspace}/${one.name}`, `${one.generation} ${one.health}`]));
}

test('--demo is refused with --servers-only', async () => {
  const { code, stderr } = await plumbline('dev --demo --servers-only', { cwd });
  expect({ code, stderr }).toEqual({
    code: 2,
    stderr: expect.stringMatching(/--demo.*cannot be used with.*--servers-only/),
  });
});

test('the demo is complete by the time that dev prints its link', async () => {
  dev = await startDemo();
  expect(dev.output).toContain(`…\n\n${dev.url}/#token=${encodeURIComponent(dev.token)}\n`);
  expect(await overview()).toEqual({
    'local/billing': '2 stalled',
    'local/mailer': '2 ready',
    'local/orders': '1 ready',
    'local/search': '1 drifted',
    'local/site.marketing.blog': '1 ready',
    'local/storefront': '3 ready',
    'prod-eu/telemetry': '1 ready',
    'prod-us/telemetry': '1 ready',
    'staging/telemetry': '2 ready',
  });
  expect(JSON.stringify(await api(`${LOCAL}/billing/conditions`))).toContain('readinesProbe: field not declared');
  expect((await api(`${LOCAL}/orders/hooks`)).items).toMatchObject([{ name: 'orders-migrate', state: 'succeeded' }]);
  expect((await api(`${LOCAL}/mailer/accepted`)).items).toMatchObject([{ path: '.spec.replicas', value: 4 }]);
  expect((await api('fleets/telemetry')).status).toMatchObject({
    state: 'progressing',
    soak: { stage: 'staging', until: expect.any(String) },
  });

  const { items } = await api('drift');
  expect(
    items.map(({ child, changes, state }) => `${child.name} ${changes[0].path} ${changes[0].manager} ${state}`).sort(),
  ).toEqual([
    'mailer .spec.replicas kubectl reverted',
    'orders .data.POSTGRES_PASSWORD helm reverted',
    'orders .spec.selector.app kubectl-patch reverted',
    'orders .spec.template.spec.containers[name="orders"].image kubectl-set reverted',
    'search .spec.template.spec.containers[name="search"].resources.limits.memory k9s open',
    'storefront .data["nginx.conf"] kubectl-edit reverted',
    'storefront .spec.replicas kubectl reverted',
  ]);
  // On a busy machine an edit may take too long to be named, so each user has several.
  const users = items.flatMap(({ users = [] }) => users.map(({ name }) => name));
  expect(new Set(users)).toEqual(new Set(['alice', 'on-call', 'release-bot']));
});

test("the next start keeps the user's changes, and takes the steps that are not on record", async () => {
  await api(`${LOCAL}/billing/rollback`, 'POST', { generation: 1 });
  await api('fleets/telemetry/rollback', 'POST', { generation: 1 });
  await api(`${LOCAL}/mailer`, 'DELETE');
  const root = ['--kubeconfig', dev.kubeconfig, 'delete', 'site/blog', '--namespace', 'marketing'];
  expect((await run(dev.kubectl, root, { env: { HOME: cwd } })).code).toBe(0);
  await eventually(async () => expect(Object.keys(await overview())).toHaveLength(7));
  dev.child.kill('SIGINT');
  expect(await once(dev.child, 'exit')).toEqual([0, null]);

  // As an interruption leaves it: the root was never made, and the rest were made but not noted.
  const journal = join(cwd, '.plumbline/demo.json');
  const { done } = JSON.parse(readFileSync(journal, 'utf8'));
  writeFileSync(journal, JSON.stringify({ done: done.filter((step) => !/root|billing|telemetry/.test(step)) }));
  // The API server must take another port, and the fleet's workspaces must follow it.
  rmSync(join(cwd, '.plumbline/cluster/port'));

  dev = await startDemo();
  await eventually(async () => {
    expect(await overview()).toEqual({
      'local/billing': '3 ready',
      'local/orders': '1 ready',
      'local/search': '1 drifted',
      'local/site.marketing.blog': '1 ready',
      'local/storefront': '3 ready',
      'prod-eu/telemetry': expect.stringMatching(/ ready$/),
      'prod-us/telemetry': expect.stringMatching(/ ready$/),
      'staging/telemetry': '3 ready',
    });
    expect(await api('fleets/telemetry')).toMatchObject({ generation: 3, status: { state: 'complete' } });
  });
  expect(new Set((await api('workspaces')).items.map(({ server }) => server)).size).toBe(1);
  expect((await api('drift')).items).toHaveLength(7);
});
