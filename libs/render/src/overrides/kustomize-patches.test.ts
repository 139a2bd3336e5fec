import { fields, refOf } from '@plumbline/model';
import { acceptedOverride } from './accepted';
import { kustomizePatchesOf } from './kustomize-patches';

const map = (name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { a: '1' } });
const edit = (object, data) =>
  acceptedOverride(
    refOf(object),
    Object.entries(data).map(([key, found]) => ({ path: fields('data', key), found })),
    { reason: 'x' },
  );

test('a password and a generated ConfigMap get no patch, and the other edits of the child do', () => {
  const [app, generated] = [map('app'), map('settings-h29d89cmmt')];
  const overrides = [edit(app, { a: '2', DB_PASSWORD: 'marigold' }), edit(generated, { a: '2' })];
  const { patches, omitted } = kustomizePatchesOf({ namespace: 'default', manifests: [app, generated], overrides });
  expect(patches.map(({ patch }) => patch)).toEqual([{ ...app, data: { a: '2' } }]);
  expect(omitted.map(({ edit, why }) => `${edit.path}: ${why}`)).toEqual([
    '.data.DB_PASSWORD: it would hold a secret value',
    '.data.a: kustomize generates its child from a file or a literal',
  ]);
});
