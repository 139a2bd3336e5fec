// gRPC as a stranger's client sees it: grpcurl knows the service only by reflection.
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Client, credentials, Metadata, status } from '@grpc/grpc-js';
import { MASK, type Condition } from '@plumbline/model';
import { loadAll } from 'js-yaml';
import { operationOf, services } from '../apps/server/src/grpc/descriptors';
import { eventually, freePort, onCleanUp, Process, program, Replica, ROOT, run, scratchDir } from './support';
import { startWorld, type World } from './support';

const methods = services.flatMap((service) => service.methods);
const TENANT = { tenant: 'acme' };
const WORKSPACE = { ...TENANT, workspace: 'prod' };
const SHOP = { ...WORKSPACE, composition: 'shop' };
const mapOf = (name: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata: {a: b}\n`;

let world: World;
let grpcurl: string;
let namespace: string;

function argumentsOf(name: string, request: object, token = world.api.token, address = world.replica.grpc) {
  const { parent } = methods.find((method) => method.name === name);
  const header = token ? ['-H', `authorization: Bearer ${token}`] : [];
  return ['-plaintext', ...header, '-d', JSON.stringify(request), address, `${parent.typeName}/${name}`];
}

async function call(...args: Parameters<typeof argumentsOf>) {
  const { stdout, stderr } = await run(grpcurl, argumentsOf(...args));
  const replies = JSON.parse(`[${stdout.replace(/^\}\n\{/gm, '},{')}]`);
  return { code: /Code: (\w+)/.exec(stderr)?.[1] ?? (stderr || 'OK'), stderr, replies };
}

async function ok(name: string, request: object) {
  const { stderr, replies } = await call(name, request);
  expect(stderr).toBe('');
  return replies[0];
}

/** Protobuf's JSON leaves out what is empty, and writes a 64-bit integer as text. */
function comparable(reply) {
  return JSON.parse(JSON.stringify(reply), (name, value) => {
    if (name === 'manifests' && typeof value === 'string') return loadAll(value);
    if (['seq', 'entries', 'brokenAt'].includes(name)) return Number(value);
    const isEmpty = value === '' || value === null || (typeof value === 'object' && Object.keys(value).length === 0);
    return isEmpty ? undefined : value;
  });
}

async function tokenOf(tenant: string, role: string) {
  await world.api.ok('PUT', `/v1/tenants/${tenant}`, {});
  return world.api.ok('POST', `/v1/tenants/${tenant}/tokens`, { name: `${role}-${Date.now()}`, role });
}

async function follow(args: string[]) {
  const follower = new Process(grpcurl, ['-v', ...args], {
    log: join(scratchDir(), 'log'),
  });
  onCleanUp(() => follower.kill());
  await eventually(() => expect(follower.output()).toContain('Response headers received'));
  return follower;
}

const idsIn = (follower: Process) => follower.output().match(/(?<=^ {2}"id": ")\w+/gm) ?? [];

/** For what grpcurl will not send. */
function rawCall(name: string, bytes: Buffer): Promise<{ code: number; details: string; metadata: Metadata }> {
  const client = new Client(world.replica.grpc, credentials.createInsecure(), { 'grpc.enable_http_proxy': 0 });
  const metadata = Metadata.fromHttp2Headers({ authorization: `Bearer ${world.api.token}` });
  const asIs = (message: Buffer) => message;
  return new Promise((resolve) =>
    client.makeUnaryRequest(`/plumbline.v1.${name}`, asIs, asIs, bytes, metadata, resolve),
  ).finally(() => client.close());
}

beforeAll(async () => {
  [world, grpcurl] = await Promise.all([startWorld(), program('grpcurl')]);
  namespace = await world.cluster.namespace();
  const secret = 'apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {word: quiet-otter}\n';
  await ok('PutComposition', {
    ...SHOP,
    spec: {
      namespace,
      manifests: `${mapOf('prices')}---\n${secret}`,
      overrides: [{ target: { kind: 'ConfigMap' }, patch: { data: { a: null, c: 'd' } } }],
      keys: { '.spec.pools': ['name'] },
      drift: { allowHold: false },
    },
  });
  const route = `${world.workspace}/compositions/shop`;
  await world.api.condition(route, 'Applied', 'True');
  await world.cluster.kubectl(`-n ${namespace} patch configmap prices -p {"data":{"c":"e"}}`);
  await world.api.condition(route, 'ComponentDrift', 'True/ChildEditReverted');
});

test('every read gives what REST gives', async () => {
  const [{ id }] = await world.api.list(`${world.tenant}/drift`);
  const shop = '/workspaces/prod/compositions/shop';
  const reads = [
    ['ListWorkspaces', TENANT, '/workspaces'],
    ['GetWorkspace', WORKSPACE, '/workspaces/prod'],
    ['GetCapabilities', WORKSPACE, '/workspaces/prod/capabilities'],
    ['ListCompositions', WORKSPACE, '/workspaces/prod/compositions'],
    ['GetComposition', SHOP, shop],
    ['ListConditions', SHOP, `${shop}/conditions`],
    ['ListChildren', { ...SHOP, pageSize: 1 }, `${shop}/children?pageSize=1`],
    ['ListChildren', { ...SHOP, q: 'secret/', order: 'worst' }, `${shop}/children?q=secret/&order=worst`],
    ['GetCompositionOverview', SHOP, `${shop}/overview`],
    ['ListAllCompositions', { ...TENANT, order: 'health' }, '/compositions?order=health'],
    ['ListWorkspaces', { ...TENANT, q: 'pro', attention: true }, '/workspaces?q=pro&attention=true'],
    ['ListRevisions', SHOP, `${shop}/revisions`],
    ['GetRevision', { ...SHOP, generation: 1 }, `${shop}/revisions/1`],
    ['ListDrift', { ...TENANT, kind: ['Pod', 'ConfigMap'] }, '/drift?kind=Pod&kind=ConfigMap'],
    ['GetDrift', { ...TENANT, id }, `/drift/${id}`],
    ['ListHistory', { ...TENANT, pageSize: 4 }, '/history?pageSize=4'],
    [
      'GetHistoryObject',
      { ...WORKSPACE, kind: 'secret', name: 'db' },
      '/history/object?workspace=prod&kind=secret&name=db',
    ],
    ['VerifyHistory', { ...TENANT, seq: 1, hash: 'other' }, '/history/verify?seq=1&hash=other'],
  ] as const;
  for (const [name, request, route] of reads) {
    await eventually(async () => {
      expect(comparable(await ok(name, request))).toEqual(comparable(await world.api.ok('GET', world.tenant + route)));
    });
  }
  const { replies } = await call('ExportHistory', TENANT);
  expect(comparable(replies)).toEqual(comparable(await world.api.list(`${world.tenant}/history`)));

  const { spec } = await ok('GetComposition', SHOP);
  expect(spec).toMatchObject({ drift: { allowHold: false }, overrides: [{ patch: { data: { a: null, c: 'd' } } }] });
  expect(spec.manifests).toContain(`"word":"${MASK}"`);
});

test("a drift record has its composition's uid", async () => {
  const { uid } = await ok('GetComposition', SHOP);
  expect((await ok('ListDrift', TENANT)).items).toMatchObject([{ composition: 'shop', compositionUid: uid }]);
});

test('a composition shows its own pause beside that of its workspace, as in REST', async () => {
  const route = await world.api.register('acme', 'resting', world.account.kubeconfig());
  const workspace = { ...TENANT, workspace: 'resting' };
  const nap = { ...workspace, composition: 'nap' };
  await world.api.compose(`${route}/compositions/nap`, { namespace, manifests: loadAll(mapOf('nap')) });
  const pauses = async (): Promise<unknown[]> => {
    const shown = await ok('GetCompositionOverview', nap);
    const { pause, workspacePause } = await world.api.ok('GET', `${route}/compositions/nap/overview`);
    expect([pause, workspacePause]).toEqual([shown.pause, shown.workspacePause]);
    return [shown.pause, shown.workspacePause, (await world.api.ok('GET', route)).pause];
  };
  const pausedOf = ({ status }): Condition => status.conditions.find(({ type }) => type === 'Paused');
  expect(await pauses()).toEqual([undefined, undefined, undefined]);

  const paused = await ok('PauseWorkspace', { ...workspace, for: '1h', reason: 'upgrade' });
  const { message, lastTransitionTime: since } = pausedOf(paused);
  const wide = { reason: 'upgrade', since, until: /until (\S+):/.exec(message)![1] };
  expect(paused.pause).toEqual(wide);
  const own = {
    reason: 'audit',
    since: pausedOf(await ok('PauseComposition', { ...nap, reason: 'audit' })).lastTransitionTime,
  };
  expect(await pauses()).toEqual([own, { ...wide, workspace: 'resting' }, wide]);
  await ok('ResumeWorkspace', workspace);
  expect(await pauses()).toEqual([own, undefined, undefined]);
});

test('the writes take effect', async () => {
  const blog = { ...TENANT, workspace: 'edge', composition: 'blog' };
  const edge = { ...TENANT, workspace: 'edge' };
  const isPaused = ({ status }) => status.conditions.find(({ type }) => type === 'Paused').status;
  await ok('PutWorkspace', { ...edge, kubeconfig: world.account.kubeconfig(), labels: { a: 'b', c: 'd' } });
  expect((await ok('PatchWorkspace', { ...edge, patch: { labels: { a: null } } })).labels).toEqual({ c: 'd' });
  expect(isPaused(await ok('PauseWorkspace', { ...edge, for: '1h', reason: 'work' }))).toBe('True');
  expect(isPaused(await ok('ResumeWorkspace', edge))).toBe('False');

  const objects = { ...blog, namespace, manifests: mapOf('posts') };
  expect((await ok('PlanComposition', objects)).items).toMatchObject([{ action: 'create', child: { name: 'posts' } }]);
  const first = await ok('PutComposition', objects);
  await world.api.condition(`${world.tenant}/workspaces/edge/compositions/blog`, 'Applied', 'True');
  expect(
    await ok('PatchComposition', { ...blog, patch: { mode: 'report', drift: { additions: 'keep' } } }),
  ).toMatchObject({
    generation: 2,
    mode: 'report',
  });
  expect((await call('PutComposition', { ...objects, ifMatch: first.etag })).code).toBe('Aborted');
  expect((await ok('PutComposition', { ...blog, manifests: mapOf('posts') })).spec).toMatchObject({
    namespace,
    mode: 'report',
  });
  expect(await ok('RollbackComposition', { ...blog, generation: 1 })).toMatchObject({ generation: 3, mode: 'report' });
  const ordered = await ok('PutComposition', { ...objects, dependsOn: ['prod/shop'], ordering: 'ignore' });
  expect(ordered.spec).toMatchObject({ dependsOn: [{ workspace: 'prod', composition: 'shop' }], ordering: 'ignore' });
  const { spec } = await ok('PutComposition', { ...blog, dependsOn: [''], partial: true, spec: { source: 'a' } });
  expect([spec.dependsOn, spec.ordering, spec.manifests]).toEqual([undefined, 'ignore', ordered.spec.manifests]);
  expect(isPaused(await ok('PauseComposition', { ...blog, reason: 'work' }))).toBe('True');
  expect(isPaused(await ok('ResumeComposition', blog))).toBe('False');
  expect((await ok('ReconcileComposition', blog)).name).toBe('blog');
  expect((await ok('ConfirmPrune', blog)).children ?? []).toEqual([]);
  expect((await call('DeleteWorkspace', edge)).code).toBe('FailedPrecondition');
  expect((await ok('PlanDeletion', { ...blog, children: 'orphan' })).items).toMatchObject([
    { action: 'release', child: { name: 'posts' } },
  ]);
  expect((await ok('DeleteComposition', { ...blog, children: 'orphan' })).deletion).toBe('orphan');
  await eventually(() => ok('DeleteWorkspace', edge));

  const [{ id }] = await world.api.list(`${world.tenant}/drift?composition=shop`);
  const events = `${JSON.stringify({ stage: 'ResponseComplete', verb: 'get' })}\nnot an event`;
  expect(await ok('ReportAuditEvents', { ...WORKSPACE, events })).toEqual({ received: 2, marked: 0, malformed: 1 });
  const accepted = await ok('AcceptDrift', { ...TENANT, id, reason: 'agreed' });
  expect(accepted).toMatchObject({ generation: 2, override: { patch: { data: { c: 'e' } } } });
});

test("every method refuses no token, another tenant's token and too low a role", async () => {
  const [stranger, viewer, editor] = [
    await tokenOf('globex', 'owner'),
    await tokenOf('acme', 'viewer'),
    await tokenOf('acme', 'editor'),
  ];
  const oneTooLow = { editor: viewer, owner: editor, reporter: editor };
  for (const method of methods) {
    const names = method.input.fields.filter(({ name, fieldKind }) => name in SHOP && fieldKind === 'scalar');
    const request = Object.fromEntries(names.map(({ name }) => [name, SHOP[name]]));
    const low = oneTooLow[operationOf(method).role];
    const tokens = ['', stranger.token, ...(low ? [low.token] : [])];
    const codes = await Promise.all(tokens.map(async (token) => (await call(method.name, request, token)).code));
    const mayRead = /^(List|Get|Plan(?!Deletion)|Compare|Count|Export|Watch|Verify)/.test(method.name);
    expect([method.name, ...codes]).toEqual([
      method.name,
      'Unauthenticated',
      'NotFound',
      ...(mayRead ? [] : ['PermissionDenied']),
    ]);
  }
});

test('WatchHistory starts now or after an entry, and ends with its token', async () => {
  const { id, token } = await tokenOf('acme', 'viewer');
  const filter = { ...TENANT, type: ['pause.started'] };
  const [fromNow, fromFirst] = [
    await follow(argumentsOf('WatchHistory', filter, token)),
    await follow(argumentsOf('WatchHistory', { ...filter, lastEventId: '0' }, token)),
  ];
  await ok('PauseComposition', { ...SHOP, reason: 'watched' });
  const all = (await world.api.list(`${world.tenant}/history?type=pause.started`)).map((entry) => entry.id).reverse();
  await eventually(() => expect([idsIn(fromNow), idsIn(fromFirst)]).toEqual([all.slice(-1), all]));

  await world.api.ok('DELETE', `${world.tenant}/tokens/${id}`);
  await fromNow.exited;
  expect(fromNow.output()).toContain('Code: Unauthenticated');
});

test('bad input is refused with its cause', async () => {
  const bad = { ...WORKSPACE, composition: 'bad' };
  const refusals = [
    [
      'PutComposition',
      { ...bad, manifests: `${mapOf('a')}kind: Pod\n` },
      /InvalidArgument.*document 1, line 5: duplicate key/s,
    ],
    ['PutComposition', { ...bad, manifests: mapOf('a'), spec: {} }, /InvalidArgument.*either spec or manifests/s],
    ['PutComposition', bad, /InvalidArgument.*no body/s],
    ['PatchComposition', { ...SHOP, patch: { ['é'.repeat(9000)]: 1 } }, /InvalidArgument.*éé/s],
    ['ListHistory', { ...TENANT, since: 'yesterday' }, /InvalidArgument.*\.since: must be an RFC 3339 time/s],
  ] as const;
  for (const [name, request, message] of refusals) expect((await call(name, request)).stderr).toMatch(message);

  const tenant = Buffer.from('\n\x04acme');
  const unknown = await rawCall('WorkspaceService/ListWorkspaces', Buffer.concat([tenant, Buffer.from([0x78, 1])]));
  expect(unknown).toMatchObject({
    code: status.INVALID_ARGUMENT,
    details: expect.stringContaining('no field number 15'),
  });
  expect(unknown.metadata.get('plumbline-code')).toEqual(['Invalid']);
  expect((await rawCall('WorkspaceService/ListWorkspaces', tenant.subarray(0, 3))).code).toBe(status.INVALID_ARGUMENT);
});

test('a patch keeps __proto__ as data, and nests as deeply as in REST', async () => {
  const nested = (depth: number) => JSON.parse(`${'{"__proto__":'.repeat(depth)}1${'}'.repeat(depth)}`);
  const request = (patch: object) => ({
    ...WORKSPACE,
    composition: 'deep',
    spec: { namespace, manifests: mapOf('deep'), overrides: [{ target: {}, patch }] },
  });
  const { spec } = await ok('PutComposition', request(nested(90)));
  expect(JSON.stringify(spec.overrides[0].patch)).toBe(JSON.stringify(nested(90)));
  expect((await call('PutComposition', request(nested(110)))).stderr).toContain('limit of 100 levels');
});

test('manifests may be larger than a default gRPC message, and the rest of a request may not', async () => {
  const send = (request: object) =>
    run(
      grpcurl,
      argumentsOf('PutComposition', {}).map((one) => (one === '{}' ? '@' : one)),
      {
        stdin: JSON.stringify({ ...WORKSPACE, composition: 'large', ...request }),
      },
    );
  const manifests = `${mapOf('large')}# ${'x'.repeat(5 * 2 ** 20)}\n`;
  expect(await send({ spec: { namespace, manifests } })).toMatchObject({ code: 0, stderr: '' });
  expect((await send({ spec: { values: { a: 'x'.repeat(2 ** 20) } } })).stderr).toMatch(/ResourceExhausted.*1 MiB/s);
});

