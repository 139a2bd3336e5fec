import { COMPOSITION_LABEL, MASK, OWNER_ANNOTATION, TARGET_ANNOTATION } from '@plumbline/model';
import { cleanObject, parseDocuments, readManifests } from '..';

const limits = { maxChildren: 3, maxDepth: 20 };
const object = (kind, name, rest = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, ...metadata },
  ...rest,
});
const yaml = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\n`;
const [a, b] = [object('ConfigMap', 'a'), object('ConfigMap', 'b')];

describe('readManifests', () => {
  test.each([
    ['text', `${yaml('a')}---\n${yaml('b')}`],
    ['documents', parseDocuments(`${yaml('a')}---\n${yaml('b')}`, limits)],
    ['objects', [a, b]],
    ['a JSON array', JSON.stringify([a, b])],
    [
      'nested and empty Lists',
      [
        { kind: 'List', items: [a, { kind: 'List', items: [b] }] },
        { kind: 'List', items: null },
      ],
    ],
    ['a typed list', [{ apiVersion: 'v1', kind: 'ConfigMapList', items: [{ metadata: a.metadata }, b] }]],
  ])('takes %s', (_, input) => expect(readManifests(input, limits)).toEqual([a, b]));

  test('leaves whole a custom kind that ends in List', () => {
    const allowList = object('AllowList', 'office', { items: ['10.0.0.0/8'] });
    expect(readManifests([allowList], limits)).toEqual([allowList]);
  });

  test('tells apart objects of another namespace or workspace', () => {
    const elsewhere = [{ namespace: 'x' }, { annotations: { [TARGET_ANNOTATION]: 'edge' } }];
    expect(readManifests([a, ...elsewhere.map((more) => object('ConfigMap', 'a', {}, more))], limits)).toHaveLength(3);
  });

  test.each([
    [
      `${yaml('a')}---\n${yaml('a')}`,
      'document 2, line 5: duplicate object ConfigMap/a, which is also at document 1, line 1',
    ],
    [
      [
        { ...a, apiVersion: 'x.io/v1' },
        { ...a, apiVersion: 'x.io/v2' },
      ],
      'manifests[1]: duplicate object',
    ],
    [`${yaml('a')}---\napiVersion: v1\nmetadata: {name: b}`, 'document 2, line 5: .kind: is missing'],
    [
      'kind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: a}}\n- {apiVersion: v1, kind: Pod, metadata: {}}',
      'line 4: .metadata.name: is missing',
    ],
    [yaml('123'), '.metadata.name: must be text; quote it'],
    ['Error: chart not found', 'document 1, line 1: .apiVersion: is missing'],
    ['just words', 'not a Kubernetes object'],
    ['# nothing\n', 'hold no object'],
    [[{ kind: 'List', items: [a, b, a, b] }], 'limit of 3 children'],
  ])('refuses case %#', (input, message) => expect(() => readManifests(input, limits)).toThrow(message));
});

describe('cleanObject', () => {
  test('turns an export into what was declared, and leaves its argument alone', () => {
    const exported = object(
      'Service',
      'web',
      { spec: { ports: [{ port: 80, name: null }], list: [null] }, status: { loadBalancer: {} } },
      {
        namespace: '',
        uid: 'u',
        resourceVersion: '7',
        creationTimestamp: '2031-01-01T00:00:00Z',
        managedFields: [{ manager: 'kubectl' }],
        ownerReferences: [{ kind: 'Shop', uid: 'gone' }],
        labels: { app: 'web', [COMPOSITION_LABEL]: 'c' },
        annotations: { [OWNER_ANNOTATION]: 'o', 'kubectl.kubernetes.io/last-applied-configuration': '{}' },
      },
    );
    const copy = structuredClone(exported);
    expect(cleanObject(exported)).toStrictEqual(
      object('Service', 'web', { spec: { ports: [{ port: 80 }], list: [null] } }, { labels: { app: 'web' } }),
    );
    expect(exported).toEqual(copy);
  });

  test('keeps owners that were written by hand, and directives as data', () => {
    const written = object('Thing', 'a', { spec: { $patch: 'delete' } }, { ownerReferences: [{ uid: 'u' }] });
    expect(cleanObject(written)).toEqual(written);
  });

  test('keeps __proto__ as data', () => {
    const data = JSON.parse('{"__proto__":{"a":1,"b":null}}');
    expect(JSON.stringify(cleanObject(object('Thing', 'a', { data })).data)).toBe('{"__proto__":{"a":1}}');
  });

  test('moves stringData over data', () => {
    const secret = object('Secret', 's', { data: { a: 'YQ==', b: 'YQ==' }, stringData: { b: 'é' } });
    expect(cleanObject(secret)).toEqual(object('Secret', 's', { data: { a: 'YQ==', b: 'w6k=' } }));
  });

  test.each([{ stringData: { pin: 4711 } }, { data: { pin: [4711] } }, { stringData: '4711' }])(
    'refuses the Secret %j without its value',
    (values) => expect(() => cleanObject(object('Secret', 's', values))).toThrow(/^\.\w+(\.pin)?: must be \D+$/),
  );

  test.each(['', '.', '..', 'a/b', 'a%2Fb', 'a?b', 'a#b', 'a\0', 'a\n', '\ud800', 'x'.repeat(254)])(
    'refuses the name %j',
    (name) => expect(() => cleanObject(object('Role', name))).toThrow('.metadata.name'),
  );

  test('takes the names that RBAC uses', () => {
    expect(cleanObject(object('Role', 'system:Edit_all')).metadata.name).toBe('system:Edit_all');
  });

  test.each([
    [{ ...a, apiVersion: '../v1' }, '.apiVersion'],
    [{ ...a, kind: 'a/b' }, '.kind'],
    [object('Pod', 'a', {}, { namespace: 'a/b' }), '.metadata.namespace'],
    [object('Pod', 'a', {}, { labels: { version: 1.1 } }), '.metadata.labels.version: must be text'],
    [object('Pod', 'a', {}, { annotations: { [TARGET_ANNOTATION]: 'a\0' } }), TARGET_ANNOTATION],
    [object('Pod', 'a', { spec: { env: [{ value: MASK }] } }), '.spec.env[0].value: holds the mask'],
  ])('refuses case %#', (input, message) => expect(() => cleanObject(input)).toThrow(message));
});
