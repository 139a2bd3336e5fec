import fc from 'fast-check';
import { parsePath, printPath } from '../field-path';
import { MASK } from '../mask';
import { maskText } from './in-text';
import { maskValue, readNeighbours, readPath } from './in-values';
import { namesPassword } from './names';

const words = (text) => text.split(/\s+/);
/** In these cases, `§` stands where the password is. */
const filled = (text, word) => text.replaceAll('§', word);

test.each(
  words(`password DB_PASSWORD PGPASSWORD dbPassword db.password2 MYSQL_PWD RABBITMQ_DEFAULT_PASS passphrase client_secret
    SECRET_KEY_BASE AWS_SECRET_ACCESS_KEY GITHUB_TOKEN authtoken APIToken tokens privateKey ssh-privatekey tls.key API_KEY
    PASSWORD_ADMIN Authorization MinIO_SecretKey MIN_IO_PASSWORD DB_PASS_PROD PROXY_PASS SSHPASS DB_PW storepass
    bindpw requirepass masterauth AccountKey PresharedKey NEO4J_AUTH EXISTING_PASSWORD API_KEY_BACKEND db-credentials.json
    STRIPE_KEY`),
)('%s names a password', (name) => expect(namesPassword(name)).toBe(true));

test.each(
  words(`secretName secretKeyRef secretRef automountServiceAccountToken tokenExpirationSeconds imagePullSecrets key
    DB_PASSWORD_FILE TOKEN_URL existingSecret tokenizer secretary bypass proxy_pass topologyKey publicKey MAX_TOKENS
    AWS_ACCESS_KEY_ID authorization-mode token-service.yaml external-secrets.yaml OUTPUT_TOKENS num_tokens
    TOKEN_BUCKET_RATE PASSWORD_MIN_CHARS SECRETS_BACKEND AUTHORIZATION_SERVER PasswordAuthentication author ssl-pass-through
    SSH_PUBLIC_KEY PARTITION_KEY`),
)('%s does not', (name) => expect(namesPassword(name)).toBe(false));

test.each([
  'postgres://app:§@db:5432/shop',
  'redis://:§@cache',
  'a=amqp://me@corp:§@mq b=https://ci:§@git/x.git',
  'http://one:80,http://me:§@two',
  'app:§@tcp(db:3306)/shop',
  'jdbc:postgresql://db/shop?user=app&password=§&ssl=true',
  'Server=db;Password=§;User Id=app',
  '--password=§',
  'run --db-password § --verbose -Dapi.token=§ now',
  'user: app\npassword: §\nport: 1',
  'db:\r\n  password: "§"\r\n  host: x\r\n',
  "export API_TOKEN='§'\nexport A=1",
  '[db]\npassword = §\nuser = app',
  'db.password:§',
  'requirepassword §\nport 6379',
  '{"user":"app","password":"§","port":1}',
  '{"a":"{\\"token\\":\\"§\\"}"}',
  '{"env":[{"name":"DB_PASSWORD","value":"§"},{"name":"A","value":"1"}]}',
  'env:\n- name: DB_PASSWORD\n  value: §\n- name: A\n  value: b',
  'password: |\n  §\n  §\nuser: app',
  'tokens:\n- §\n- §\nusers:\n- ann',
  'passwords:\n  ann: §\n  path: /x\nuser: app',
  '<db><password>§</password></db>',
  'curl -H "Authorization: §',
  "CREATE USER app PASSWORD '§';",
  'a\n-----BEGIN RSA PRIVATE KEY-----\n§\n§\n-----END RSA PRIVATE KEY-----\nb',
  String.raw`{"url":"postgres:\/\/app:§@db\/shop"}`,
  'jdbc:oracle:thin:scott/§@db',
  'sqlplus scott/§@db',
  'scott/§@db:1521/orcl',
  'url: ${DB_PASSWORD:§} ${DB_PASSWORD:-§} ${USER:-me}',
  "define('DB_PASSWORD', '§');",
  "$c['db_password'] = '§';",
  '<password>\n  §\n</password>\n<db:password>§</db:password><password a="b">§</password><user>me</user>',
  'args:\n  - --password\n  - §\n  - --token\n  - --verbose\n  - x',
  '{"args":["--password","§","--token","--verbose"]}',
  '[\n  "--password",\n  "§",\n  "x"\n]',
  'password = """\n§\n§"""\nuser = "app"',
  "password = '''§'''\nuser = 1",
  'machine git login x-access-token password §',
  'port 6379\nrequirepass §\nmasterauth §\nport 1',
  'userlist all\n  user admin insecure-password § groups ops',
  "CREATE USER app IDENTIFIED BY '§'; alter user b identified with sha2 by §;",
  '{"auths":{"registry":{"auth":"§"}}}',
  'curl -u admin:§ https://x',
  'secret:\n  key: §',
  'authorization:\n  allow: everyone\n  credentials: §\n  deny: nobody',
  '{"auth":{"mode":"a","password":"§"}}',
  'kind: Secret\nstringData:\n  url: §\ntype: Opaque',
  'mysql -h db -u root -p§ shop; mysqldump -p"§"',
  'sshpass -p § ssh host; redis-cli -h db -a § ping; docker login -u me -p § registry',
  'url: https://hooks.slack.com/§',
  '- value: §\n  name: DB_PASSWORD\n- name: REGION\n  value: eu\n- name: TOKEN',
  '[{"value":"eu","name":"REGION"},{"value":"§","name":"TOKEN"}]',
])('masks %j', (text) => {
  expect(maskText(filled(text, 'hunter2'))).toBe(filled(text, MASK));
});

