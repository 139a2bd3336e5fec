// A workspace's server may send anything. Each one here behaves until one kind of request, and then does not.
import type { ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { configMap } from '../composing/objects';
import { Scene } from '../composing/scene';
import { eventually, startWorld, type World } from '../support';
import { serveHttps } from './https-server';

type Step = 'identity' | 'discovery' | 'list' | 'watch' | 'apply';
type Answer = (response: ServerResponse, step: Step) => unknown;

let world: World;
let neighbour: Scene;
beforeAll(async () => {
  world = await startWorld();
  neighbour = await Scene.start(world, [configMap('paint')]);
});

const metadata = { name: 'paint', namespace: 'default', uid: 'one', resourceVersion: '7' };
const send = (body: unknown) => (response: ServerResponse) =>
  response.end(typeof body === 'string' ? body : JSON.stringify(body));
const endless = (text: string) => (response: ServerResponse) =>
  new Readable({
    read() {
      this.push(text);
    },
  }).pipe(response);
const nested = `${'['.repeat(50_000)}${']'.repeat(50_000)}`;
const deepObject = `{"metadata":${JSON.stringify(metadata)},"data":${nested}}`;

/** Registers the server as a workspace, and gives that a composition. */
async function workspaceWith(answers: Partial<Record<Step, Answer>>) {
  let stored: object | undefined;
  const sound: Record<Step, Answer> = {
    identity: send({ metadata }),
    discovery: send({ resources: [{ name: 'configmaps', kind: 'ConfigMap', namespaced: true }] }),
    list: (response) => send({ metadata, items: stored ? [stored] : [] })(response),
    watch: (response) => response.flushHeaders(),
    apply: (response) => send(stored)(response),
  };
  const server = await serveHttps(world.cluster, async (request, response) => {
    const url = request.url!;
    if (request.method === 'PATCH') {
      const object = await json(request);
      if (!answers.apply) stored = { ...object, metadata: { ...object.metadata, ...metadata } };
    } else if (url.endsWith('/paint')) {
      const absent = { details: { name: 'paint', kind: 'configmaps' } };
      return send(stored ?? absent)(response.writeHead(stored ? 200 : 404));
    }
    const read = url.includes('watch=') ? 'watch' : url.includes('?') ? 'list' : 'discovery';
    const step = request.method === 'PATCH' ? 'apply' : url.endsWith('/kube-system') ? 'identity' : read;
    (answers[step] ?? sound[step])(response, step);
  });
  const kubeconfig = world.account.kubeconfig({ server, token: 'unused' });
  const workspace = await world.api.register('mallory', `port-${new URL(server).port}`, kubeconfig);
  const composition = `${workspace}/compositions/paint`;
  await world.api.ok('PUT', composition, { manifests: [configMap('paint')] });
  return { workspace, composition };
}

const says = (route: string, type: string, words: string) =>
  eventually(async () => {
    const { status } = await world.api.ok('GET', route);
    const found = status.conditions.find((condition) => condition.type === type);
    expect(found).toMatchObject({ status: expect.not.stringMatching('True'), message: expect.stringContaining(words) });
  });

test.concurrent('the stand-in passes for a workspace while it behaves', async () => {
  const { composition } = await workspaceWith({});
  await world.api.condition(composition, 'Applied', 'True');
  await world.api.condition(composition, 'ComponentDrift', 'False/NoDrift');
});

test.concurrent('a redirect is not followed', async () => {
  const visits: unknown[] = [];
  const location = await serveHttps(world.cluster, ({ url }, response) =>
    send({ metadata })(response, visits.push(url)),
  );
  const { workspace } = await workspaceWith({ identity: (response) => response.writeHead(307, { location }).end() });
  await says(workspace, 'Reachable', 'redirect');
  expect(visits).toEqual([]);
});

test.concurrent.each([
  ['is a web page', send('<html>Sign in</html>'), 'not JSON'],
  ['is of another shape', send({ metadata: { name: 7 } }), 'not what a Kubernetes API server sends'],
  ['has no end', endless(' '.repeat(65_536)), 'over the limit of 16777216 bytes'],
  ['stops half way', (response) => response.write('{'), 'no answer within 5 s'],
])('an identity that %s makes the workspace unreachable', async (_title, identity, words) => {
  await says((await workspaceWith({ identity })).workspace, 'Reachable', words);
});

test.concurrent.each([
  ['discovery is of another shape', { discovery: send({ resources: 7 }) }, 'Applied', 'not what a Kubernetes'],
  ["an apply's reply has no UID", { apply: send({ metadata: { name: 'paint' } }) }, 'Applied', 'not what a Kubernetes'],
  [
    "an apply's reply has broken managedFields",
    { apply: send({ metadata: { ...metadata, managedFields: [{ fieldsV1: { 'k:{': {} } }] } }) },
    'Applied',
    'not what a Kubernetes',
  ],
  [
    'a list has no last page',
    { list: send({ metadata: { ...metadata, continue: 'more' }, items: [] }) },
    'ComponentDrift',
    'page',
  ],
  ['an event is not JSON', { watch: endless('<html>\n') }, 'ComponentDrift', 'malformed'],
  ['an event has no end', { watch: endless('x'.repeat(65_536)) }, 'ComponentDrift', 'over the limit of 16777216 bytes'],
])('the composition says so when %s', async (_title, answers, type, words) => {
  await says((await workspaceWith(answers)).composition, type, words);
});

test.concurrent("an apply's reply that nests too deep for any stack is taken, down to the limit", async () => {
  const { composition } = await workspaceWith({ apply: send(deepObject) });
  expect(await world.api.condition(composition, 'Applied', 'True')).toMatchObject({ reason: 'Applied' });
});

test('while they all go on, and one floods its watch, a neighbour is guarded as before', async () => {
  let flooding = false;
  const flood = endless(`${JSON.stringify({ type: 'BOOKMARK', object: { metadata } })}\n`.repeat(500));
  await workspaceWith({ watch: (response) => (flooding = Boolean(flood(response))) });
  await eventually(() => expect(flooding).toBe(true));
  await neighbour.edit('configmaps/paint', { data: { colour: 'red' } });
  await neighbour.record('reverted');
  expect(await neighbour.history('type=coverage.lost')).toEqual([]);
  expect(world.replica.log().filter(({ level }) => ['error', 'fatal'].includes(level) || level >= 50)).toEqual([]);
});
