import { MASK, parsePath, TARGET_ANNOTATION } from '@plumbline/model';
import fc from 'fast-check';
import { checkOverrides, cleanObject, listKeysAt, mergeSchemasOfCrd, mergeSchemasOfOpenApi, needsSchema } from '..';
import { applyOverride, applyOverrides } from './apply-overrides';

const api = {
  name: 'api',
  image: 'api:1',
  args: ['-v', '-q'],
  env: [
    { name: 'HOST', value: 'h' },
    { name: 'PORT', value: '1' },
    { name: 'USER', value: 'u' },
  ],
  ports: [{ containerPort: 514 }, { containerPort: 514, protocol: 'UDP' }],
  readinessProbe: { exec: { command: ['true'] }, timeoutSeconds: 3 },
};
const [HOST, PORT, USER] = api.env;
const spec = { containers: [api], volumes: [{ name: 'data', emptyDir: {} }], tolerations: [{ key: 'a' }] };
const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'api', namespace: 'shop', finalizers: ['x/a'] }, spec };
const custom = (fields) => ({ apiVersion: 'example.test/v1', kind: 'Farm', metadata: { name: 'farm' }, spec: fields });

const patched = (object, patch, options = {}) => applyOverride(cleanObject(object), { target: {}, patch }, options);
const inPod = (patch) => patched(pod, { spec: patch }).spec;
const inContainer = (patch) => inPod({ containers: [{ name: 'api', ...patch }] }).containers[0];
const grpc = { grpc: { port: 9 } };

test.each([
  [
    'a new item goes last',
    { env: [{ name: 'A' }, { name: 'HOST', value: 'x' }] },
    { env: [{ ...HOST, value: 'x' }, PORT, USER, { name: 'A' }] },
  ],
  ['an empty keyed list changes nothing', { env: [] }, {}],
  ['null removes', { env: null }, { env: undefined }],
  ['a list of scalars is replaced', { args: ['-x'] }, { args: ['-x'] }],
  [
    'a port matches on its whole key',
    { ports: [{ containerPort: 514, protocol: 'UDP', name: 'u' }] },
    { ports: [api.ports[0], { ...api.ports[1], name: 'u' }] },
  ],
  [
    'a default fills in a key',
    { ports: [{ containerPort: 514, protocol: 'TCP' }] },
    { ports: [{ containerPort: 514, protocol: 'TCP' }, api.ports[1]] },
  ],
  ['another handler keeps its siblings', { readinessProbe: grpc }, { readinessProbe: { ...grpc, timeoutSeconds: 3 } }],
  [
    'valueFrom displaces value',
    { env: [{ name: 'HOST', valueFrom: {} }] },
    { env: [{ name: 'HOST', valueFrom: {} }, PORT, USER] },
  ],
  ['replace', { readinessProbe: { $patch: 'replace', ...grpc } }, { readinessProbe: grpc }],
  ['replace on an absent field', { livenessProbe: { $patch: 'replace', ...grpc } }, { livenessProbe: grpc }],
  ['replace in an item', { env: [{ $patch: 'replace', name: 'PORT' }] }, { env: [HOST, { name: 'PORT' }, USER] }],
  ['replace of a list', { env: [{ name: 'A' }, { $patch: 'replace' }] }, { env: [{ name: 'A' }] }],
  ['delete of a map', { readinessProbe: { $patch: 'delete' } }, { readinessProbe: undefined }],
  ['delete of an item', { env: [{ name: 'PORT', $patch: 'delete' }] }, { env: [HOST, USER] }],
  ['delete in an absent list', { volumeMounts: [{ mountPath: '/a', $patch: 'delete' }] }, {}],
  [
    'merge',
    { readinessProbe: { $patch: 'merge', timeoutSeconds: 1 } },
    { readinessProbe: { ...api.readinessProbe, timeoutSeconds: 1 } },
  ],
  ['$retainKeys', { readinessProbe: { $retainKeys: ['exec'] } }, { readinessProbe: { exec: api.readinessProbe.exec } }],
  ['$deleteFromPrimitiveList', { '$deleteFromPrimitiveList/args': ['-v'] }, { args: ['-q'] }],
  [
    '$setElementOrder',
    { '$setElementOrder/env': [{ name: 'A' }, HOST], env: [{ name: 'A' }] },
    { env: [{ name: 'A' }, HOST, PORT, USER] },
  ],
  ['a partial order', { '$setElementOrder/env': [USER, HOST] }, { env: [PORT, USER, HOST] }],
  [
    '$index',
    {
      args: [
        { $index: 0, $patch: 'delete' },
        { $index: 1, $value: '-x' },
        { $index: 7, $value: '-y' },
      ],
    },
    { args: ['-x', '-y'] },
  ],
])('in a container, %s', (_, patch, changed) => expect(inContainer(patch)).toEqual({ ...api, ...changed }));

