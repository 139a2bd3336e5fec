import { once } from 'node:events';
import { createServer } from 'node:net';
import { metrics, trace } from '@opentelemetry/api';
import { sendsOtlp } from './otlp-settings';
import { Telemetry } from './telemetry';

const original = process.env;
beforeEach(() => {
  process.env = Object.fromEntries(Object.entries(original).filter(([name]) => !name.startsWith('OTEL_')));
});
afterEach(() => {
  process.env = original;
});

const ENDPOINT = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:4318' };

test.each([
  [{}, false, false],
  [ENDPOINT, true, true],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'http://127.0.0.1:4318/v1/traces' }, true, false],
  [{ OTEL_METRICS_EXPORTER: 'prometheus,otlp' }, false, true],
  [{ ...ENDPOINT, OTEL_TRACES_EXPORTER: 'none' }, false, true],
  [{ ...ENDPOINT, OTEL_SDK_DISABLED: 'true' }, false, false],
])('with %j, traces are sent: %s, and metrics: %s', (settings, ...expected) => {
  Object.assign(process.env, settings);
  expect([sendsOtlp('TRACES'), sendsOtlp('METRICS')]).toEqual(expected);
});

test('a protocol that is not sent is refused', () => {
  Object.assign(process.env, ENDPOINT, { OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' });
  expect(() => sendsOtlp('TRACES')).toThrow('only http/protobuf');
});

test('series have no cap and go with their workspace, and spans are no-ops', async () => {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');

  const counts = {
    compositions: 1,
    children: 2,
    openDrift: 0,
    reachable: true,
    hookRuns: {},
    runningHooks: [],
    lastAuditEventAt: null,
    troubles: [],
    since: new Date(),
  };
  const drift = [{ kind: 'Service', outcome: 'reverted', count: 3 }];
  let workspaces = Array.from({ length: 2500 }, (_, i) => ({ tenant: 'acme', workspace: `w${i}`, drift, ...counts }));
  const telemetry = new Telemetry({ PLUMBLINE_HOST: '127.0.0.1', PLUMBLINE_METRICS_PORT: port }, console);
  await telemetry.onApplicationBootstrap();
  telemetry.report(() => ({ workspaces, subscriptions: [] }));
  const scrape = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  try {
    const histogram = metrics.getMeter('test').createHistogram('wait_seconds');
    for (const { workspace } of workspaces) histogram.record(1, { tenant: workspace });
    const text = await scrape();
    expect(text.match(/^plumbline_children\{/gm)).toHaveLength(2500);
    expect(text).toContain(
      'plumbline_drift_total{tenant="acme",workspace="w2499",kind="Service",outcome="reverted"} 3',
    );
    expect(text.match(/^wait_seconds_count\{tenant/gm)).toHaveLength(2500);

    workspaces = workspaces.slice(0, 1);
    expect(new Set((await scrape()).match(/workspace="\w+"/g))).toEqual(new Set(['workspace="w0"']));
    expect(trace.getTracer('test').startSpan('call').isRecording()).toBe(false);
  } finally {
    await telemetry.stop();
  }
});
