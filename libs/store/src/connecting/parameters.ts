// libpq's connection parameters, from a URL and the PG* variables, and those that URLs for node-postgres and Prisma carry.
// Each is honoured, changes nothing that matters, or is refused by name. docs/operations/postgres-and-redis.md lists them.
import { existsSync } from 'node:fs';
import { isIP } from 'node:net';
import { userInfo } from 'node:os';
import { z } from 'zod';
import { splitUrl } from './url';

const AUTH_METHODS = ['none', 'password', 'md5', 'scram-sha-256', 'gss', 'sspi', 'oauth'] as const;
export type AuthMethod = (typeof AUTH_METHODS)[number];

const TLS_VERSIONS = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'] as const;
const SOCKET_FOLDERS = ['/var/run/postgresql', '/tmp'];

/** The parameters that have a variable, which counts where the URL does not set them. */
const VARIABLES = {
  host: 'PGHOST',
  hostaddr: 'PGHOSTADDR',
  port: 'PGPORT',
  dbname: 'PGDATABASE',
  user: 'PGUSER',
  password: 'PGPASSWORD',
  passfile: 'PGPASSFILE',
  options: 'PGOPTIONS',
  application_name: 'PGAPPNAME',
  connect_timeout: 'PGCONNECT_TIMEOUT',
  target_session_attrs: 'PGTARGETSESSIONATTRS',
  load_balance_hosts: 'PGLOADBALANCEHOSTS',
  sslmode: 'PGSSLMODE',
  sslnegotiation: 'PGSSLNEGOTIATION',
  sslrootcert: 'PGSSLROOTCERT',
  sslcrl: 'PGSSLCRL',
  sslcrldir: 'PGSSLCRLDIR',
  sslcert: 'PGSSLCERT',
  sslkey: 'PGSSLKEY',
  sslcertmode: 'PGSSLCERTMODE',
  sslsni: 'PGSSLSNI',
  ssl_min_protocol_version: 'PGSSLMINPROTOCOLVERSION',
  ssl_max_protocol_version: 'PGSSLMAXPROTOCOLVERSION',
  channel_binding: 'PGCHANNELBINDING',
  require_auth: 'PGREQUIREAUTH',
  gssencmode: 'PGGSSENCMODE',
  min_protocol_version: 'PGMINPROTOCOLVERSION',
  requirepeer: 'PGREQUIREPEER',
  service: 'PGSERVICE',
};

const text = z.string().optional();
const whole = z
  .string()
  .regex(/^-?\d+$/, 'must be a whole number')
  .transform(Number)
  .optional();
const list = z.string().transform((value) => value.split(','));

function oneOf<const Value extends string>(...values: Value[]): z.ZodEnum<Record<Value, Value>> {
  return z.enum(values, `must be ${values.join(' or ')}`) as z.ZodEnum<Record<Value, Value>>;
}

const tlsVersion = z
  .string()
  .transform((value) => value.replace(/^tlsv/i, 'TLSv'))
  .pipe(oneOf(...TLS_VERSIONS));

/** Gives the methods that are allowed. The list names either those, or, each after a `!`, the others. */
const authMethods = list.transform((items, context): readonly AuthMethod[] => {
  const mark = items[0]?.startsWith('!') ? '!' : '';
  const named = AUTH_METHODS.filter((method) => items.includes(mark + method));
  if (named.length < items.length) context.addIssue(`must list some of ${AUTH_METHODS.join(', ')}, all with ! or none`);
  return mark ? AUTH_METHODS.filter((method) => !named.includes(method)) : named;
});

const schema = z.strictObject({
  host: list.default([]),
  hostaddr: list.refine((all) => all.every((one) => !one || isIP(one)), 'must be an IP address').default([]),
  port: list
    .refine((all) => all.every((one) => !one || (/^\d+$/.test(one) && +one > 0 && +one < 65_536)), 'must be a port')
    .default([]),
  dbname: text,
  user: text,
  password: text,
  passfile: text,
  options: text,
  application_name: text,
  fallback_application_name: z.string().default('plumbline'),
  connect_timeout: whole,
  keepalives: whole,
  keepalives_idle: whole,
  // Only a server that takes writes is ever used, which meets each of these.
  target_session_attrs: oneOf('any', 'read-write', 'primary').optional(),
  sslmode: oneOf('disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'),
  sslnegotiation: oneOf('postgres', 'direct').default('postgres'),
  sslrootcert: text,
  sslcrl: text,
  sslcrldir: text,
  sslcert: text,
  sslkey: text,
  sslpassword: text,
  sslcertmode: oneOf('disable', 'allow').default('allow'),
  sslsni: oneOf('0', '1').default('1'),
  ssl_min_protocol_version: tlsVersion.default('TLSv1.2'),
  ssl_max_protocol_version: tlsVersion.default('TLSv1.3'),
  channel_binding: oneOf('disable', 'prefer', 'require').default('prefer'),
  require_auth: authMethods.default(AUTH_METHODS),
  statement_timeout: whole,
  lock_timeout: whole,
  idle_in_transaction_session_timeout: whole,

  // The rest have no effect. None of the values that are taken asks for security.
  gssencmode: oneOf('disable', 'prefer').optional(),
  load_balance_hosts: oneOf('disable', 'random').optional(),
  min_protocol_version: oneOf('3.0').optional(),
  max_protocol_version: text,
  client_encoding: text,
  keepalives_interval: whole,
  keepalives_count: whole,
  tcp_user_timeout: whole,
  sslcompression: text,
  krbsrvname: text,
  gsslib: text,
  gssdelegation: text,
  // These are for node-postgres, Prisma and Supabase's pooler. A pooler is judged by what it does, in pooler.ts.
  uselibpqcompat: text,
  query_timeout: text,
  schema: oneOf('public').optional(),
  sslaccept: z.literal('accept_invalid_certs', 'is not supported: use sslmode=verify-full').optional(),
  connection_limit: text,
  pool_timeout: text,
  socket_timeout: text,
  max_connection_lifetime: text,
  max_idle_connection_lifetime: text,
  statement_cache_size: text,
  pgbouncer: text,
  supa: text,
});

