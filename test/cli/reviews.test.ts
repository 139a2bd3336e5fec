// The client in a pipeline and in an incident: what its plans, waits and gates say.
import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { loadAll } from 'js-yaml';
import { openDatabase } from '../api/fixtures';
import { configMap, deployment, service, version, widget, widgets } from '../composing/objects';
import { Scene } from '../composing/scene';
import { endOfJob, helm, jobNamed } from '../composing/workloads';
import { eventually, plumbline, program, ROOT, run, scratchDir, startWorld, viewerIn, type World } from '../support';

let world: World;
let kustomize: string;
beforeAll(async () => {
  [world, kustomize] = await Promise.all([startWorld(), program('kustomize')]);
}, 300_000);

const stream = (objects: object[]) => objects.map((one) => JSON.stringify(one)).join('\n---\n');
const cli = (args: string, objects: object[] = [], env?: object) =>
  plumbline(args, { env: { ...world.clientEnv, ...env }, stdin: stream(objects) });
const send = (verb: string, { name }: Scene, objects: object[], flags = '') =>
  cli(`${verb} ${name} -n ${name} -f - ${flags}`.trim(), objects);

function saved(name: string, content: string | Buffer, folder = scratchDir()): string {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

test.concurrent("a plan shows a file's changed line, and diff-revisions does so later", async () => {
  const file = (middle) =>
    configMap('app', { conf: [...Array(200).keys()].map((at) => (at === 100 ? middle : `line ${at}`)).join('\n') });
  const secret = (pin) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { pin } });
  const scene = await Scene.start(world, [file('old'), secret('marigold')]);
  const hunk = [
    '@@ -98,7 +98,7 @@',
    ' line 97',
    ' line 98',
    ' line 99',
    '-old',
    '+new',
    ' line 101',
    ' line 102',
    ' line 103',
  ];
  const diff = `    .data.conf\n${hunk.map((line) => `      ${line}\n`).join('')}`;
  expect((await send('plan', scene, [file('new'), secret('marigold')])).stdout).toBe(
    `~ ConfigMap/${scene.name}/app  update\n${diff}1 to update, 1 unchanged\n`,
  );

  expect(await send('plan', scene, [file('old'), secret('marigold')], '--mode report')).toMatchObject({
    code: 1,
    stdout: '~ the spec  update\n    .mode  from "revert" to "report"\nthe spec changes, 2 unchanged\n',
  });

  await scene.compose([file('new'), secret('primrose')], { mode: 'report' });
  const { code, stdout } = await cli(`diff-revisions ${scene.name} 1 2`);
  expect(code).toBe(1);
  for (const part of [diff, '.mode  from "revert" to "report"', '~ Secret/db  update\n    .data.pin  from'])
    expect(stdout).toContain(part);
  expect(stdout).not.toContain(btoa('primrose'));
  expect(await cli(`rollback ${scene.name} --to 1 --dry-run -o markdown`)).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/\*\*2 to update\*\*[^]*```diff\n[^]*-new\n\+old/),
  });
  expect((await world.api.ok('GET', scene.route)).generation).toBe(2);
});

test.concurrent('diff-revisions shows a value that is set once across its rotation, in both directions', async () => {
  const setOnce = [{ target: { kind: 'ConfigMap' }, paths: ['.data.key'] }];
  const render = (key) => [configMap('app', { key }), configMap(`of-${key}`, {})];
  const scene = await Scene.start(world, render('one'), { setOnce });
  await scene.compose(render('two'), { setOnce, rotate: ['ConfigMap/app'] });
  await scene.compose(render('three'), { setOnce });

  const differs = async (pair) =>
    (await cli(`diff-revisions ${scene.name} ${pair}`)).stdout.includes('.data.key  from');
  expect(await Promise.all(['1 2', '1 3', '2 1', '3 1', '2 3', '3 2'].map(differs))).toEqual([
    true,
    true,
    true,
    true,
    false,
    false,
  ]);
});

test.concurrent('--create-namespace makes a child, whose contents are creates that are not validated', async () => {
  const { name: shared } = await Scene.start(world);
  const name = `${shared}-new`;
  const flags = `${name} -n ${name} -f - --create-namespace`;
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { pin: 'marigold' } };
  const { code, stdout } = await cli(`plan ${flags} --full`, [configMap('app'), secret]);
  expect([code, stdout.split('\n').at(-2)]).toEqual([1, '3 to create, 2 not validated']);
  expect(stdout).toMatch(/app {2}create, not validated\n +\+apiVersion: v1\n +\+data:\n +\+ {2}colour: green/);
  expect(stdout).not.toContain(btoa('marigold'));
  expect((await cli(`apply ${flags} --wait`, [configMap('app')])).code).toBe(0);

  const route = (composition) => `${world.workspace}/compositions/${composition}`;
  const kindsOf = async (composition) => {
    const { spec } = await world.api.compose(
      `${route(composition)}?namespace=${name}&createNamespace=true`,
      configMap(composition),
    );
    return spec.manifests.map(({ kind }) => kind);
  };
  expect([await kindsOf(name), await kindsOf(shared)]).toEqual([['Namespace', 'ConfigMap'], ['ConfigMap']]);
});

test.concurrent(
  "the server's warnings reach the plan and the child, and a viewer gets only Kubernetes' own",
  async () => {
    const scene = await Scene.start(world);
    await scene.edit(`/api/v1/namespaces/${scene.name}`, {
      metadata: { labels: { 'pod-security.kubernetes.io/warn': 'restricted' } },
    });
    const old = version('v1', {}, { deprecated: true, deprecationWarning: 'ask "the other" team' });
    await scene.compose([widgets(scene.group, [old])]);
    const manifests = [widgets(scene.group, [old]), deployment(), widget(`${scene.group}/v1`, {})];
    const warningsOf = (items) =>
      Object.fromEntries(items.flatMap((one) => (one.warnings ? [[(one.child ?? one).kind, one.warnings]] : [])));
    const expected = {
      Deployment: [expect.stringMatching(/^would violate PodSecurity "restricted/)],
      Widget: ['ask "the other" team'],
    };
    await eventually(async () => expect(warningsOf(await scene.plan(manifests))).toEqual(expected));
    const viewed = await (
      await viewerIn(world, scene.name)
    ).ok('POST', `${scene.route}/plan`, { namespace: scene.name, manifests });
    expect(warningsOf(viewed.items)).toEqual({
      ...expected,
      Widget: ["there are warnings that only an editor's plan shows"],
    });
    await scene.compose(manifests);
    expect([warningsOf(await scene.children()), warningsOf(await scene.plan(manifests))]).toEqual([expected, expected]);
  },
);

test.concurrent('an equal spec has a stalled composition try again, and --wait reports that try', async () => {
  const { name: other } = await Scene.start(world);
  const scene = await Scene.start(world);
  const namespace = `${other}-late`;
  // More than one batch takes.
  const objects = [...Array(140).keys()].map((at) => configMap(`m${at}`, {}, { namespace }));
  await scene.submit(objects);
  await eventually(async () =>
    expect((await scene.children()).filter(({ state }) => state === 'failed')).toHaveLength(140),
  );
  const { stdout } = await cli(`status ${scene.name}`);
  expect(stdout.match(/^(Ready|Stalled) .*see Applied$/gm)).toHaveLength(2);

  // Of children that never existed, nothing is lost, also while they are being tried again.
  const intent = JSON.stringify({ type: 'create', hash: '' });
  await openDatabase(world.settings).query('UPDATE children SET intent = $intent WHERE namespace = $namespace', {
    intent,
    namespace,
  });
  const plan = await world.api.ok('POST', `${scene.route}/plan`, {
    namespace: scene.name,
    manifests: objects.slice(0, 1),
  });
  expect(plan.needsConfirmPrune).toBe(false);
  await world.cluster.ok('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
  expect(await send('apply', scene, objects, '--wait')).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('at generation 1.'),
  });
});

test.concurrent(
  "a revision is not stalled by a child's old refusal, and a new source runs a failed hook again",
  async () => {
    const scene = await Scene.start(world);
    const hook = jobNamed('migrate', helm('pre-install'));
    const spec = { namespace: `${scene.name}-late` };
    await scene.submit([configMap('app')], spec);
    await scene.condition('Stalled', 'True/NamespaceNotFound');
    const manifests = [configMap('app'), { ...hook, metadata: { ...hook.metadata, namespace: scene.name } }];
    const put = (source: string) =>
      world.api.ok('PUT', `${scene.route}?createNamespace=true`, { ...spec, manifests, source });
    const runs = (count: number) =>
      eventually(async () => expect(await scene.history('type=hook.started')).toHaveLength(count));
    await put('a');
    await runs(1);
    await scene.condition('Applied', 'False/Waiting');
    await scene.edit('jobs/migrate/status', { status: endOfJob('Failed') });
    await scene.condition('Stalled', 'True/HookFailed');
    await put('b');
    await runs(2);
    const stalls = await scene.history('condition=Stalled=True');
    expect(stalls.map(({ generation, condition }) => `${generation} ${condition.reason}`)).toEqual([
      '2 HookFailed',
      '1 NamespaceNotFound',
    ]);
  },
);

test.concurrent('--wait goes on through an edit that is accepted meanwhile', async () => {
  const scene = await Scene.start(world, [configMap('app')]);
  await scene.edit('configmaps/app', { data: { colour: 'red' } });
  const { id } = await scene.record('reverted');
  const applying = send('apply', scene, [configMap('app'), jobNamed('migrate', helm('pre-upgrade'))], '--wait');
  await eventually(async () => expect(await scene.history('type=hook.started')).toHaveLength(1));
  await world.api.ok('POST', `${world.tenant}/drift/${id}/accept`, { reason: 'x' });
  // A run is on record before its Job exists.
  await eventually(() => scene.edit('jobs/migrate/status', { status: endOfJob('Complete') }));
  expect(await applying).toMatchObject({ code: 0, stderr: expect.stringContaining('at generation 2.') });
});

test.concurrent('--wait never says ready while a pause or a hold keeps a child from its manifest', async () => {
  const scene = await Scene.start(world, [configMap('app')]);
  const apply = (colour) => send('apply', scene, [configMap('app', { colour })], '--wait');
  await scene.post('pause', { reason: 'repairs' });
  await scene.edit('configmaps/app', { data: { colour: 'red' } });
  await scene.record('open');
  expect((await world.api.ok('POST', `${scene.route}/plan`, configMap('app'))).paused).toMatch(/repairs$/);
  expect(await apply('green')).toMatchObject({
    code: 4,
    stderr: expect.stringMatching(/an edit stands on ConfigMap\/.*\/app: paused .*repairs/),
  });

  await scene.edit('configmaps/app', { metadata: { annotations: { 'plumbline.dev/hold-until': '1h' } } });
  await scene.post('resume');
  await eventually(async () =>
    expect(await world.api.list(`${scene.route}/children?attention=true`)).toMatchObject([
      { heldUntil: expect.any(String) },
    ]),
  );
  expect(await scene.plan([configMap('app', { colour: 'blue' })])).toMatchObject([
    { changes: [{ found: 'red', expected: 'blue' }], message: expect.stringMatching(/^it is held until/) },
  ]);
  for (const colour of ['green', 'blue'])
    expect(await apply(colour)).toMatchObject({ code: 4, stderr: expect.stringMatching(/app: it is held until/) });
});

test.concurrent('--wait names the hold of a child that is renamed', async () => {
  const scene = await Scene.start(world, [configMap('old')]);
  await scene.edit('configmaps/old', { metadata: { annotations: { 'plumbline.dev/hold-until': '1h' } } });
  await eventually(async () => expect((await scene.children())[0].heldUntil).toBeDefined());
  await scene.settle();
  const { code, stderr } = await send('apply', scene, [configMap('new')], '--wait --timeout 20s');
  expect([code, stderr]).toEqual([4, expect.stringMatching(/is not ready: .*ConfigMap\/old: it is held until/)]);
});

test.concurrent('--spec gives the rules and overrides, keeps a hotfix, and allow adds a rule', async () => {
  const scene = await Scene.start(world);
  const objects = [configMap('app', { a: '1', b: '1', c: '1' })];
  const overrides = '\ufeffoverrides:\r\n- target: {name: app}\r\n  patch: {data: {a: "2"}}\r\n';
  const apply = (text) =>
    send('apply', scene, objects, `--wait --spec ${saved('spec.yaml', Buffer.from(text, 'utf16le'))}`);
  const data = async () => (await scene.get('configmaps/app')).data;
  expect((await apply(overrides)).code).toBe(0);
  await scene.edit('configmaps/app', { data: { b: 'hotfix' } });
  await world.api.ok('POST', `${world.tenant}/drift/${(await scene.record('reverted')).id}/accept`, { reason: 'x' });
  await eventually(async () => expect(await data()).toEqual({ a: '2', b: 'hotfix', c: '1' }));
  await apply('\ufeff{}');
  expect(await data()).toEqual({ a: '1', b: 'hotfix', c: '1' });

  await scene.edit('configmaps/app', { data: { c: 'tuned' } }, 'tuner');
  const { stdout } = await cli(`allow ${(await scene.record('reverted', 'reverted')).id}`);
  const rule = {
    target: { kind: 'ConfigMap', namespace: scene.name, name: 'app' },
    managers: ['tuner'],
    paths: ['.data.c'],
  };
  expect(loadAll(stdout)).toEqual([{ drift: { allow: [rule] } }]);
  await scene.condition('Applied', 'True');
  await scene.edit('configmaps/app', { data: { c: 'tuned' } }, 'tuner');
  await scene.settle();
  expect((await data()).c).toBe('tuned');
  expect((await cli(`rollback ${scene.name} --to 1`)).stderr).toMatch(
    /^warning: The accepted edit of .* at \.data\.b \(x\) is dropped/m,
  );
});

test.concurrent('kustomize makes of the manifests and the patches what the edits had made', async () => {
  const scene = await Scene.start(world);
  const env = ['A', 'B', 'C'].map((name) => ({ name, value: name }));
  const container = { args: ['a'], env, ports: [{ containerPort: 80 }], livenessProbe: { httpGet: { port: 80 } } };
  const pod = { tolerations: [{ key: 'a', operator: 'Exists' }], volumes: [{ name: 'v', emptyDir: {} }] };
  const list = { type: 'array', 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] };
  const items = {
    type: 'object',
    required: ['name'],
    properties: { name: { type: 'string' }, size: { type: 'integer' } },
  };
  const parts = [
    { name: 'a', size: 1 },
    { name: 'b', size: 1 },
  ];
  const manifests = [
    widgets(scene.group, [version('v1', { parts: { ...list, items } })]),
    deployment({}, container, pod),
    service(),
    widget(`${scene.group}/v1`, { parts }),
  ];
  await scene.compose(manifests, { mode: 'report' });
  const POD = '/spec/template/spec';
  const edits = {
    'deployments/api': [
      ['add', '/metadata/labels/hot', 'yes'],
      ['replace', `${POD}/containers/0/args`, ['b', 'c']],
      ['remove', `${POD}/containers/0/env/0`],
      ['add', `${POD}/containers/0/env/-`, { name: 'D', value: '$(C)' }],
      ['add', `${POD}/containers/0/ports/0/name`, 'web'],
      ['replace', `${POD}/containers/0/livenessProbe`, { tcpSocket: { port: 80 } }],
      ['replace', `${POD}/tolerations/0/key`, 'b'],
      ['replace', `${POD}/volumes/0`, { name: 'v', configMap: { name: 'x' } }],
    ],
    'services/api': [['add', '/spec/ports/-', { name: 'more', port: 81 }]],
    'widgets/one': [['replace', '/spec/parts/1/size', 2]],
  };
  for (const [object, steps] of Object.entries(edits))
    await scene.edit(
      object,
      steps.map(([op, path, value]) => ({ op, path, value })),
      undefined,
      'json',
    );
  await scene.record('open', 'open', 'open');
  for (const { id } of await scene.records())
    await world.api.ok('POST', `${world.tenant}/drift/${id}/accept`, { reason: 'two\nlines' });
  await scene.condition('Applied', 'True');

  const { code, stdout } = await cli(`accepted ${scene.name} --patch --exit-code`);
  const folder = dirname(saved('hotfix.yaml', stdout));
  saved('base.yaml', stream(manifests), folder);
  saved('kustomization.yaml', 'resources: [base.yaml]\npatches: [{path: hotfix.yaml}]', folder);
  const built = await run(kustomize, ['build', folder]);
  expect([code, built.stderr]).toEqual([1, '']);
  const home = await world.api.ok('POST', `${scene.route}/plan`, built.stdout);
  expect(new Set([...home.items.map(({ action }) => action), ...home.accepted.map(({ fate }) => fate)])).toEqual(
    new Set(['unchanged', 'lapses']),
  );
});

test.concurrent('a gate on a name that does not exist fails, and a list only warns', async () => {
  const { name } = await Scene.start(world, [configMap('app')]);
  const results = await Promise.all([
    cli(`drift --exit-code --composition ${name}`),
    cli(`drift --exit-code -A --composition ${name.slice(0, -1)}`),
    cli('drift --exit-code -w prd'),
    cli('history --composition shpo'),
  ]);
  expect(results.map(({ code, stderr }) => `${code} ${stderr.split('\n')[0]}`)).toEqual([
    '0 No drift matches.',
    `2 error: There is no composition "${name.slice(0, -1)}".`,
    '2 error: There is no workspace "prd".',
    '0 warning: There is no composition "shpo" in prod.',
  ]);
});

test.concurrent('bash completes verbs, flags and their choices', async () => {
  const script = saved('completion.bash', (await cli('completion bash')).stdout);
  const complete = async (line: string) => {
    const steps = `source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _plumbline; echo "\${COMPREPLY[*]}"`;
    return (await run('bash', ['-c', steps, script, 'plumbline', ...line.split(' ')])).stdout.trim();
  };
  const lines = [
    'acc',
    '-w prod fleet r',
    'fleet rollback base --sk',
    'apply shop --mode re',
    'get ch',
    'apply shop -f ',
  ];
  expect(await Promise.all(lines.map(complete))).toEqual([
    'accept accepted',
    'revisions rollback',
    '--skip-soak',
    'revert report',
    'children',
    '',
  ]);
});

test.concurrent('the example workflow passes actionlint, and names only flags that exist', async () => {
  const file = join(ROOT, 'examples/github-workflow.yaml');
  expect(await run(await program('actionlint'), [file])).toEqual({ code: 0, stdout: '', stderr: '' });
  const calls = [
    ...readFileSync(file, 'utf8')
      .replaceAll('\\\n', '')
      .matchAll(/plumbline (plan|apply|drift|accepted) (.*)/g),
  ];
  expect(calls.map(([, verb]) => verb)).toEqual(['plan', 'apply', 'drift', 'accepted']);
  for (const [, verb, rest] of calls) {
    const { stdout } = await cli(`${verb} --help`);
    for (const flag of rest.match(/(?<= )--?[a-z-]+/g)) expect(stdout).toContain(flag);
  }
});
