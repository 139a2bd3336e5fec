import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, eventually, onCleanUp, plumbline, ROOT, run, scratchDir, startRelay } from '../support';

const cwd = scratchDir();
const envFile = join(cwd, '.plumbline/env.json');
const local = { cwd, env: { CI: undefined } };

/** Not the harness's Process, which would itself clean up after a `dev` that is killed. */
async function startDev() {
  const child = spawn(process.execPath, [CLI, 'dev', '--port', '0'], { cwd, stdio: ['ignore', 'ignore', 'pipe'] });
  onCleanUp(() => child.kill());
  let output = '';
  child.stderr.on('data', (chunk) => (output += chunk));
  await eventually(() => expect(output).toContain('Plumbline is ready'), 150_000);
  return { child, output };
}

function liveProcesses() {
  const rows = execFileSync('ps', ['-A', '-o', 'pid=,ppid=,stat='], { encoding: 'utf8' }).trim().split('\n');
  return rows.map((row) => row.trim().split(/\s+/)).filter(([, , state]) => !state.startsWith('Z'));
}

function descendantsOf(pid, all = liveProcesses()) {
  return all.filter(([, parent]) => parent === `${pid}`).flatMap(([child]) => [child, ...descendantsOf(child, all)]);
}

async function end({ child }, signal) {
  const started = descendantsOf(child.pid);
  expect(started.length).toBeGreaterThan(6);
  child.kill(signal);
  const [code] = await once(child, 'exit');
  await eventually(() => expect(liveProcesses().filter(([pid]) => started.includes(pid))).toEqual([]));
  return code;
}

let dev;

test('the commands that dev prints lead to a reverted edit, and name its user', async () => {
  dev = await startDev();
  expect(statSync(envFile).mode & 0o777).toBe(0o600);
  const { url, token } = JSON.parse(readFileSync(envFile, 'utf8'));
  const lines = dev.output.split('\n');
  expect(lines.filter((line) => line.includes(token))).toEqual([`${url}/#token=${token}`]);
  expect(lines.filter((line) => line.includes('--demo'))).toHaveLength(1);
  const commands = dev.output.match(/(?<=^ {2})\S.*/gm);
  expect(commands).toHaveLength(4);
  const { code, stderr } = await run('sh', ['-ec', commands.join('\n')], { cwd });
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining('shop is ready') });
  await eventually(async () => {
    expect((await plumbline('drift', local)).stdout).toMatch(
      /Deployment\/web +\.spec\.replicas +2 +5 +kubectl +reverted +alice/,
    );
  });
});

test("the README's commands are those, its scripts and links exist, and its output has the client's columns", async () => {
  const readme = readFileSync(join(ROOT, 'README.md'), 'utf8');
  const [setUp, tour, output] = [...readme.matchAll(/```\w*\n([^`]*)```/g)].map(([, block]) => block.trim());
  const printed = dev.output.match(/(?<=^ {2})\S.*/gm).join('\n');
  expect(printed.replaceAll(/[^\s(]*\/(?=(dist|examples)\/)/g, '')).toBe(tour);
  expect(setUp.match(/^npm \w+/gm)).toEqual(['npm start', 'npm test']);

  const cells = (table) =>
    table
      .split('\n')
      .slice(0, 2)
      .map((line) => line.split(/ +/).slice(2));
  expect(cells((await plumbline('drift', local)).stdout)).toEqual(cells(output));
  const links = [...readme.matchAll(/]\((?!https:)([^)#]+)/g)].map(([, path]) => path);
  expect(links.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});

test("a Job's Pod succeeds", async () => {
  const pod = { spec: { restartPolicy: 'Never', containers: [{ name: 'once', image: 'once' }] } };
  const stdin = JSON.stringify({
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'once' },
    spec: { template: pod },
  });
  expect((await plumbline('apply once -f - --wait --timeout 2m', { ...local, stdin })).code).toBe(0);
  const { kubectl, kubeconfig } = JSON.parse(readFileSync(envFile, 'utf8'));
  const wait = [`--kubeconfig=${kubeconfig}`, 'wait', '--for=condition=Complete', '--timeout=2m', 'job/once'];
  expect((await run(kubectl, wait, { env: { HOME: cwd } })).code).toBe(0);
});

test('the client falls back on dev and says so, but never in CI', async () => {
  expect(await plumbline('get workspaces', local)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('using the `plumbline dev`'),
  });
  expect(await plumbline('get workspaces', { cwd, env: { CI: 'true' } })).toMatchObject({ code: 2, stdout: '' });
});

test('a login to dev counts in its folder, and one elsewhere does not', async () => {
  const user = { cwd, env: { ...local.env, XDG_CONFIG_HOME: join(cwd, 'config') } };
  const whoami = async () => JSON.parse((await plumbline('whoami -o json', user)).stdout).name;
  const { token } = JSON.parse((await plumbline('token create team --role viewer -o json', user)).stdout);
  const login = await plumbline('login --token-file -', { ...user, stdin: token });
  expect(login).toMatchObject({ code: 0, stderr: expect.not.stringContaining('still goes to') });
  expect(await whoami()).toBe('team');

  const { url } = await startRelay(JSON.parse(readFileSync(envFile, 'utf8')).url);
  const elsewhere = await plumbline(`login --url ${url} --token-file -`, { ...user, stdin: token });
  expect(elsewhere).toMatchObject({ code: 0, stderr: expect.stringContaining('still goes to `plumbline dev`') });
  expect(await whoami()).toBe('admin');
});

test('SIGTERM stops everything, and the next start has the same token, objects and records', async () => {
  const { token } = JSON.parse(readFileSync(envFile, 'utf8'));
  expect(await end(dev, 'SIGTERM')).toBe(0);
  expect(existsSync(envFile)).toBe(false);

  dev = await startDev();
  expect(JSON.parse(readFileSync(envFile, 'utf8')).token).toBe(token);
  const plan = await plumbline(['plan', 'shop', '-f', join(ROOT, 'examples/shop.yaml')], local);
  expect(plan).toMatchObject({ code: 0, stdout: '3 unchanged\n' });
  expect(JSON.parse((await plumbline('drift -o json', local)).stdout).items).toHaveLength(1);
});

test('SIGKILL leaves no process either', async () => {
  expect(await end(dev, 'SIGKILL')).toBeNull();
});

test('without micromamba, one message says how to get it', async () => {
  const env = { PATH: cwd, PLUMBLINE_CACHE_DIR: join(cwd, 'cache') };
  const { code, stderr } = await plumbline('dev --dir other --port 0', { cwd, env });
  expect(code).toBe(5);
  expect(stderr).toMatch(/^error: micromamba is not on the PATH.*Install it.*\n$/m);
});
