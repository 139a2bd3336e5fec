import { MASK, redactSpec } from '@plumbline/model';
import { compose, configMap, definition } from '../../test/samples';
import { compileBlueprint } from '..';

const LOGIN = { id: 'login', externalRef: { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' } } };
const external = [{ metadata: { name: 'login' }, data: { password: btoa('hunter2') } }];

const secret = (stringData: unknown, more: object = {}, name = 'made') => ({
  id: 'made',
  template: { apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData },
  ...more,
});

test('what is read from a Secret is marked wherever it lands, and nothing else is', async () => {
  const first = {
    url: 'pg://u:${string(login.data.password)}@db',
    raw: '${login.data.password}',
    from: '${login.metadata.name}',
    set: '${has(login.data.password)}',
  };
  const second = ['${omit()}', '${first.data.url}', '${first.data.from}', '${first.data}'];
  const status = { url: '${second.data[0]}', from: '${first.data.from}', all: '${login}' };
  const result = await compose(
    definition([LOGIN, configMap('first', first), configMap('second', second)], { status }),
    { external },
  );
  expect(result.children[0].object.data).toEqual({
    url: 'pg://u:hunter2@db',
    raw: btoa('hunter2'),
    from: 'login',
    set: true,
  });
  expect(result.children.map(({ secretPaths }) => secretPaths)).toEqual([
    ['.data.url', '.data.raw'],
    ['.data[0]', '.data[2]'],
  ]);
  expect(result.status).toEqual({ url: MASK, from: 'login', all: MASK });
});

test.each([
  'login["da" + "ta"].password',
  'cel.bind(s, login, s.data.password)',
  '[login].map(s, s.data)',
  'login.data.transformList(k, v, v)',
  '(true ? login : login).data',
  'login.?data.?password',
  'json.marshal(login)',
  'login.metadata.?annotations',
])('%s counts as reading the Secret', async (expression) => {
  const { children } = await compose(definition([LOGIN, configMap('one', `\${${expression}}`)]), { external });
  expect(children[0].secretPaths).toEqual(['.data']);
});

test('the names in a collection of Secrets are no secret, but their data is', async () => {
  const all = { id: 'all', externalRef: { apiVersion: 'v1', kind: 'Secret', metadata: { selector: {} } } };
  const data = { names: '${all.map(s, s.metadata.name)}', value: '${one.data.password}' };
  const copies = configMap('copies', data, { forEach: [{ one: '${all}' }] }, '${one.metadata.name}');
  expect((await compose(definition([all, copies]), { external })).children[0].secretPaths).toEqual(['.data.value']);
});

test('no message quotes a secret', async () => {
  const using = (expression: string) => compose(definition([LOGIN, configMap('one', expression)]), { external });
  const error = await using('${bool(string(login.data.password))}').catch((problem) => problem);
  expect(error.message).toContain('the cause is withheld');
  const { waiting } = await using('${{"a": 1}[string(login.data.password)]}');
  expect(waiting).toHaveLength(1);
  expect(JSON.stringify([error.message, error.errors, waiting])).not.toContain('hunter2');
});

test('a name from a Secret is refused', () => {
  const source = definition([LOGIN, configMap('one', {}, {}, '${string(login.data.password)}')]);
  expect(() => compileBlueprint(source)).toThrow('.spec.resources[1].template.metadata.name: is read from a Secret');
});

test('values that reach a Secret are secret too, unless they name a child', async () => {
  const source = definition(
    [
      configMap('plain', { token: '${schema.spec.token}', size: '${schema.spec.size}' }),
      secret(
        {
          name: '${user.name}',
          password: '${user.password}',
          token: '${plain.data.token}',
          key: '${schema.spec.keys[user.name]}',
        },
        { forEach: [{ user: '${schema.spec.users}' }] },
        'user-${user.name}',
      ),
    ],
    {
      types: { User: { name: 'string', password: 'string' } },
      spec: { token: 'string', size: 'string', users: '[]User', keys: 'map[string]string' },
    },
  );
  const values = { token: 't', size: 's', users: [{ name: 'a', password: 'p' }], keys: { a: 'k' } };
  const { blueprint, children } = await compose(source, { values });
  expect(redactSpec({ values } as never, blueprint.secretValues).values).toEqual({
    token: MASK,
    size: 's',
    users: [{ name: 'a', password: MASK }],
    keys: { a: MASK },
  });
  expect(children[0].secretPaths).toEqual(['.data.token']);
});