test('reflection and health need no token, and the docs list the real methods', async () => {
  const ask = async (...args: string[]) => (await run(grpcurl, ['-plaintext', world.replica.grpc, ...args])).stdout;
  expect((await ask('list')).trim().split('\n')).toEqual([
    'grpc.health.v1.Health',
    ...services.map(({ typeName }) => typeName).sort(),
  ]);
  expect(JSON.parse(await ask('grpc.health.v1.Health/Check'))).toEqual({ status: 'SERVING' });

  const rows = (await readFile(join(ROOT, 'docs/reference/grpc.md'), 'utf8')).match(/^\| `\w+Service` .*/gm);
  const real = services.map((service) => [service.name, ...service.methods.map(({ name }) => name)]);
  expect(rows.map((row) => row.match(/\w+/g)).sort()).toEqual(real.sort());
});

test('with a certificate it speaks only TLS, and a stop ends a stream as Unavailable', async () => {
  // The test cluster's certificate is good for any loopback port.
  const [cert, key] = ['crt', 'key'].map((end) =>
    join(dirname(world.cluster.address.kubeconfig), `certs/apiserver.${end}`),
  );
  const ports = {
    PLUMBLINE_PORT: '0',
    PLUMBLINE_METRICS_PORT: `${await freePort()}`,
    PLUMBLINE_GRPC_PORT: `${await freePort()}`,
  };
  const tls = { PLUMBLINE_TLS_CERT_FILE: cert, PLUMBLINE_TLS_KEY_FILE: key };
  const replica = new Replica({ ...world.settings, ...ports, ...tls }, ['--role', 'api']);
  const [plaintext, ...rest] = argumentsOf('GetWorkspace', WORKSPACE, undefined, replica.grpc);
  await eventually(async () =>
    expect((await run(grpcurl, ['-cacert', cert, ...rest])).stdout).toContain('"name": "prod"'),
  );
  expect((await run(grpcurl, [plaintext, '-connect-timeout', '1', ...rest])).stderr).toContain('Failed to dial');

  const follower = await follow([
    '-cacert',
    cert,
    ...argumentsOf('WatchHistory', TENANT, undefined, replica.grpc).slice(1),
  ]);
  await replica.stop();
  await follower.exited;
  expect(follower.output()).toMatch(/Code: Unavailable.*stopping/s);
});
