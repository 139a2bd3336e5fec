import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import { plumbline, program, ROOT, run, startWorld } from './support';

const CHART = join(ROOT, 'deploy/helm/plumbline');
const REQUIRED = ['--set=image.repository=registry.example/plumbline', '--set=existingSecret=plumbline'];
const helm = async (...args) => run(await program('helm'), args);
const read = (path) => readFileSync(join(ROOT, path), 'utf8');

describe('the Helm chart', () => {
  test('passes lint, has the version of the package, and demands a Secret', async () => {
    expect((await helm('lint', '--strict', CHART, ...REQUIRED)).code).toBe(0);
    expect(loadAll(read('deploy/helm/plumbline/Chart.yaml'))[0].appVersion).toBe(
      JSON.parse(read('package.json')).version,
    );
    expect((await helm('template', CHART, REQUIRED[0])).stderr).toContain('set existingSecret');
  }, 300_000);

  test('has a ServiceMonitor, if asked, that selects the metrics Service', async () => {
    const { stdout } = await helm('template', CHART, ...REQUIRED, '--set=serviceMonitor.enabled=true');
    const objects = loadAll(stdout).filter(Boolean);
    const { spec } = objects.find(({ kind }) => kind === 'ServiceMonitor');
    const service = objects.find(({ metadata }) => metadata.name.endsWith('-metrics'));
    expect(service.metadata.labels).toMatchObject(spec.selector.matchLabels);
    expect(service.spec.ports[0].name).toBe(spec.endpoints[0].port);
  });

  test.each([
    ['secret', { secret: { secretName: 'roots', items: [{ key: 'bundle.pem', path: 'ca.crt' }] } }],
    ['configMap', { configMap: { name: 'roots', items: [{ key: 'bundle.pem', path: 'ca.crt' }] } }],
  ])('mounts a CA from a %s, and further volumes', async (source, volume) => {
    const extra = { name: 'client', secret: { secretName: 'client' } };
    const mount = { name: 'client', mountPath: '/etc/client' };
    const values = { ca: { [source]: 'roots', key: 'bundle.pem' }, extraVolumes: [extra], extraVolumeMounts: [mount] };
    const flags = Object.entries(values).map(([name, value]) => `--set-json=${name}=${JSON.stringify(value)}`);
    const { stdout } = await helm('template', CHART, ...REQUIRED, ...flags);
    const pods = loadAll(stdout).flatMap((object) => object?.spec?.template?.spec ?? []);
    expect(pods).toMatchObject([
      {
        volumes: [{ name: 'plumbline-ca', ...volume }, extra],
        containers: [
          {
            env: [{ name: 'NODE_EXTRA_CA_CERTS', value: '/etc/plumbline/ca/ca.crt' }],
            volumeMounts: [{ name: 'plumbline-ca', mountPath: '/etc/plumbline/ca' }, mount],
          },
        ],
      },
    ]);
  });

  test('passes on the settings for signing in, and refuses half of them', async () => {
    const oidc =
      '--set-json=oidc={"issuer": "https://id.example.com", "clientId": "0042", "scopes": ["openid", "groups"]}';
    const { stdout } = await helm(
      'template',
      CHART,
      ...REQUIRED,
      oidc,
      '--set=publicUrl=https://plumbline.example.com',
    );
    const [{ containers }] = loadAll(stdout).flatMap((object) => object?.spec?.template?.spec ?? []);
    expect(containers[0].env).toEqual([
      { name: 'PLUMBLINE_PUBLIC_URL', value: 'https://plumbline.example.com' },
      { name: 'PLUMBLINE_OIDC_ISSUER', value: 'https://id.example.com' },
      { name: 'PLUMBLINE_OIDC_CLIENT_ID', value: '0042' },
      { name: 'PLUMBLINE_OIDC_SCOPES', value: 'openid groups' },
    ]);
    expect((await helm('template', CHART, ...REQUIRED, oidc)).stderr).toContain('set publicUrl');
  });

  test('is applied by Plumbline itself, and its Pod meets the restricted security standard', async () => {
    const { cluster, clientEnv } = await startWorld();
    const namespace = await cluster.namespace();
    await cluster.kubectl(`label namespace ${namespace} pod-security.kubernetes.io/enforce=restricted`);
    const more = ['--set=tlsSecret=tls,ca.secret=roots', '--set-json=settings={"PLUMBLINE_MAX_BODY_BYTES": 67108864}'];
    const { stdout: stdin } = await helm('template', 'plumbline', CHART, ...REQUIRED, ...more);
    const applied = await plumbline(`apply self -n ${namespace} -f - --wait=applied`, { env: clientEnv, stdin });
    expect(applied).toMatchObject({ code: 0 });

    expect(await cluster.get(`/apis/policy/v1/namespaces/${namespace}/poddisruptionbudgets/plumbline`)).toBeDefined();
    const { spec } = (await cluster.get(`/apis/apps/v1/namespaces/${namespace}/deployments/plumbline`)).spec.template;
    expect(spec.containers[0].env).toContainEqual({ name: 'PLUMBLINE_MAX_BODY_BYTES', value: '67108864' });
    await cluster.ok('POST', `/api/v1/namespaces/${namespace}/pods?dryRun=All`, { metadata: { name: 'one' }, spec });
  });
});

describe('docker-compose.yml', () => {
  const SECRETS = [
    'POSTGRES_PASSWORD',
    'REDIS_PASSWORD',
    'GRAFANA_PASSWORD',
    'PLUMBLINE_ADMIN_TOKEN',
    'PLUMBLINE_ENCRYPTION_KEYS',
  ];
  const all = Object.fromEntries(SECRETS.map((name) => [name, 'secret']));
  const config = async (env) =>
    run(await program('docker-compose'), ['--env-file=/dev/null', 'config', '--format=json'], { cwd: ROOT, env });

  test('checks the health of every service, publishes on loopback only, and mounts what exists', async () => {
    const { services } = JSON.parse((await config(all)).stdout);
    expect(Object.keys(services).sort()).toEqual(['grafana', 'plumbline', 'postgres', 'prometheus', 'redis']);
    for (const { healthcheck, ports = [], volumes = [] } of Object.values(services)) {
      expect(healthcheck.test.length).toBeGreaterThan(1);
      expect(ports.filter((port) => port.host_ip !== '127.0.0.1')).toEqual([]);
      expect(volumes.filter(({ type, source }) => type === 'bind' && !existsSync(source))).toEqual([]);
    }
  }, 300_000);

  test('passes on the settings for signing in', async () => {
    const names = ['PUBLIC_URL', 'OIDC_ISSUER', 'OIDC_CLIENT_ID', 'OIDC_CLIENT_SECRET', 'OIDC_SCOPES'];
    const settings = Object.fromEntries(names.map((name) => [`PLUMBLINE_${name}`, name]));
    const { services } = JSON.parse((await config({ ...all, ...settings })).stdout);
    expect(services.plumbline.environment).toMatchObject(settings);
  });

  test.each(SECRETS)('has no default for %s', async (name) => {
    expect(await config({ ...all, [name]: undefined })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(name),
    });
  });
});
