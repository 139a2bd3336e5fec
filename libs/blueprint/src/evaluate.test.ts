import fc from 'fast-check';
import { compose, configMap, definition } from '../test/samples';

describe('a graph', () => {
  const source = definition(
    [
      configMap('app', { url: 'pg://${db.status.host}/${schema.metadata.name}' }),
      configMap('db', {}, { readyWhen: ['${db.status.up}'] }),
      configMap('other'),
    ],
    { status: { database: { host: '${db.status.host}' }, url: '${app.data.url}' } },
  );

  test('renders in dependency order, from live objects', async () => {
    const result = await compose(source, { live: { db: { status: { up: true, host: 'h' } } } });
    expect(result.children.map(({ id, depth }) => [id, depth])).toEqual([
      ['db', 0],
      ['app', 1],
      ['other', 0],
    ]);
    expect(result).toMatchObject({ waiting: [], unready: [], status: { database: { host: 'h' }, url: 'pg://h/shop' } });
  });

  test('holds back only the dependents of what is not ready, and reports the status that is known', async () => {
    const result = await compose(source, { live: { db: { status: { host: 'h' } } } });
    expect(result.names).toEqual(['db', 'other']);
    expect(result.unready).toEqual([{ id: 'db', message: '${db.status.up} does not hold for ConfigMap/db' }]);
    expect(result.waiting).toEqual([{ id: 'app', message: 'waits for db' }]);
    expect(result.status).toEqual({ database: { host: 'h' } });
  });

  test('waits for a missing field, and for a child that is not applied', async () => {
    const missing = await compose(source, { live: { db: { status: { up: true } } } });
    expect(missing.waiting).toEqual([{ id: 'app', message: 'waits for ${db.status.host} (No such key: host)' }]);
    expect(missing.status).toEqual({});
    expect((await compose(source, { live: { db: false } })).waiting).toEqual([{ id: 'app', message: 'waits for db' }]);
  });
});

describe('includeWhen', () => {
  const source = definition(
    [
      configMap('slow'),
      configMap('cache', '${slow.data}', { includeWhen: ['${schema.spec.on}'] }),
      configMap('user', '${cache.data}'),
    ],
    { spec: { on: 'boolean' }, status: { cache: '${cache.metadata.name}' } },
  );

  test('excludes a resource and its dependents without waiting for anything', async () => {
    const result = await compose(source, { values: { on: false }, live: { slow: false } });
    expect([result.names, result.waiting, result.status]).toEqual([['slow'], [], {}]);
    expect((await compose(source, { values: { on: true } })).names).toEqual(['slow', 'cache', 'user']);
  });

  test('fails on a value that is not set, and waits for a field of a child', async () => {
    await expect(compose(source)).rejects.toThrow('.includeWhen[0]: ${schema.spec.on} reads a value that is not set');
    const gated = definition([configMap('a'), configMap('b', {}, { includeWhen: ['${a.status.on}'] })]);
    expect((await compose(gated)).waiting).toMatchObject([{ id: 'b' }]);
  });
});

