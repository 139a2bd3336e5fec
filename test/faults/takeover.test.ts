// How soon a replica's leases pass to another, and that it has stopped writing by then.
import { setTimeout as sleep } from 'node:timers/promises';
import { SHORT_LEASE_MS } from '@plumbline/store';
import { eventually, freshDatabase, freshSettings, sharedCluster } from '../support';
import { startKubeRelay, startRelay, startReplica } from '../support';
import { query } from './database';
import { Sample } from './sample';

/** One workspace, whose composer reaches Postgres and the cluster through relays. */
async function install() {
  const settings = await freshSettings({ PLUMBLINE_DATABASE_URL: await freshDatabase() });
  const cluster = await sharedCluster();
  const [{ api }, account, kube, postgres] = await Promise.all([
    startReplica(settings, ['--role', 'api']),
    cluster.account(),
    startKubeRelay(cluster),
    startRelay(settings.PLUMBLINE_DATABASE_URL!),
  ]);
  const own = { ...settings, PLUMBLINE_DATABASE_URL: postgres.url, PLUMBLINE_WORKSPACE_CONCURRENCY: '1' };
  const holder = await startReplica(own, ['--role', 'composer']);
  const workspace = await api.register('acme', 'prod', account.kubeconfig({ server: kube.url }));
  const sample = await Sample.create({ api, cluster, workspace }, { a: '1', b: '1' });
  const [{ id }] = await query(settings, 'SELECT id FROM replicas');
  return {
    ...{ settings, kube, postgres, holder, sample },
    startOther: () => startReplica(settings, ['--role', 'composer']),
    async leaseSeconds() {
      const text = 'SELECT extract(epoch FROM expires_at - renewed_at)::float8 AS length FROM replicas WHERE id = $1';
      return Math.round((await query(settings, text, [id]))[0].length);
    },
    /** Until another replica has gone on for `seconds` since the holder's last renewal. */
    untilOutlived: (seconds: number) =>
      eventually(async () => {
        const text = `SELECT FROM replicas h, replicas o WHERE h.id = $1 AND o.renewed_at > h.renewed_at + $2::interval`;
        expect(await query(settings, text, [id, `${seconds} s`])).not.toEqual([]);
      }),
  };
}

test.concurrent('a frozen replica keeps its whole lease, and loses the rest of it once it is killed', async () => {
  const { holder, sample, startOther, leaseSeconds, untilOutlived } = await install();
  holder.signal('SIGSTOP');
  await startOther();
  await untilOutlived(4);
  expect(await leaseSeconds()).toBe(15);

  await holder.kill();
  await sample.edit('a');
  await sample.revertsOnce('a');
  expect(await leaseSeconds()).toBeLessThan(15);
});

test.concurrent('a replica whose session has ended opens another, and stays a member', async () => {
  const { settings, holder, sample, startOther } = await install();
  await startOther();
  const members = () => query(settings, 'SELECT id FROM replicas WHERE expires_at > now() ORDER BY id');
  await eventually(async () => expect(await members()).toHaveLength(2));
  const before = await members();
  const [{ ended }] = await query(
    settings,
    `SELECT now() AS ended, count(pg_terminate_backend(pid)) FROM pg_stat_activity
     WHERE datname = current_database() AND pid <> pg_backend_pid()`,
  );
  await eventually(async () => {
    const text = `SELECT id FROM replicas WHERE renewed_at > $1::timestamptz + interval '4 s' ORDER BY id`;
    expect(await query(settings, text, [ended])).toEqual(before);
  });
  expect(holder.output()).not.toContain('joins anew');
  await sample.compose({ a: '2', b: '2' });
});

test.concurrent(
  'a replica that is cut off from Postgres sends no write once its lease can have passed on',
  async () => {
    const { kube, postgres, sample } = await install();
    const isApply = (name: string) => sample.request('apply', name);
    const trap = kube.trap((request) => isApply('a')(request) || isApply('b')(request), 'hold reply');
    await sample.submit({ a: '2', b: '2' });
    await eventually(() => expect(trap.caught).toHaveLength(1));
    const before = kube.requests.length;

    // The second write is on record, and waits for the first.
    postgres.hang();
    await sleep(SHORT_LEASE_MS); // The length of the outage is what is tested.
    await trap.release();
    await sleep(1000);
    expect(kube.requests.slice(before).filter(({ verb }) => verb === 'apply')).toEqual([]);

    postgres.mend();
    await sample.settles({ a: '2', b: '2' });
  },
);
