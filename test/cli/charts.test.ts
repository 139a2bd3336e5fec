// `--chart` and `-k`, with the real helm and kustomize.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Scene } from '../composing/scene';
import { plumbline, program, scratchDir, startWorld, viewerIn, type World } from '../support';

let world: World;
/** Folders that each hold one program, to make a PATH of. */
const folders: Record<string, string> = {};

beforeAll(async () => {
  world = await startWorld();
  for (const name of ['helm', 'kustomize', 'kubectl'] as const) {
    folders[name] = scratchDir();
    symlinkSync(await program(name), join(folders[name], name));
  }
}, 300_000);

function folderOf(files: Record<string, string>): string {
  const folder = scratchDir();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

const chartOf = (...objects: string[]) =>
  folderOf({
    'Chart.yaml': 'apiVersion: v2\nname: safe\nversion: 1.0.0\n',
    'templates/all.yaml': objects.join('\n---\n'),
  });

const map = (name: string, data: string, more = '') =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n  ${more}\ndata:\n  ${data}`;
const SECRET = `apiVersion: v1\nkind: Secret\nmetadata:\n  name: login\nstringData:\n  pin: {{ .Values.pin | default (randAlpha 20) }}`;
const TEST_HOOK = map('probe-{{ randAlpha 8 | lower }}', 'a: b', 'annotations: {helm.sh/hook: test}');
const FACTS = map(
  'facts',
  'facts: "{{ .Release.Name }} {{ .Release.Namespace }} {{ .Release.IsUpgrade }} {{ .Capabilities.KubeVersion.Minor }}' +
    ' {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }} {{ .Values.a }} {{ .Values.b }}"',
);

function client({ name }: Scene, verb: string, flags: string[], { tool = 'helm', stdin = '' } = {}) {
  return plumbline([verb, name, ...flags], { env: { ...world.clientEnv, PATH: folders[tool] }, stdin });
}

const specOf = async ({ route }: Scene) => (await world.api.ok('GET', route)).spec;
const pinOf = async (scene: Scene) => atob((await scene.get('secrets/login')).data.pin);
const factsOf = async (scene: Scene) => (await scene.get('configmaps/facts')).data.facts;

test.concurrent('a generated value needs a choice, is then kept, and follows the user who sets it', async () => {
  const scene = await Scene.start(world);
  const flags = ['--chart', chartOf(SECRET, TEST_HOOK), '-n', scene.name, '--wait'];
  const refused = await client(scene, 'apply', flags);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('\n  Secret/login .data.pin\nerror:') });
  expect((await world.api.send('GET', scene.route)).status).toBe(404);

  const kept = await client(scene, 'apply', [...flags, '--generated=keep']);
  const first = await pinOf(scene);
  expect(kept.code).toBe(0);
  expect(kept.stdout + kept.stderr).not.toMatch(new RegExp(`${first}|${btoa(first)}`));
  const [again, plan] = await Promise.all([client(scene, 'apply', flags), client(scene, 'plan', flags)]);
  expect([again.stderr, plan.code]).toEqual([expect.stringContaining('at generation 1.'), 0]);

  expect((await client(scene, 'apply', [...flags, '--rotate=Secret/login'])).code).toBe(0);
  expect(await pinOf(scene)).not.toBe(first);
  expect((await client(scene, 'apply', [...flags, '--set=pin=chosen'])).stderr).toContain('no longer generated');
  expect([await pinOf(scene), (await specOf(scene)).setOnce]).toEqual(['chosen', undefined]);
});

test.concurrent("Helm is told of the release and the workspace, and the spec's other fields stay", async () => {
  const scene = await Scene.start(world);
  const chart = chartOf(FACTS);
  const values = join(folderOf({ 'a,"b".yaml': 'a: file' }), 'a,"b".yaml');
  await client(scene, 'apply', [
    '--chart',
    chart,
    '-n',
    scene.name,
    '--values',
    values,
    '--set',
    'b=$(id) `id`',
    '--wait',
  ]);
  expect(await factsOf(scene)).toBe(`${scene.name} ${scene.name} false 34 true file $(id) \`id\``);

  const fields = { mode: 'report', overrides: [{ target: { name: 'facts' }, patch: { data: { more: 'kept' } } }] };
  await world.api.ok('PATCH', scene.route, fields);
  await client(scene, 'apply', ['--chart', chart, '--values=-', '--wait'], { stdin: '{a: piped, b: too}' });
  expect(await factsOf(scene)).toBe(`${scene.name} ${scene.name} true 34 true piped too`);
  expect(await specOf(scene)).toMatchObject(fields);
});