test.each([
  'https://db:8443/users/me@corp',
  'ssh://git@host/repo',
  'registry/token-service:1.2@sha256:abc',
  'http://secret:8080/health',
  'secretName: web-tls\nautomountServiceAccountToken: false',
  '--password-file=/run/x --token=$(TOKEN) --use-token --verbose',
  'the token is renewed each day',
  '-----BEGIN CERTIFICATE-----\nkey\n-----END CERTIFICATE-----',
  'PasswordAuthentication yes\nPermitEmptyPasswords no',
  'authorization:\n  rules:\n  - allow: everyone',
  'resources: ["secrets", "configmaps"]',
  'uses: actions/checkout@v4',
  'library/nginx@sha256:0123',
  'postgres://db:5432/shop?user=me@corp',
  'mysql -p shop; mkdir -p /data',
])('leaves %j', (text) => expect(maskText(text)).toBe(text));

test.each([
  'postgres://app:2024#Z@db',
  'postgres://app:12/Z@db',
  'redis://:7,Z@db',
  'x=1,Authorization=Bearer Z',
  '<token><![CDATA[\nZ\n]]></token>',
])('masks all of the password in %j', (text) => expect(maskText(text)).not.toContain('Z'));

test('a command line and base64 hide no password', () => {
  const commandsOf = (word) => [
    ['/usr/bin/mysql', '-h', 'db', word.replace('hunter', '-phunter'), 'shop'],
    ['redis-cli', '-p', '6379', '-a', word, 'ping'],
    ['docker', 'login', '-p', word],
    ['mkdir', '-p', '/data'],
  ];
  expect(maskValue(commandsOf('hunter2'))).toEqual(commandsOf(MASK));
  const plain = btoa('colour: green');
  expect(maskValue({ a: btoa('user: app\npassword: hunter2'), b: plain })).toEqual({ a: MASK, b: plain });
});

test('a map says what its fields are, whole or by a path', () => {
  const specOf = (word) => ({
    credentials: { key: word },
    passwordSecret: { name: 'db', key: 'password' },
    manifest: { kind: 'Secret', stringData: { url: word } },
    authorization: { rules: [{ allow: 'everyone' }], credentials: word },
    headers: { Authorization: [word] },
    command: ['curl', '-u', word],
    'token-service.yaml': `replicas: 2\ntoken: ${word}`,
  });
  const spec = specOf('me:x');
  expect(maskValue(spec)).toEqual(specOf(MASK));
  const paths = ['.credentials.key', '.manifest.stringData.url', '.passwordSecret.key'];
  expect(paths.map((path) => readNeighbours(parsePath(path), [spec]).isPassword)).toEqual([true, true, false]);
});