test('a sidecar goes last, with its directives carried out', () => {
  const sidecar = { name: 'log', image: 'log:1', livenessProbe: { $patch: 'replace', ...grpc }, args: null };
  expect(inPod({ containers: [sidecar] }).containers).toEqual([
    api,
    { name: 'log', image: 'log:1', livenessProbe: grpc },
  ]);
});

test('a volume takes another source, an atomic list is replaced, and a set grows', () => {
  expect(inPod({ volumes: [{ name: 'data', secret: {} }] }).volumes).toEqual([{ name: 'data', secret: {} }]);
  expect(inPod({ tolerations: [{ key: 'b' }] }).tolerations).toEqual([{ key: 'b' }]);
  expect(patched(pod, { metadata: { finalizers: ['x/b', 'x/a'] } }).metadata.finalizers).toEqual(['x/a', 'x/b']);
});

test('of items with one key, a merge takes the first and a removal takes all', () => {
  const twice = custom({ containers: [{ name: 'api', env: [HOST, HOST] }] });
  const envAfter = (item) =>
    patched(twice, { spec: { containers: [{ name: 'api', env: [item] }] } }).spec.containers[0].env;
  expect(envAfter({ name: 'HOST', value: 'x' })).toEqual([{ name: 'HOST', value: 'x' }, HOST]);
  expect(envAfter({ name: 'HOST', $patch: 'delete' })).toEqual([]);
});

test('a strategy and its settings stay in step', () => {
  const [rolling, recreate] = [{ type: 'RollingUpdate', rollingUpdate: { maxSurge: 2 } }, { type: 'Recreate' }];
  const change = (from, to) => patched(custom({ strategy: from }), { spec: { strategy: to } }).spec.strategy;
  expect(change(rolling, recreate)).toEqual(recreate);
  expect(change(recreate, { rollingUpdate: { maxSurge: 2 } })).toEqual(rolling);
});

test("a patch of a Secret's stringData sets and removes its data", () => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, stringData: { a: 'a', b: 'b' } };
  expect(patched(secret, { stringData: { a: null, c: 'c' } }).data).toEqual({ b: 'Yg==', c: 'Yw==' });
});

test('__proto__ is plain data', () => {
  const result = patched(custom({}), JSON.parse('{"spec":{"__proto__":{"a":1},"constructor":{"b":[2]}}}'));
  expect(JSON.stringify(result.spec)).toBe('{"__proto__":{"a":1},"constructor":{"b":[2]}}');
});

test.each([
  [{ spec: { containers: [{ name: 'aip', args: [] }] } }, 'needs an image; the containers are "api"'],
  [{ spec: { containers: [{ image: 'x' }] } }, '.spec.containers: each item of the patch needs its key: name'],
  [{ spec: { volumes: [{ name: 'a' }, { name: 'a' }] } }, 'gives this item twice'],
  [{ spec: { containers: { name: 'api' } } }, 'this is a list'],
  [{ spec: { tolerations: [{ key: 'a', $patch: 'delete' }] } }, 'name their key'],
  [{ spec: { $patch: 'remove' } }, 'must be replace, delete or merge'],
  [{ spec: { $retainKeys: [], hostname: 'a' } }, 'must list "hostname"'],
  [{ spec: { '$setElementOrder/volumes': [], volumes: [{ name: 'a' }] } }, 'must list every item'],
  [{ spec: { hostname: MASK } }, 'holds the mask'],
  [{ $patch: 'delete' }, 'cannot remove a whole child'],
  [{ metadata: { namespace: 'other' } }, 'cannot change'],
  [{ metadata: { annotations: { [TARGET_ANNOTATION]: 'other' } } }, 'cannot change'],
])('refuses %j', (patch, message) => expect(() => patched(pod, patch)).toThrow(message));

