// The metrics, the dashboard and the alert rules, on a real Prometheus.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { dashboardJson } from '../deploy/grafana/dashboard';
import { endOfJob, helm, jobNamed } from './composing/workloads';
import { query as queryDatabase } from './faults/database';
import { startReceiver } from './notifications/receiver';
import { eventually, freePort, onCleanUp, Process, program, ROOT, scratchDir, startWorld, type World } from './support';

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
const dashboard = JSON.parse(read('deploy/grafana/dashboards/plumbline.json'));
const { rules } = load(read('deploy/prometheus/alerts.yml')).groups[0];
const page = read('docs/reference/metrics.md');

/** Starts one on the shipped configuration, with only its pace and target changed. */
async function startPrometheus(metricsUrl: string) {
  const [dir, address] = [scratchDir(), `127.0.0.1:${await freePort()}`];
  const config = read('deploy/prometheus/prometheus.yml').replaceAll('15s', '500ms');
  writeFileSync(join(dir, 'prometheus.yml'), config.replace('plumbline:9464', new URL(metricsUrl).host));
  writeFileSync(join(dir, 'alerts.yml'), read('deploy/prometheus/alerts.yml'));
  const flags = [
    `--config.file=${dir}/prometheus.yml`,
    `--storage.tsdb.path=${dir}/data`,
    `--web.listen-address=${address}`,
  ];
  const prometheus = new Process(await program('prometheus'), flags, { log: join(dir, 'log') });
  onCleanUp(() => prometheus.kill());
  return async (route: string, query = {}) => {
    const reply = await (await fetch(`http://${address}/api/v1/${route}?${new URLSearchParams(query)}`)).json();
    expect(reply).toMatchObject({ status: 'success' });
    return reply.data;
  };
}

let world: World;
let ask: Awaited<ReturnType<typeof startPrometheus>>;
let edit: () => Promise<unknown>;
const query = async (text: string) => (await ask('query', { query: text })).result;
const report = (items: unknown[]) => world.api.ok('POST', `${world.workspace}/audit-events`, { items });

beforeAll(async () => {
  world = await startWorld();
  const { api, cluster, account, workspace, replica } = world;
  // As if the first entry had waited for long.
  await queryDatabase(world.settings, `UPDATE history SET time = time - interval '1 hour' WHERE seq = 1`);
  ask = await startPrometheus(replica.metricsUrl);
  const namespace = await cluster.namespace();
  const mapOf = (name: string) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { a: 'b' } });
  await api.compose(`${workspace}/compositions/shop`, { namespace, manifests: [mapOf('prices')] });
  await api.compose(`${workspace}/compositions/blog`, { namespace, manifests: [mapOf('posts')], mode: 'report' });

  for (const name of ['failing', 'slow']) {
    await api.ok('PUT', `${workspace}/compositions/${name}`, {
      namespace,
      manifests: [jobNamed(name, helm('pre-install'))],
    });
  }
  const failing = `/apis/batch/v1/namespaces/${namespace}/jobs/failing/status`;
  await eventually(() => cluster.ok('PATCH', failing, { status: endOfJob('Failed') }, 'application/merge-patch+json'));

  await report([
    { kind: 'Event', apiVersion: 'audit.k8s.io/v1', auditID: 'a', stage: 'ResponseComplete', verb: 'get' },
  ]);
  await queryDatabase(world.settings, `UPDATE audit_feeds SET last_event_at = now() - interval '1 hour'`);

  const [gone, picky] = [await startReceiver(410), await startReceiver(400)];
  await api.ok('PUT', `${world.tenant}/subscriptions/gone`, { url: gone.url, filter: {}, after: 0 });
  await api.ok('PUT', `${world.tenant}/subscriptions/picky`, { url: picky.url });

  const claims = Buffer.from(JSON.stringify({ exp: Math.round(Date.now() / 1000) + 3600 })).toString('base64url');
  await api.register('acme', 'locked', account.kubeconfig({ token: `e30.${claims}.c2ln` }));

  const change = (name: string) =>
    cluster.ok(
      'PATCH',
      `/api/v1/namespaces/${namespace}/configmaps/${name}`,
      { data: { a: 'c' } },
      'application/merge-patch+json',
    );
  edit = () => change('prices');
  await change('posts');
  await edit();
  await eventually(async () => expect(await query('plumbline_drift_revert_seconds_count')).toHaveLength(1));
});

