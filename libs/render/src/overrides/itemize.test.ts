import { parsePath, printPath, withValueAt } from '@plumbline/model';
import fc from 'fast-check';
import { acceptedOverride } from './accepted';
import { applyOverride } from './apply-overrides';
import { itemize } from './itemize';
import { withoutLapsed } from './lapses';

const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web' }, spec: { containers: [{ name: 'web' }] } };
const ref = { apiVersion: 'v1', kind: 'Pod', name: 'web' };
const WEB = '.spec.containers[name="web"]';
const ENV = parsePath(`${WEB}.env`);

const withEnv = (env) => withValueAt(pod, ENV, env);
const specOf = (object) => ({ namespace: 'shop', mode: 'revert', adopt: false, manifests: [object] });

test.each([
  ['.env', 'found', [{ name: 'A' }, { name: 'B' }], ['.env[name="A"]', '.env[name="B"]']],
  ['.env', 'expected', [{ name: 'A' }], ['.env[name="A"]']],
  ['.env', 'found', [{ name: 'A' }, { name: 'A' }], ['.env']],
  ['.ports', 'found', [{ containerPort: 80 }], ['.ports[containerPort=80,protocol="TCP"]']],
  ['.args', 'found', ['a'], ['.args']],
  ['.resources', 'found', { limits: { cpu: 1 }, requests: {} }, ['.resources.limits.cpu', '.resources.requests']],
  ['.livenessProbe', 'found', { exec: {}, periodSeconds: 1 }, ['.livenessProbe']],
  ['.resources.limits', 'expected', { cpu: 1 }, ['.resources.limits.cpu']],
  ['.securityContext', 'expected', { runAsUser: 1 }, ['.securityContext']],
])('%s, %s as %j, is taken apart into %j', (path, side, value, parts) => {
  const edits = itemize(pod, { path: parsePath(WEB + path), [side]: value }, {});
  expect(edits.map((edit) => printPath(edit.path))).toEqual(parts.map((part) => WEB + part));
});

test('accepted variables outlast a deploy unless it declares them, also where the list was accepted whole', () => {
  const envOf = (value) =>
    fc.subarray([...'ABCDE'], { minLength: 1 }).map((names) => names.map((name) => ({ name, value })));
  fc.assert(
    fc.property(envOf('hotfix'), envOf('declared'), fc.boolean(), (found, declared, isWhole) => {
      const edit = { path: ENV, found };
      const override = acceptedOverride(ref, isWhole ? [edit] : itemize(pod, edit, {}), { reason: 'agreed' });
      const left = withoutLapsed([override], specOf(pod), specOf(withEnv(declared)));
      const kept = found.filter(({ name }) => !declared.some((one) => one.name === name));
      expect(left.reduce((object, one) => applyOverride(object, one, {}), withEnv(declared))).toEqual(
        withEnv([...declared, ...kept]),
      );
    }),
    { seed: 1 },
  );
});
