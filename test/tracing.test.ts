// What an OTLP collector receives.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { BinaryReader } from '@bufbuild/protobuf/wire';
import { eventually, onCleanUp, startReplica, startWorld, type World } from './support';

/** The bytes of the fields at a path of field numbers in a protobuf message. */
function fieldsAt(message: Uint8Array, [wanted, ...rest]: number[]): Buffer[] {
  if (wanted === undefined) return [Buffer.from(message)];
  const found = [];
  for (const reader = new BinaryReader(message); reader.pos < reader.len;) {
    const [number, type] = reader.tag();
    if (number === wanted) found.push(...fieldsAt(reader.bytes(), rest));
    else reader.skip(type);
  }
  return found;
}

const received: { path?: string; body: Buffer }[] = [];
/** Spans and metrics are both the third level of a request: resource, scope, item. */
const itemsAt = (path: string) =>
  received.filter((one) => one.path === path).flatMap(({ body }) => fieldsAt(body, [1, 2, 2]));
const spans = () =>
  itemsAt('/v1/traces').map((span) => {
    const [trace, id, parent] = [1, 2, 4].map((number) => fieldsAt(span, [number])[0]?.toString('hex'));
    return { trace, id, parent, name: String(fieldsAt(span, [5])) };
  });

const TRACE = 'ab'.repeat(16);
const CALLER = 'cd'.repeat(8);
const PASSWORD = 'quiet-otter';
let world: World;
let namespace: string;

beforeAll(async () => {
  const collector = createServer(async (request, response) => {
    received.push({ path: request.url, body: await buffer(request) });
    response.end();
  }).listen(0, '127.0.0.1');
  await once(collector, 'listening');
  onCleanUp(() => collector.close().closeAllConnections());
  const settings = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${collector.address().port}`,
    OTEL_BSP_SCHEDULE_DELAY: '100',
    OTEL_METRIC_EXPORT_INTERVAL: '500',
  };
  world = await startWorld({ settings });
  namespace = await world.cluster.namespace();

  // The call reaches a replica that composes nothing, so the trace has to cross processes.
  const { api } = await startReplica(world.settings, ['--role', 'api']);
  const route = `${world.workspace}/compositions/shop`;
  await api.condition(world.workspace, 'Reachable', 'True');
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { password: PASSWORD } };
  await api.ok('PUT', route, { namespace, manifests: [secret] }, { traceparent: `00-${TRACE}-${CALLER}-01` });
  await api.condition(route, 'Applied', 'True');
});

test("one trace runs from the caller's span through the call and the queue to the apply", async () => {
  await eventually(() => {
    const inTrace = spans().filter(({ trace }) => trace === TRACE);
    const chain = [];
    for (
      let span = inTrace.find(({ name }) => name === 'apply');
      span;
      span = inTrace.find(({ id }) => id === span.parent)
    ) {
      chain.unshift(span);
    }
    expect(chain.map(({ name }) => name).join(' > ')).toBe('putComposition > reconcile > apply');
    expect(chain[0].parent).toBe(CALLER);
    expect(inTrace).toContainEqual(expect.objectContaining({ name: 'queue', parent: chain[0].id }));
  });
});

test('a log line names the trace that it was written in', async () => {
  await world.cluster.kubectl(`-n ${namespace} label secret db edited=yes`);
  await eventually(() => {
    const warning = world.replica.log().find((line) => /revert/i.test(line.msg));
    expect(spans()).toContainEqual(expect.objectContaining({ trace: warning.trace_id, id: warning.span_id }));
  });
});

test("the metrics arrive too, and nothing holds a Secret's value", async () => {
  await eventually(() => {
    const names = itemsAt('/v1/metrics').map((metric) => String(fieldsAt(metric, [1])));
    expect(names).toEqual(expect.arrayContaining(['plumbline_children', 'plumbline_reconcile_seconds']));
  });
  const all = Buffer.concat(received.map(({ body }) => body));
  expect([all.includes(PASSWORD), all.includes(btoa(PASSWORD))]).toEqual([false, false]);
});