test('the committed dashboard is current: `npm run dashboard` writes it', () => {
  expect(dashboard).toEqual(JSON.parse(dashboardJson()));
});

test('every query of the dashboard has data', async () => {
  // A rate needs a rise between two scrapes.
  await eventually(async () => expect(await query('plumbline_audit_events_total')).not.toEqual([]));
  await Promise.all([edit(), report(['malformed'])]);
  const variables = { tenant: 'acme', workspace: '.*', __interval: '1m', __rate_interval: '1m' };
  const filled = (text: string) => text.replace(/\$(\w+)/g, (_, name) => variables[name]);
  const expressions = dashboard.panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => filled(expr)));
  expect(expressions.length).toBeGreaterThan(10);
  for (const expression of expressions) {
    await eventually(async () => {
      const values = (await query(expression)).map(({ value }) => Number(value[1]));
      expect({ expression, values }).toEqual({ expression, values: expect.arrayContaining([expect.any(Number)]) });
      expect(values).not.toContain(NaN);
    });
  }
  await eventually(async () => {
    const byOutcome = dashboard.panels.find(({ title }) => title === 'Drift by outcome').targets[0].expr;
    expect(await query(filled(byOutcome))).toContainEqual({
      metric: { outcome: 'reverted' },
      value: [expect.anything(), '2'],
    });
  });

  const choices = dashboard.templating.list
    .filter(({ type }) => type === 'query')
    .map(({ query }) => {
      const [, selector, label] = /^label_values\((.*), (\w+)\)$/.exec(filled(query));
      return ask(`label/${label}/values`, { 'match[]': selector });
    });
  expect(await Promise.all(choices)).toEqual([['acme'], ['locked', 'prod']]);
});

test('alerts fire, and name what they are about', async () => {
  await eventually(async () => {
    const { alerts } = await ask('alerts');
    expect(alerts.map(({ state, annotations }) => `${state}: ${annotations.summary}`).sort()).toEqual([
      'firing: A hook of acme/prod/failing has failed',
      'firing: An edit in acme/prod/shop was reverted',
      'firing: Audit events of acme could not be read',
      'firing: The credential of acme/locked has less than a week left',
      'firing: The subscription acme/picky has skipped entries',
      'pending: Drift has stood for an hour in acme/prod',
      'pending: The subscription acme/gone is over 5 minutes behind',
      'pending: acme/locked is unreachable',
      'pending: acme/prod has edits, and sends no audit events',
      'pending: acme/prod/slow has waited for hooks for 30 minutes',
    ]);
  });
  const { groups } = await ask('rules');
  expect(groups[0].rules.map(({ health }) => health)).toEqual(rules.map(() => 'ok'));
});

test('the docs list the real metrics, with their types and labels, and the real alerts', async () => {
  const text = await (await fetch(world.replica.metricsUrl)).text();
  const served = [...text.matchAll(/^# TYPE (plumbline_\w+) (\w+)\n\w+(?:\{(.*)\})?/gm)].map(
    ([, name, type, labels]) => [name, type, labels?.match(/\w+(?==")/g).join(', ') ?? 'none'],
  );
  const listed = [...page.matchAll(/^\| `(plumbline_\w+)` +\| (\w+) +\| (.*?) +\|/gm)].map((row) => row.slice(1));
  expect(listed.sort()).toEqual(served.sort());
  expect(page.match(/(?<=^\| `)Plumbline\w+/gm)).toEqual(rules.map(({ alert }) => alert));
  for (const { expr } of rules) {
    for (const [name] of expr.matchAll(/plumbline_\w+/g)) expect(text).toMatch(new RegExp(`^${name}[{ ]`, 'm'));
  }
  expect(text).toContain('plumbline_drift_revert_seconds_bucket{tenant="acme",le="0.001"}');
  expect(text).not.toMatch(/prices|posts/);
});

test("a deleted workspace's series go with it", async () => {
  await world.api.ok('DELETE', `${world.workspace}?forget=true`);
  // A scrape that times out makes every series vanish for a moment.
  await eventually(async () => {
    expect(await query('{workspace="prod", __name__=~"plumbline_.*"}')).toEqual([]);
    expect(await query('plumbline_workspace_reachable')).toHaveLength(1);
  });
});
