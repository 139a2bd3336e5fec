// A blueprint's CRD and children, as a real API server takes them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkValues, compileBlueprint, crdOf, evaluate } from '@plumbline/blueprint';
import { load } from 'js-yaml';
import { eventually, onCleanUp, ROOT, sharedCluster, type TestCluster } from './support';

const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
const APPLY = 'application/apply-patch+yaml';

const blueprint = compileBlueprint({
  apiVersion: 'kro.run/v1alpha1',
  kind: 'ResourceGraphDefinition',
  spec: {
    schema: {
      group: 'crd.test.example.com',
      apiVersion: 'v1',
      kind: 'Gallery',
      types: { Port: { name: 'string | required=true', number: 'integer | default=80 minimum=1' } },
      spec: {
        title: 'string | required=true minLength=2 pattern="^[a-z]+$"',
        tier: 'string | enum="free,paid" default=free immutable=true',
        ratio: 'float | validation="self <= 2.0"',
        ports: '[]Port | listType=map listMapKey=name',
        spare: '[]Port | uniqueItems=true',
        limits: 'map[string][]integer',
        extra: 'object | default={"a": [1]}',
        log: { file: { rotate: 'boolean | default=true' } },
      },
      status: {
        url: 'https://${schema.spec.title}',
        inner: { size: '${size(schema.spec.title)}', any: '${schema.spec.extra.a}' },
      },
    },
  },
});

let cluster: TestCluster;
let namespace: string;
let galleries: string;

const root = (name: string, more: object) => ({
  apiVersion: blueprint.apiVersion,
  kind: 'Gallery',
  metadata: { name },
  ...more,
});

beforeAll(async () => {
  cluster = await sharedCluster();
  namespace = await cluster.namespace();
  galleries = `/apis/${blueprint.apiVersion}/namespaces/${namespace}/galleries`;
  const { metadata } = await cluster.ok(
    'POST',
    `${CRDS}?fieldValidation=Strict`,
    crdOf(blueprint, { overridable: false }),
  );
  onCleanUp(() => cluster.ok('DELETE', `${CRDS}/${metadata.name}`));
  await eventually(() => cluster.ok('GET', galleries));
});

test.each([
  [{ title: 'ab' }, true],
  [{ title: 'ab', ratio: 2, ports: [{ name: 'a' }], limits: { a: [1] }, extra: { b: null }, log: { file: {} } }, true],
  [{ title: 'ab', tier: null }, true],
  [{}, false],
  [{ title: 'a' }, false],
  [{ title: 'AB' }, false],
  [{ title: 'ab', tier: 'gold' }, false],
  [{ title: 'ab', ratio: 2.5 }, false],
  [{ title: 'ab', ports: [{ name: 'a' }, { name: 'a' }] }, false],
  [{ title: 'ab', spare: [{ name: 'a' }, { name: 'a', number: 80 }] }, false],
  [{ title: 'ab', limits: { a: ['1'] } }, false],
  [{ title: 'ab', overrides: [] }, false],
])('the server and checkValues agree on %j', async (spec, isValid) => {
  const { status, body } = await cluster.request(
    'POST',
    `${galleries}?dryRun=All&fieldValidation=Strict`,
    root('one', { spec }),
  );
  expect(status === 201).toBe(isValid);
  if (isValid) expect(checkValues(blueprint, spec)).toEqual(body.spec);
  else expect(() => checkValues(blueprint, spec)).toThrow('.values.');
});

test("a root keeps its status and others' conditions, shows them in columns, and guards immutable fields", async () => {
  const { spec } = await cluster.ok('POST', galleries, root('two', { spec: { title: 'ab' } }));
  const world = { child: async () => undefined, external: async () => [] };
  const { status } = await evaluate(blueprint, { name: 'two', namespace, uid: '1', values: spec }, world);
  const write = (manager: string, status: object) =>
    cluster.ok('PATCH', `${galleries}/two/status?fieldManager=${manager}`, root('two', { status }), APPLY);
  const conditions = [
    { type: 'Ready', status: 'True' },
    { type: 'ComponentDrift', status: 'False', reason: 'NoDrift' },
  ];
  await write('other', { conditions: [{ type: 'Billed', status: 'True' }] });
  const written = await write('plumbline', { ...status, state: 'ACTIVE', conditions });

  expect(written.status).toMatchObject({ url: 'https://ab', inner: { size: 2, any: [1] } });
  expect(written.status.conditions).toHaveLength(3);
  expect(await cluster.kubectl(`get galleries.crd.test.example.com -n ${namespace}`)).toMatch(
    /STATE +READY +DRIFT +AGE\ntwo +ACTIVE +True +NoDrift/,
  );
  expect((await cluster.request('PATCH', `${galleries}/two`, { spec: { tier: 'paid' } })).status).toBe(422);
});

test('an overridable root takes overrides', async () => {
  const crd = crdOf(blueprint, { overridable: true });
  await cluster.ok('PATCH', `${CRDS}/${crd.metadata.name}`, crd);
  const overrides = [{ target: { id: 'web' }, patch: { spec: { replicas: 3, paused: null } } }];
  await eventually(async () => {
    const { spec } = await cluster.ok(
      'POST',
      `${galleries}?dryRun=All`,
      root('three', { spec: { title: 'ab', overrides } }),
    );
    expect(spec.overrides).toEqual(overrides);
  });
});

test('the example renders children that the server accepts, the Ingress once the Deployment is ready', async () => {
  const site = compileBlueprint(load(readFileSync(join(ROOT, 'examples/blueprint.yaml'), 'utf8')) as never);
  const values = checkValues(site, { title: 'Shop', host: 'shop.example.com', pages: ['a', 'b'] });
  const pathOf = (apiVersion: string, plural: string) =>
    `${apiVersion === 'v1' ? '/api' : '/apis'}/${apiVersion}/namespaces/${namespace}/${plural}`;
  const pass = () =>
    evaluate(
      site,
      { name: 'shop', namespace, uid: '1', values },
      {
        external: async () => [],
        child({ object }) {
          const { apiVersion, kind, metadata } = object as {
            apiVersion: string;
            kind: string;
            metadata: { name: string };
          };
          const plural = kind.toLowerCase() + (kind.endsWith('s') ? 'es' : 's');
          return cluster.ok('PATCH', `${pathOf(apiVersion, plural)}/${metadata.name}?fieldManager=test`, object, APPLY);
        },
      },
    );

  expect(await pass()).toMatchObject({ waiting: [{ id: 'ingress' }], unready: [{ id: 'deployment' }] });
  await cluster.ok('PATCH', `${pathOf('apps/v1', 'deployments')}/shop/status`, {
    status: { replicas: 2, readyReplicas: 2, availableReplicas: 2 },
  });
  expect(await pass()).toEqual({
    waiting: [],
    unready: [],
    status: { address: expect.stringMatching(/^10\./), availableReplicas: 2 },
  });
  expect((await cluster.get(`${pathOf('v1', 'configmaps')}/shop-b`)).data).toEqual({ 'b.txt': 'Shop: b' });
});