test.concurrent.each([true, false])('--adopt is an upgrade if an object exists: %s', async (exists) => {
  const scene = await Scene.start(world);
  if (exists) await scene.create('configmaps', { metadata: { name: 'facts' } });
  await client(scene, 'apply', ['--chart', chartOf(FACTS), '-n', scene.name, '--adopt', '--wait']);
  expect((await factsOf(scene)).split(' ')[2]).toBe(`${exists}`);
});

test.concurrent('a value that only an install generates stays kept in an upgrade', async () => {
  const scene = await Scene.start(world);
  const chart = chartOf(
    SECRET.replace(/\{\{.*/, '{{ if .Release.IsInstall }}{{ randAlpha 20 }}{{ else }}lost{{ end }}'),
  );
  await client(scene, 'apply', ['--chart', chart, '-n', scene.name, '--generated=keep', '--wait']);
  const again = await client(scene, 'apply', ['--chart', chart, '--wait']);
  expect(again).toMatchObject({ code: 0, stderr: expect.stringContaining('whatever the chart now says') });
  expect(await pinOf(scene)).toMatch(/^[a-z]{20}$/i);
});

test.concurrent.each([
  ['a failed render', () => ['--chart', chartOf('{{ fail "no licence" }}')], /no licence[^]*helm failed/],
  ['a chart that looks like a flag', () => ['--chart', '--help'], /got: --help[^]*helm failed/],
  ['an invalid object', () => ['--chart', chartOf('kind: ConfigMap')], /safe\/templates\/all\.yaml: .*apiVersion/],
  ['the time', () => ['--chart', chartOf(map('a', 'at: "{{ now | unixEpoch }}"'))], /ConfigMap\/a \.data\.at\n/],
  [
    'a generated name',
    () => ['--chart', chartOf(map('seed-{{ randAlpha 8 | lower }}', 'a: b')), '--generated=keep'],
    /ConfigMap\/seed-… has another name at each render/,
  ],
  ['two sources', () => ['--chart', 'a', '-k', 'b'], /one of -f, --chart and -k/],
  ['values without a chart', () => ['-f', '-', '--set', 'a=b'], /--set needs --chart/],
  ['a missing tool', () => ['-k', 'overlay'], /needs kustomize or kubectl/],
])('%s stores nothing, and says why', async (_, flags, message) => {
  const scene = await Scene.start(world);
  expect(await client(scene, 'apply', flags())).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  expect((await world.api.send('GET', scene.route)).status).toBe(404);
});

test.concurrent.each(['kustomize', 'kubectl'])('-k builds an overlay with %s', async (tool) => {
  const scene = await Scene.start(world);
  const overlay = folderOf({
    'kustomization.yaml': 'resources: [a.yaml]\nnamePrefix: my-',
    'a.yaml': map('paint', 'a: b'),
  });
  expect((await client(scene, 'apply', ['-k', overlay, '-n', scene.name, '--wait'], { tool })).code).toBe(0);
  expect((await scene.get('configmaps/my-paint')).data).toEqual({ a: 'b' });
});

test.concurrent('dependencies and the ordering are set by flag, kept without one, and cleared', async () => {
  const scene = await Scene.start(world);
  const apply = (...flags: string[]) =>
    client(scene, 'apply', ['-f', '-', '-n', scene.name, ...flags], { stdin: map('a', 'a: b') });
  await apply('--depends-on=db', '--depends-on=prod/queue', '--ordering=ignore');
  await apply();
  const dependsOn = [{ composition: 'db' }, { workspace: 'prod', composition: 'queue' }];
  expect(await specOf(scene)).toMatchObject({ dependsOn, ordering: 'ignore' });
  expect(await apply('--depends-on=a/b/c')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('.dependsOn[0]'),
  });
  await apply('--no-depends-on');
  expect((await specOf(scene)).dependsOn).toBeUndefined();
});

test.concurrent("a viewer reads the workspace's version and APIs", async () => {
  expect(await (await viewerIn(world)).ok('GET', `${world.workspace}/capabilities`)).toEqual({
    kubeVersion: (await world.cluster.get('/version')).gitVersion,
    apiVersions: expect.arrayContaining([
      'v1',
      'v1/Secret',
      'autoscaling/v1',
      'autoscaling/v2/HorizontalPodAutoscaler',
    ]),
  });
});