type Parsed = z.infer<typeof schema>;

export interface Host {
  /** A name, an IP address, or the folder of a Unix socket. A certificate is checked against this. */
  name: string;
  /** What is dialled: `hostaddr` where that is given, and else the name. */
  address: string;
  port: number;
}

export interface ConnectionParameters extends Omit<Parsed, 'host' | 'hostaddr' | 'port'> {
  hosts: Host[];
  user: string;
  dbname: string;
  /** For the variables that name files: `HOME`, and those of the system's CAs. */
  env: NodeJS.ProcessEnv;
}

export const socketPath = (folder: string, port: number): string => `${folder}/.s.PGSQL.${port}`;

function hostsOf({ host, hostaddr, port: ports }: Parsed): Host[] {
  const count = hostaddr.length || host.length || 1;
  if (host.length > 0 && host.length !== count) throw new Error('host and hostaddr must be lists of one length');
  if (ports.length > 1 && ports.length !== count) throw new Error('port must be one port, or one for each host');
  return Array.from({ length: count }, (_, i) => {
    const port = Number(ports[ports.length > 1 ? i : 0] || 5432);
    // libpq's default folder is chosen when it is built, so the usual ones are tried.
    const name =
      host[i] || hostaddr[i] || (SOCKET_FOLDERS.find((folder) => existsSync(socketPath(folder, port))) ?? 'localhost');
    return { name, address: hostaddr[i] || name, port };
  });
}

function checkCombination(parsed: Parsed): void {
  const { sslmode, ssl_min_protocol_version: min, ssl_max_protocol_version: max } = parsed;
  if (parsed.sslrootcert === 'system' && sslmode !== 'verify-full') {
    throw new Error('sslrootcert=system needs sslmode=verify-full');
  }
  if (parsed.sslnegotiation === 'direct' && ['disable', 'allow', 'prefer'].includes(sslmode)) {
    throw new Error('sslnegotiation=direct needs sslmode=require, verify-ca or verify-full');
  }
  if (sslmode === 'verify-full' && parsed.hostaddr.some((_, i) => !parsed.host[i])) {
    throw new Error('sslmode=verify-full needs a host beside hostaddr, to check the certificate against');
  }
  if (TLS_VERSIONS.indexOf(min) > TLS_VERSIONS.indexOf(max)) {
    throw new Error('ssl_min_protocol_version is above ssl_max_protocol_version');
  }
}

function sslModeOf({ sslmode, sslrootcert }: Record<string, string | undefined>, env: NodeJS.ProcessEnv): string {
  // Heroku's manual gives node-postgres' name for this mode.
  if (sslmode === 'no-verify') return 'require';
  if (sslmode !== undefined) return sslmode;
  if (env.PGREQUIRESSL?.startsWith('1')) return 'require';
  return sslrootcert === 'system' ? 'verify-full' : 'prefer';
}

/** Throws an error that names the parameter at fault, and quotes no value. */
export function readParameters(url: string, env = process.env): ConnectionParameters {
  const inUrl = splitUrl(url);
  const variables = new Map(Object.entries(VARIABLES).filter(([name, variable]) => env[variable] && !(name in inUrl)));
  const given = { ...Object.fromEntries([...variables].map(([name, variable]) => [name, env[variable]])), ...inUrl };
  // An empty value is no value, except that an empty `sslmode` must not pass for `prefer`.
  const nonEmpty = Object.fromEntries(Object.entries(given).filter(([, value]) => value));
  const { data, error } = schema.safeParse({ ...nonEmpty, sslmode: sslModeOf(given, env) });
  if (error) {
    const sourceOf = (name: string): string => (variables.has(name) ? `${name} (from ${variables.get(name)})` : name);
    const faults = error.issues.flatMap((issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((name) => `the parameter ${sourceOf(name)} is not supported`)
        : `${sourceOf(String(issue.path[0]))} ${issue.message}`,
    );
    throw new Error(faults.join('; '));
  }
  checkCombination(data);
  const user = data.user ?? userInfo().username;
  return { ...data, hosts: hostsOf(data), user, dbname: data.dbname ?? user, env };
}

/** Returns the URL, if `readParameters` takes it. */
export function checkDatabaseUrl(url: string): string {
  readParameters(url);
  return url;
}
