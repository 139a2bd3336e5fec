// An installation with a Postgres and a Redis of its own, which can be backed up and started again on that backup.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { startPostgres, type Postgres } from '@plumbline/sandbox';
import { freshDatabase, ownRedis, program, run, scratchDir, startReplica, startWorld, type World } from '../support';
import { untilCleanUp } from '../support/servers';
import { postgresTuning } from '../support/tuning';
import { lapseLeases } from './database';

/** Gives the URL of a database that holds it. */
export type Backup = () => Promise<string>;

async function succeeds(command: string, args: string[]): Promise<void> {
  const { code, stderr } = await run(command, args);
  assert.equal(code, 0, stderr);
}

export class Installation {
  private constructor(
    readonly world: World,
    private readonly postgres: Postgres,
    private readonly dir: string,
    readonly redis: Awaited<ReturnType<typeof ownRedis>>,
  ) {}

  static async start(): Promise<Installation> {
    const dir = scratchDir();
    const [postgres, redis] = await Promise.all([untilCleanUp(startPostgres(dir, postgresTuning())), ownRedis()]);
    const settings = { PLUMBLINE_DATABASE_URL: postgres.url, PLUMBLINE_REDIS_URL: redis.url };
    return new Installation(await startWorld({ settings }), postgres, dir, redis);
  }

  async dump(source = this.postgres.url): Promise<Backup> {
    const file = join(scratchDir(), 'plumbline.dump');
    await succeeds(await program('pg_dump'), ['--format=custom', `--file=${file}`, source]);
    return async () => {
      const url = await freshDatabase(this.postgres.url);
      await succeeds(await program('pg_restore'), ['--no-owner', '--exit-on-error', `--dbname=${url}`, file]);
      return url;
    };
  }

  /** Copies Postgres' files. A copy of a standby starts as one. */
  async snapshot({ isStandby = false } = {}): Promise<Backup> {
    const copy = join(scratchDir(), 'postgres');
    await this.postgres.stop();
    await succeeds('cp', ['-a', this.dir, copy]);
    if (isStandby) await succeeds('cp', ['-a', join(copy, 'data/PG_VERSION'), join(copy, 'data/standby.signal')]);
    await this.postgres.start();
    return async () => (await untilCleanUp(startPostgres(copy, postgresTuning()))).url;
  }

  async tellRedis(command: 'FLUSHALL' | 'SAVE'): Promise<void> {
    const client = new Redis(this.redis.url);
    await client.call(command).finally(() => client.disconnect());
  }

  async stop(): Promise<void> {
    await this.world.replica.stop();
  }

  /** At the same address as before. */
  async boot(databaseUrl = this.world.replica.settings.PLUMBLINE_DATABASE_URL): Promise<void> {
    const settings = { ...this.world.replica.settings, PLUMBLINE_DATABASE_URL: databaseUrl };
    await lapseLeases(settings);
    this.world.replica = await startReplica(settings);
  }
}