describe('in a custom resource', () => {
  const farm = custom({ pools: [{ id: 'a', size: 1, template: spec }, { id: 'b' }] });
  const grow = { spec: { pools: [{ id: 'a', size: 2 }] } };
  const grown = [{ id: 'a', size: 2, template: spec }, { id: 'b' }];
  const keys = { '.spec.pools': ['id'] };
  const crdWith = (pools) => ({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'farms.example.test' },
    spec: {
      group: 'example.test',
      names: { kind: 'Farm' },
      versions: [{ name: 'v1', schema: { openAPIV3Schema: { properties: { spec: { properties: { pools } } } } } }],
    },
  });
  const schemaWith = (pools) => ({ schema: mergeSchemasOfCrd(crdWith(pools)).get('example.test/v1/Farm') });

  test('an unmarked list is refused, with both ways out', async () => {
    await expect(applyOverrides({ object: farm }, [{ target: {}, patch: grow }], schemaWith({}))).rejects.toThrow(
      /\.overrides\[0\]: on Farm\/farm, \.spec\.pools: .*keys.*\$patch: replace/,
    );
    expect(() => patched(custom({ containers: [api], sinks: [{ a: 1 }] }), { spec: { sinks: [] } })).toThrow('keys');
  });

  test('keys come from the user before the CRD', () => {
    const marks = (key) => ({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': [key] });
    expect(patched(farm, grow, schemaWith(marks('id'))).spec.pools).toEqual(grown);
    expect(patched(farm, grow, { ...schemaWith(marks('size')), keys }).spec.pools).toEqual(grown);
    expect(patched(farm, grow, schemaWith({ 'x-kubernetes-list-type': 'atomic' })).spec).toEqual(grow.spec);
  });

  test('a sole nameless container matches by position, and a sidecar does not', () => {
    const change = (container) =>
      patched(custom({ containers: [{ image: 'a' }] }), { spec: { containers: [container] } }).spec.containers;
    expect(change({ env: [HOST] })).toEqual([{ image: 'a', env: [HOST] }]);
    expect(change({ name: 'log', image: 'b' })).toEqual([{ image: 'a' }, { name: 'log', image: 'b' }]);
  });

  test.each([
    ['.spec.pools', ['id']],
    ['.spec.pools[id="a"].template.containers[name="api"].ports', ['containerPort', 'protocol']],
    ['.spec.pools[0].template.volumes', ['name']],
    ['.spec.pools[0].template.tolerations', undefined],
    ['.spec.pools[1].template.volumes', undefined],
  ])('the keys at %s are %j', (path, names) => expect(listKeysAt(farm, parsePath(path), keys)).toEqual(names));

  test('checkOverrides refuses only what is certain without the workspace', () => {
    const check = (objects, override) => () => checkOverrides(objects, { namespace: 'shop', overrides: [override] });
    const override = { target: { kind: 'Farm', namespace: 'shop', name: 'f*' }, patch: grow };
    expect(check([farm], override)).not.toThrow();
    expect(check([farm, crdWith({})], override)).toThrow('keys');
    expect(check([farm], { ...override, target: { kind: 'Fram' } })).toThrow('{"kind":"Fram"} matches no child');
    expect(check([pod], { target: {}, patch: { spec: { containers: [{ name: 'aip' }] } } })).toThrow('needs an image');
    expect(check([], { target: {}, patch: { $patch: 1 } })).toThrow('.overrides[0].patch: $patch');
    expect(check([pod, { ...pod, metadata: { name: 'api' } }], override)).toThrow('duplicate object Pod/api');
    const farms = Array.from({ length: 40 }, (_, i) => ({ ...farm, metadata: { name: `f${i}` } }));
    expect(check(farms, { target: {}, patch: { a: 'x'.repeat(1e6) } })).toThrow('limit');
  });

  test('only a patch with a list needs the schema', () => {
    const needs = (patch) => needsSchema({ object: farm }, [{ target: {}, patch }]);
    expect([needs(grow), needs({ spec: { size: 1 } })]).toEqual([true, false]);
  });
});

test('an OpenAPI document is reduced to its keys, through references and cycles', () => {
  const to = (name) => ({ allOf: [{ $ref: `#/components/schemas/${name}` }] });
  const schemas = {
    Gate: {
      'x-kubernetes-group-version-kind': [{ group: '', version: 'v1', kind: 'Gate' }],
      properties: {
        note: { type: 'string' },
        doors: { items: to('Door'), 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name', 'side'] },
        byName: { additionalProperties: { 'x-kubernetes-patch-merge-key': 'id' } },
      },
    },
    Door: { properties: { name: { default: '' }, side: { default: 'left' }, gate: to('Gate') } },
  };
  expect([...mergeSchemasOfOpenApi({ components: { schemas } })]).toEqual([
    [
      'v1/Gate',
      {
        fields: {
          doors: { list: { type: 'keyed', keys: ['name', 'side'], defaults: { side: 'left' } } },
          byName: { values: { list: { type: 'keyed', keys: ['id'] } } },
        },
      },
    ],
  ]);
});

describe('for any patch', () => {
  const some = (fields) => fc.record(fields, { requiredKeys: [] });
  const $patch = fc.constantFrom('replace', 'delete', 'merge');
  const listOf = (names, rest) =>
    fc
      .tuple(
        fc.uniqueArray(fc.tuple(fc.constantFrom(...names), rest), { selector: ([name]) => name }),
        fc.subarray([{ $patch: 'replace' }]),
      )
      .map(([items, marker]) => [...items.map(([name, item]) => ({ ...item, name })), ...marker]);
  const words = fc.subarray(['-v', '-q', '-x']);
  const probe = fc.option(
    some({ $patch, grpc: fc.option(some({ $patch, port: fc.nat(9) })), exec: some({ command: words }) }),
  );
  const container = some({
    $patch,
    args: words,
    '$deleteFromPrimitiveList/args': words,
    env: fc.option(
      listOf(['HOST', 'PORT', 'A'], some({ $patch, value: fc.option(fc.string()), valueFrom: some({ $patch }) })),
    ),
    readinessProbe: probe,
  }).map((fields) => ({ ...fields, image: 'i' }));
  const patches = some({
    containers: listOf(['api', 'log'], container),
    volumes: listOf(['data', 'tmp'], some({ $patch, secret: some({}), $retainKeys: fc.constant(['name', 'secret']) })),
  }).map((fields) => JSON.parse(JSON.stringify({ spec: fields })));
  const holds = (property) => fc.assert(fc.property(patches, property), { seed: 1, numRuns: 500 });

  test('an empty patch then changes nothing', () =>
    holds((patch) => {
      const once = patched(pod, patch);
      expect(patched(once, {})).toStrictEqual(once);
    }));

  test('twice equals once', () =>
    holds((patch) => {
      const once = patched(pod, patch);
      expect(patched(once, patch)).toEqual(once);
    }));

  test('no directive or null is emitted', () =>
    holds((patch) => {
      expect(JSON.stringify(patched(pod, patch))).not.toMatch(/"\$(patch|retainKeys|delete|set)|:null/);
    }));

  test('the arguments stay as they were', () =>
    holds((patch) => {
      const before = JSON.stringify([pod, patch]);
      patched(pod, patch);
      expect(JSON.stringify([pod, patch])).toBe(before);
    }));
});
