import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { kubeconfigOf, readAccess } from './kubeconfig';

const dir = mkdtempSync(join(tmpdir(), 'kubeconfig-'));
afterAll(() => rmSync(dir, { recursive: true }));

function file(name, content) {
  mkdirSync(dirname(join(dir, name)), { recursive: true });
  writeFileSync(join(dir, name), content);
  return join(dir, name);
}

const CONFIG = `
current-context: prod
contexts:
  - { name: prod, context: { cluster: prod, user: prod } }
  - { name: other, context: { cluster: prod, user: other } }
clusters:
  - { name: prod, cluster: { server: "https://prod.example", certificate-authority: pki/ca.pem } }
users:
  - { name: prod, user: { tokenFile: token, as: deployer } }
  - { name: other, user: { token: of-another-context } }
`;
file('home/pki/ca.pem', 'CA');
file('home/token', 'secret\r\n');

test('files are inlined from beside the kubeconfig, and other contexts are left behind', async () => {
  const access = await readAccess({ kubeconfig: file('home/config', Buffer.from(`\ufeff${CONFIG}`, 'utf16le')) });
  expect(access.cluster).toEqual({ server: 'https://prod.example', 'certificate-authority-data': btoa('CA') });
  // Dropping `as` would upload a wider credential than the user has. The service refuses it instead.
  expect(access.user).toEqual({ token: 'secret', as: 'deployer' });
  expect(kubeconfigOf(access)).not.toContain('of-another-context');
});

test('KUBECONFIG merges as in kubectl: the first file wins, and a missing one is skipped', async () => {
  const first = file('first', 'current-context: other\nusers: [{ name: other, user: { token: first } }]');
  process.env.KUBECONFIG = [first, join(dir, 'missing'), file('home/config', CONFIG)].join(':');
  expect(await readAccess({})).toMatchObject({ name: 'other', user: { token: 'first' } });
});

test('a refusal lists the contexts, and never quotes the file', async () => {
  await expect(readAccess({ kubeconfig: file('home/config', CONFIG), context: 'typo' })).rejects.toMatchObject({
    advice: expect.stringContaining('prod, other'),
  });
  const broken = file('broken', 'a: 1\ntoken: "hunter2" oops\n');
  await expect(readAccess({ kubeconfig: broken })).rejects.toThrow(new Error(`${broken} is not valid YAML at line 2.`));
});