describe('forEach', () => {
  const forEach = [{ zone: '${schema.spec.zones}' }, { n: '${lists.range(2)}' }];
  const source = definition(
    [
      configMap('shards', {}, { forEach, readyWhen: ['${!has(each.down)}'] }, '${zone}${string(n)}'),
      configMap('index', '${shards.map(s, s.metadata.name)}'),
    ],
    { spec: { zones: '[]string' } },
  );

  test('renders every combination, the last iterator fastest', async () => {
    const { children } = await compose(source, { values: { zones: ['a', 'b'] } });
    expect(children.at(-1)!.object.data).toEqual(['a0', 'a1', 'b0', 'b1']);
  });

  test('is ready when each item is, or there is none', async () => {
    const { unready } = await compose(source, { values: { zones: ['a'] }, live: { a1: { down: true } } });
    expect(unready[0].message).toContain('ConfigMap/a1');
    expect((await compose(source, { values: { zones: [] } })).names).toEqual(['index']);
  });

  test('refuses the same child twice, and too many', async () => {
    await expect(compose(source, { values: { zones: ['a', 'a'] } })).rejects.toThrow('renders ConfigMap/a0 twice');
    const zones = Array.from({ length: 501 }, (_, i) => `z${i}-`);
    await expect(compose(source, { values: { zones } })).rejects.toThrow('at most 1000 items, and this one has 1002');
    expect((await compose(source, { values: { zones: zones.slice(1) } })).children).toHaveLength(1001);
  });

  test('may differ in the target workspace alone', async () => {
    const metadata = { name: 'same', annotations: { 'plumbline.dev/target-workspace': '${site}' } };
    const copies = {
      id: 'copies',
      forEach: [{ site: '${["a", "b"]}' }],
      template: { apiVersion: 'v1', kind: 'ConfigMap', metadata },
    };
    expect((await compose(definition([copies]))).names).toEqual(['same', 'same']);
  });
});

describe('externalRef', () => {
  const reading = (metadata: object, data: string) =>
    definition([
      { id: 'found', externalRef: { apiVersion: 'v1', kind: 'ConfigMap', metadata } },
      configMap('copy', data),
    ]);
  const named = (name: string) => ({ metadata: { name }, data: { from: name } });

  test("by name, is looked for in the instance's namespace and waited for", async () => {
    const source = reading({ name: '${schema.metadata.name}-base' }, '${found.data}');
    const absent = await compose(source);
    expect(absent.asked).toEqual([{ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'prod', name: 'shop-base' }]);
    expect(absent.waiting[0]).toEqual({ id: 'found', message: 'waits for ConfigMap/shop-base to exist' });
    expect((await compose(source, { external: [named('x')] })).children).toMatchObject([
      { object: { data: { from: 'x' } } },
    ]);
  });

  test('by selector, spans all namespaces and gives a sorted list', async () => {
    const matchExpressions = [
      { key: 'tier', operator: 'NotIn', values: ['a', 'b'] },
      { key: 'old', operator: 'DoesNotExist' },
    ];
    const source = reading(
      { selector: { matchLabels: { app: '${schema.metadata.name}' }, matchExpressions } },
      '${found.map(f, f.data.from)}',
    );
    const { asked, children } = await compose(source, { external: [named('z'), named('y')] });
    expect(asked).toEqual([{ apiVersion: 'v1', kind: 'ConfigMap', selector: 'app=shop,tier notin (a,b),!old' }]);
    expect(children[0].object.data).toEqual(['y', 'z']);
  });

  test('refuses a value that would change the selector, and an empty name', async () => {
    await expect(compose(reading({ selector: { matchLabels: { a: '${"b,c"}' } } }, ''))).rejects.toThrow(
      'is not a label selector',
    );
    await expect(compose(reading({ name: '${""}' }, ''))).rejects.toThrow('not empty');
  });
});

test('omit() removes a key or an item, and a float stays a float', async () => {
  const data = { gone: '${omit()}', list: ['${omit()}', '${schema.spec.ratio / 4.0}'], open: 'a ${b' };
  const { children } = await compose(definition([configMap('one', data)], { spec: { ratio: 'float | default=2' } }));
  expect(children[0].object.data).toStrictEqual({ list: [0.5], open: 'a ${b' });
});

test('a value stays text, whatever it holds', async () => {
  const source = definition([configMap('one', ['${schema.spec.text}', '<${schema.spec.text}>'])], {
    spec: { text: 'string' },
  });
  const texts = fc.string({ unit: fc.constantFrom('${', '}', 'schema', '"', '\n', '$&', '\\') });
  const property = fc.asyncProperty(texts, async (text) => {
    expect((await compose(source, { values: { text } })).children[0].object.data).toEqual([text, `<${text}>`]);
  });
  await fc.assert(property, { seed: 8, numRuns: 50 });
});
