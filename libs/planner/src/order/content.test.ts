import type { KubeObject, Spec } from '@plumbline/model';
import { hasSameContent } from './content';

const secret = (data: Record<string, string>): KubeObject => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'db' },
  data,
});
const probe = (name: string): KubeObject => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name, annotations: { 'helm.sh/hook': 'test' } },
});

const SECRET = secret({ password: 'AAAA', user: 'AAAA' });
const BEFORE: Spec = { manifests: [SECRET, probe('a')], namespace: 'shop', mode: 'revert', adopt: false };
const setOnce = [{ target: { kind: 'Secret', namespace: 'shop' }, paths: ['.stringData.password'] }];
const override = { target: { kind: 'Secret' }, patch: { type: 'Opaque' } };

test.each<[string, Partial<Spec>, boolean]>([
  [
    'the mode, the rules and the source',
    { mode: 'report', adopt: true, drift: { additions: 'keep' }, source: 'git' },
    true,
  ],
  ['an accepted edit', { overrides: [{ ...override, accepted: { reason: 'why', paths: ['.type'] } }] }, true],
  ["the order of the file, and a test's name", { manifests: [probe('b'), SECRET] }, true],
  ['a value that is set once', { setOnce, manifests: [secret({ password: 'BBBB', user: 'AAAA' })] }, true],
  ['a value beside it', { setOnce, manifests: [secret({ password: 'AAAA', user: 'BBBB' })] }, false],
  ['a rotation', { setOnce, rotate: ['Secret/db'] }, false],
  ['an override', { overrides: [override] }, false],
  ['the namespace', { namespace: 'other' }, false],
])('whether a change of %s leaves the content the same', async (_, change, isSame) => {
  expect(await hasSameContent(BEFORE, { ...BEFORE, ...change })).toBe(isSame);
});
