// Two replicas, each with its own relays to Postgres and Redis, and the faults that can befall them.
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { Api, eventually, freshDatabase, freshSettings, ownPostgres, ownRedis, sharedCluster } from '../support';
import { startKubeRelay, startRelay, startReplica } from '../support';
import type { Fault, Relay, RelayedRequest, Replica } from '../support';
import type { Reply } from '../support/api';
import type { Dice } from './dice';

const WORKSPACES = ['one', 'two', 'three'];
export const PATIENCE_MS = 120_000;

/** A client that tries the replicas in turn until one answers. */
class PersistentApi extends Api {
  private turn = 0;

  constructor(private readonly replicas: Replica[]) {
    super(replicas[0]!.api.url);
  }

  override send(...call: Parameters<Api['send']>): Promise<Reply> {
    return eventually(async () => {
      const reply = await this.replicas[this.turn++ % this.replicas.length]!.api.send(...call);
      if (reply.status === 503) throw new Error(reply.text);
      return reply;
    }, PATIENCE_MS);
  }
}

/** It mends what it broke before it returns. `ms` is how long that may stay broken. */
export type Mishap = (dice: Dice, ms: number) => Promise<unknown>;

function outage(relays: Relay[], how: 'cut' | 'hang'): Mishap {
  return async (dice, ms) => {
    const struck = dice.pick([relays, [dice.pick(relays)]]);
    for (const relay of struck) relay[how]();
    await sleep(ms);
    for (const relay of struck) relay.mend();
  };
}

export async function startInstallation() {
  const [postgres, redis, cluster] = await Promise.all([ownPostgres(), ownRedis(), sharedCluster()]);
  const databaseUrl = await freshDatabase(postgres.url);
  const settings = await freshSettings({ PLUMBLINE_DATABASE_URL: databaseUrl, PLUMBLINE_REDIS_URL: redis.url });
  const kube = await startKubeRelay(cluster);
  const relaysTo = (url: string, count: number) => Promise.all(Array.from({ length: count }, () => startRelay(url)));
  const [toPostgres, toRedis] = [await relaysTo(databaseUrl, 2), await relaysTo(redis.url, 2)];
  const toWorkspaces = await relaysTo(kube.url, WORKSPACES.length);
  const replicas = await Promise.all(
    toPostgres.map(({ url }, i) =>
      startReplica({ ...settings, PLUMBLINE_DATABASE_URL: url, PLUMBLINE_REDIS_URL: toRedis[i]!.url }),
    ),
  );
  const everStarted = [...replicas];
  const api = new PersistentApi(replicas);
  const account = await cluster.account();
  const workspaces: string[] = [];
  for (const [i, name] of WORKSPACES.entries()) {
    workspaces.push(await api.register('acme', name, account.kubeconfig({ server: toWorkspaces[i]!.url })));
  }

  const restart = async (dice: Dice, how: 'stop' | 'kill') => {
    const i = dice.below(replicas.length);
    await replicas[i]![how]();
    // One that finds Postgres down exits, and its supervisor starts it again.
    replicas[i] = await eventually(() => startReplica(replicas[i]!.settings), PATIENCE_MS);
    everStarted.push(replicas[i]);
  };
  const spoil =
    (fault: Fault): Mishap =>
    async (dice, ms) => {
      const isWrite = ({ verb }: RelayedRequest) => verb !== 'get' && verb !== 'watch';
      const trap = kube.trap(dice.pick([isWrite, isWrite, () => true]), fault, 1 + dice.below(20));
      await sleep(Math.min(ms, 2000));
      await trap.release();
    };
  const ofReplicas: Record<string, Mishap> = {
    'a replica is stopped': (dice) => restart(dice, 'stop'),
    'a replica is killed': (dice) => restart(dice, 'kill'),
    async 'a replica is killed amid writes'(dice) {
      const trap = kube.trap(({ verb }) => verb !== 'get' && verb !== 'watch', 'hold reply', 20);
      await sleep(700);
      await Promise.all([restart(dice, 'kill'), sleep(100).then(trap.release)]);
    },
    async 'a replica is frozen'(dice, ms) {
      const replica = dice.pick(replicas);
      replica.signal('SIGSTOP');
      await sleep(ms);
      replica.signal('SIGCONT');
    },
  };
  const ofServers: Record<string, Mishap> = {
    'Postgres is cut off': outage(toPostgres, 'cut'),
    'Postgres is silent': outage(toPostgres, 'hang'),
    'Postgres restarts': () => postgres.restart(),
    'Redis is cut off': outage(toRedis, 'cut'),
    'Redis is silent': outage(toRedis, 'hang'),
    async 'Redis is emptied'() {
      const client = new Redis(redis.url);
      await client.flushall().finally(() => client.disconnect());
    },
    'workspaces are cut off': outage(toWorkspaces, 'cut'),
    'workspaces are silent': outage(toWorkspaces, 'hang'),
    'replies are lost': spoil('drop reply'),
    'requests are throttled': spoil({ status: 429, retryAfter: 1 }),
    'requests fail': spoil({ status: 503 }),
    'watches expire': async () => kube.expireWatches(),
  };
  return { api, cluster, settings, workspaces, mishaps: [ofReplicas, ofServers], everStarted };
}
