import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { freePort, Process } from '@plumbline/sandbox';
import { Api } from './api';
import { onCleanUp, scratchDir } from './clean-up';
import { CLI, environment } from './commands';
import { freshDatabase, sharedServers } from './servers';
import { nodeTuning, QUICK_START_VARIABLE } from './tuning';

/** The service's environment. Undefined unsets. */
export type Settings = Record<string, string | undefined>;

/** The settings of a new installation, with a database and keys of its own. Replicas share them. */
export async function freshSettings(changes: Settings = {}): Promise<Settings> {
  return {
    PLUMBLINE_DATABASE_URL: changes.PLUMBLINE_DATABASE_URL ?? (await freshDatabase()),
    PLUMBLINE_REDIS_URL: changes.PLUMBLINE_REDIS_URL ?? (await sharedServers()).redisUrl,
    PLUMBLINE_ENCRYPTION_KEYS: `test:${randomBytes(32).toString('base64')}`,
    PLUMBLINE_ADMIN_TOKEN: randomBytes(24).toString('hex'),
    PLUMBLINE_ALLOWED_TARGETS: '127.0.0.0/8',
    PLUMBLINE_ALLOWED_WEBHOOKS: '127.0.0.1',
    PLUMBLINE_HOST: '127.0.0.1',
    ...changes,
  };
}

/** One `plumbline serve`. It has a process's `stop`, `kill`, `signal`, `exited` and `output`. */
export class Replica extends Process {
  /** With the admin token. */
  readonly api: Api;
  readonly grpc: string;
  readonly metricsUrl: string;

  constructor(
    readonly settings: Settings,
    flags: string[],
    nodeFlags: string[] = [],
    // V8 takes no code that was compiled under other flags.
    program = (!nodeFlags.length && process.env[QUICK_START_VARIABLE]) || CLI,
  ) {
    super(process.execPath, [...nodeTuning(), ...nodeFlags, program, 'serve', ...flags], {
      env: environment(settings),
      log: join(scratchDir(), 'serve.log'),
    });
    this.api = new Api(`http://127.0.0.1:${settings.PLUMBLINE_PORT}`, settings.PLUMBLINE_ADMIN_TOKEN);
    this.grpc = `127.0.0.1:${settings.PLUMBLINE_GRPC_PORT}`;
    this.metricsUrl = `http://127.0.0.1:${settings.PLUMBLINE_METRICS_PORT}/metrics`;
    onCleanUp(() => this.kill());
  }

  /** The JSON lines of its log. */
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests read them as they come
  log(): any[] {
    const lines = this.output().split('\n').slice(0, -1);
    return lines.filter((line) => line.startsWith('{')).map((line) => JSON.parse(line));
  }
}

/**
 * Starts a replica and waits until it is ready. Ports that `settings` leaves out are free ones, so
 * `startReplica(stopped.settings)` comes back at the same address.
 */
export async function startReplica(
  settings: Settings,
  flags: string[] = [],
  nodeFlags?: string[],
  program?: string,
): Promise<Replica> {
  const ports = {
    PLUMBLINE_PORT: `${await freePort()}`,
    PLUMBLINE_GRPC_PORT: `${await freePort()}`,
    PLUMBLINE_METRICS_PORT: `${await freePort()}`,
  };
  const replica = new Replica({ ...ports, ...settings }, flags, nodeFlags, program);
  await replica.ready(async () => (await replica.api.send('GET', '/readyz')).status === 200, 'serve');
  return replica;
}
