// Order and repeats while replicas come, die and freeze.
import { rekey } from '@plumbline/store';
import { randomBytes } from 'node:crypto';
import { openDatabase } from '../api/fixtures';
import { lapseLeases, query } from '../faults/database';
import { eventually, freshSettings, startReplica } from '../support';
import { newTenant, numbered } from './tenant';

async function start() {
  const settings = await freshSettings();
  // Only the first has composers at first, so it is known to hold the subscription.
  const [holder, front] = await Promise.all([startReplica(settings), startReplica(settings, ['--role', 'api'])]);
  return { settings, holder, front, tenant: await newTenant(front.api, openDatabase(settings)) };
}

test.concurrent.each(['SIGKILL', 'SIGSTOP'] as const)(
  'after %s only the request that was out is repeated',
  async (signal) => {
    const { settings, holder, tenant } = await start();
    const receiver = await tenant.subscribe(() => {
      if (receiver.calls.length === 10) holder.signal(signal);
      return 200;
    });
    await tenant.append(...numbered(30));
    await receiver.called(10);
    await lapseLeases(settings);
    await startReplica(settings);
    const expected = numbered(30).toSpliced(9, 0, 'm9');
    await receiver.gets(...expected);
    expect(receiver.calls[10].headers['webhook-id']).toBe(receiver.calls[9].headers['webhook-id']);
    if (signal === 'SIGKILL') return;

    holder.signal('SIGCONT');
    await eventually(() => expect(holder.output()).toContain('this replica joins anew'));
    await tenant.append('last');
    await receiver.gets(...expected, 'last');
  },
);

test.concurrent('a stop repeats nothing, and a wait, a new key and a narrower setting outlast it', async () => {
  const { settings, holder, front, tenant } = await start();
  const receiver = await tenant.subscribe((_, response) => {
    if (receiver.calls.length === 10) holder.signal('SIGTERM');
    response.setHeader('retry-after', '3600');
    return receiver.calls.length === 20 ? 503 : 200;
  });
  await tenant.append(...numbered(30));
  await holder.exited;
  const second = await startReplica(settings);
  await tenant.status({ state: 'failing' });
  await receiver.gets(...numbered(19));
  await Promise.all([second.stop(), front.stop()]);

  const key = `next:${randomBytes(32).toString('base64')}`;
  await rekey(openDatabase({ ...settings, PLUMBLINE_ENCRYPTION_KEYS: `${key},${settings.PLUMBLINE_ENCRYPTION_KEYS}` }));
  const rekeyed = { ...settings, PLUMBLINE_ENCRYPTION_KEYS: key };
  const [third, api] = await Promise.all([
    startReplica({ ...rekeyed, PLUMBLINE_ALLOWED_WEBHOOKS: undefined }),
    startReplica(rekeyed, ['--role', 'api']).then((replica) => replica.api),
  ]);
  await eventually(async () =>
    expect(await (await fetch(third.metricsUrl)).text()).toMatch(/subscription="hook"} [1-9]/),
  );
  await tenant.status({ lastError: 'the receiver answers 503' }, api);
  await api.ok('PUT', tenant.S, { url: receiver.url });
  await tenant.status({ lastError: expect.stringContaining('PLUMBLINE_ALLOWED_WEBHOOKS') }, api);
  expect(receiver.calls).toHaveLength(20);

  await third.stop();
  await startReplica(rekeyed);
  await receiver.gets(...numbered(30));
});

test.concurrent('while Postgres refuses to store the cursor, nothing is repeated', async () => {
  const { settings, tenant } = await start();
  const receiver = await tenant.subscribe();
  await query(
    settings,
    `CREATE SEQUENCE refusals; CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
       IF nextval('refusals') <= 3 THEN RAISE disk_full; END IF; RETURN new;
     END $$;
     CREATE TRIGGER refuse BEFORE UPDATE ON subscriptions FOR EACH ROW WHEN (new.delivered_seq = 3) EXECUTE FUNCTION refuse()`,
  );
  await tenant.append('a', 'b');
  await tenant.status({ deliveredSeq: 4 });
  expect(await query(settings, 'SELECT last_value FROM refusals')).toEqual([{ last_value: '4' }]);
  await receiver.gets('a', 'b');
});