test('no part of a password stays, whatever it holds', () => {
  const marked = fc.array(fc.constantFrom(...'@/:#=&; ,!\\'), { maxLength: 4 }).map((marks) => `Z${marks.join('Z')}Z`);
  fc.assert(
    fc.property(marked, (word) => {
      const texts = [`password: ${word}`, `--token=${word}`, JSON.stringify({ a: 1, secret: word })];
      if (!word.includes(' ')) texts.push(`postgres://app:${word}@db/shop`);
      for (const text of texts) expect(maskText(text)).not.toContain('Z');
    }),
    { seed: 1 },
  );
});

test('a text keeps the number of its lines', () => {
  const parts = ['\n', '  ', 'password', ': ', '|', '"', '=', 'x', '://', '@', '-----BEGIN PRIVATE KEY-----'];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...parts), { maxLength: 30, size: 'max' }), (chosen) => {
      expect(maskText(chosen.join('')).split('\n')).toHaveLength(chosen.join('').split('\n').length);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test('a subtree loses its passwords, and keeps its references and settings', () => {
  const podOf = (word, pin) => ({
    automountServiceAccountToken: true,
    imagePullSecrets: [{ name: 'registry' }],
    args: ['--password', word, '--token', '--verbose'],
    env: [
      { name: 'DB_PASSWORD', value: word },
      { name: 'API_TOKEN', valueFrom: { secretKeyRef: { name: 'api', key: 'token' } } },
      { name: 'REGION', value: 'eu' },
    ],
    volumes: [
      { name: 'db-secret', secret: { secretName: 'db', defaultMode: 420, items: [{ key: 'password', path: 'p' }] } },
      { name: 'token', projected: { sources: [{ serviceAccountToken: { audience: 'a', expirationSeconds: 600 } }] } },
    ],
    passwords: { ann: word, bob: [pin] },
    upstreams: { [`http://me:${word}@one`]: 1 },
  });
  expect(maskValue(podOf('hunter2', 4711))).toEqual(podOf(MASK, MASK));
});

test.each([
  ['.env[name="DB_PASSWORD"].value', true],
  ['.env[name="DB_PASSWORD"].valueFrom.secretKeyRef.key', false],
  ['.data["db.password"]', true],
  ['.volumes[name="token"].secret.secretName', false],
  ['.spec.tokens[="§"]', true],
  ['.spec.urls[="http://me:§@one"]', false],
  ['.spec.sinks[url="http://me:§@one"].weight', false],
  ['.spec.users[name="ann",token="§"].role', false],
  ['.spec.weights["http://me:§@one"]', false],
])('the path %s', (path, isPassword) => {
  const { masked, secrecy } = readPath(filled(path, 'hunter2'));
  expect([masked, secrecy !== 'none']).toEqual([filled(path, MASK), isPassword]);
});

test('a value that goes by its position is known by its neighbours', () => {
  const object = { env: [{ name: 'TOKEN', value: 'a' }, { name: 'A' }], args: ['--password', 'b', 'c'] };
  const paths = ['.env[0].value', '.env[1].value', '.args[1]', '.args[2]'];
  expect(paths.map((path) => readNeighbours(parsePath(path), [object]).isPassword)).toEqual([true, false, true, false]);
});

test('the name of a map is read a few times, however many fields and findings it has', () => {
  const names = Array.from({ length: 500 }, (_, i) => `f${i}Value`);
  let reads = 0;
  const item = Object.defineProperty(Object.fromEntries(names.map((name) => [name, 'x'])), 'name', {
    enumerable: true,
    get: () => (reads++, 'token'),
  });
  expect(maskValue(item)).toMatchObject({ f499Value: MASK });
  expect(names.every((name) => readNeighbours(parsePath(`.${name}`), [item]).isPassword)).toBe(true);
  expect(reads).toBeLessThan(5);
});

test.each(['.args[="§"]', '.args[="-v"]', '.env[value="§"]', '.env[value="§"].name', '.env[value="eu"]'])(
  'the path %s spells out no password of either object',
  (path) => {
    const env = [
      { name: 'TOKEN', value: 'x' },
      { name: 'REGION', value: 'eu' },
    ];
    const objects = [{ args: [] }, { args: ['x', '--password', 'x', '-v'], env }];
    expect(printPath(readNeighbours(parsePath(filled(path, 'x')), objects).masked)).toBe(filled(path, MASK));
  },
);
