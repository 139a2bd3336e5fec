// Every setting, with its default and its meaning. docs/reference/settings.md is tested against this table.
import { readFileSync } from 'node:fs';
import { createSecureContext } from 'node:tls';
import { DEFAULT_HAND_TOOLS } from '@plumbline/drift';
import { messageOf, parseDuration } from '@plumbline/model';
import { AddressGuard, sparingResolver } from '@plumbline/network';
import { checkRedisUrl } from '@plumbline/queue';
import { DEFAULT_MAX_ALIAS_BYTES } from '@plumbline/render';
import { checkDatabaseUrl, Cipher } from '@plumbline/store';
import { z } from 'zod';

const text = z.string({ error: 'is not set' });

/** A setting whose text `parse` turns into its value. What `parse` throws becomes the setting's error. */
function parsed<T>(parse: (value: string) => T): z.ZodType<T, string> {
  return text.transform((value, context) => {
    try {
      return parse(value);
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error) });
      return z.NEVER;
    }
  });
}

const whole = (min: number, max: number): z.ZodType<number, string> =>
  text
    .refine(
      (value) => /^\d+$/.test(value) && +value >= min && +value <= max,
      `must be a whole number from ${min} to ${max}`,
    )
    .transform(Number);

const port = whole(0, 65_535);
const file = parsed((path) => readFileSync(path));
const list = parsed((value) => value.split(',').flatMap((item) => item.trim() || []));
const duration = parsed((value) => {
  const ms = parseDuration(value) ?? 0;
  if (ms < 1 || ms > 100 * 366 * 24 * 3_600_000)
    throw new Error('must be a duration above zero, such as 90s, 5m or 2160h');
  return ms;
});

function webUrl(value: string): URL {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search && !url.hash) return url;
  throw new Error('must be an http or https URL, with no login or query');
}

const origin = parsed((value) => {
  const url = webUrl(value);
  if (url.pathname !== '/') throw new Error('must have no path, as in https://plumbline.example.com');
  return url.origin;
});

const issuer = parsed((value) => {
  const { href } = webUrl(value);
  if (href.includes('/.well-known/')) throw new Error('must be the issuer itself, without /.well-known/');
  return href;
});

/** Without `openid`, a provider would not say who has signed in. */
const scopes = parsed((value) => [...new Set(['openid', ...value.split(/[\s,]+/).filter(Boolean)])].join(' '));

export const settingsSchema = z.object({
  PLUMBLINE_DATABASE_URL: parsed(checkDatabaseUrl).describe('The URL of Postgres 17 or later'),
  PLUMBLINE_REDIS_URL: parsed(checkRedisUrl).describe('The URL of Redis'),
  PLUMBLINE_ENCRYPTION_KEYS: parsed((keys) => new Cipher(keys)).describe(
    'Comma-separated keys, each an id, a colon and 32 bytes in base64. The first one seals',
  ),
  PLUMBLINE_ADMIN_TOKEN: text
    .trim()
    .regex(/^[\x21-\x7e]{16,}$/, 'must be at least 16 characters, with no space; try: openssl rand -hex 32')
    .describe('The token that may do everything, in every tenant'),
  PLUMBLINE_HOST: text
    .prefault('127.0.0.1')
    .describe('The address that all three ports listen on. :: is all, of IPv4 and of IPv6 if there is any'),
  PLUMBLINE_PORT: port.prefault('8080').describe('The port of REST, the health checks and /docs'),
  PLUMBLINE_GRPC_PORT: port.prefault('50051').describe('The port of gRPC'),
  PLUMBLINE_METRICS_PORT: port.prefault('9464').describe('The port of /metrics. It spans tenants and takes no token'),
  PLUMBLINE_TLS_CERT_FILE: file.optional().describe('A PEM certificate chain. With it, REST and gRPC speak only TLS'),
  PLUMBLINE_TLS_KEY_FILE: file.optional().describe('The PEM key of that certificate'),
  PLUMBLINE_ALLOWED_TARGETS: parsed((targets) => new AddressGuard(targets))
    .prefault('public')
    .describe("Where workspaces and grants' issuers may be: comma-separated CIDRs, host names and the word public"),
  PLUMBLINE_ALLOWED_WEBHOOKS: parsed(
    (hosts) => new AddressGuard(hosts, 'PLUMBLINE_ALLOWED_WEBHOOKS', sparingResolver()),
  )
    .prefault('public')
    .describe('Where subscriptions may send, in the same form. Plain http goes only to what it lists beside public'),
  PLUMBLINE_PUBLIC_URL: origin
    .optional()
    .describe('The address at which browsers reach the service. Unset, that of each request'),
  PLUMBLINE_OIDC_ISSUER: issuer.optional().describe('The OpenID provider at which people sign in'),
  PLUMBLINE_OIDC_CLIENT_ID: text.trim().optional().describe("The service's client id at that provider"),
  PLUMBLINE_OIDC_CLIENT_SECRET: text.trim().optional().describe("That client's secret. A public client has none"),
  PLUMBLINE_OIDC_SCOPES: scopes
    .prefault('openid email profile')
    .describe('What a sign-in asks for. Some providers tell groups only with a scope for them'),
  PLUMBLINE_MAX_BODY_BYTES: whole(1024, 2 ** 28)
    .prefault(`${2 ** 25}`)
    .describe('The largest body of a composition'),
  PLUMBLINE_MAX_CHILDREN: whole(1, 100_000).prefault('5000').describe('The most children in one composition'),
  PLUMBLINE_MAX_ROOTS: whole(1, 1_000_000).prefault('10000').describe('The most roots of one publication'),
  PLUMBLINE_MAX_ROOTS_PER_CONSUMER: whole(1, 1_000_000)
    .prefault('1000')
    .describe('The most roots that one consumer may have of one export'),
  PLUMBLINE_MAX_DEPTH: whole(10, 1000).prefault('100').describe('The deepest nesting in a body'),
  PLUMBLINE_MAX_ALIAS_BYTES: whole(0, 2 ** 28)
    .prefault(`${DEFAULT_MAX_ALIAS_BYTES}`)
    .describe('How much YAML aliases may add to a body'),
  PLUMBLINE_MAX_PARSE_TIME: duration.prefault('30s').describe('How long the parsing of one body may take'),
  PLUMBLINE_MAX_PARSE_MEMORY_MB: whole(64, 16_384)
    .prefault('1024')
    .describe('The heap of each of the two parser processes'),
  PLUMBLINE_MAX_STREAMS: whole(1, 10_000)
    .prefault('100')
    .describe(
      'The streams, exports, plans and verifications that one tenant may have open on one replica. Its browsers may follow the history with as many streams again',
    ),
  PLUMBLINE_CLIENT_TIMEOUT: duration
    .prefault('15s')
    .describe('How long a client may stall while it sends a body, or reads a reply that is no stream'),
  PLUMBLINE_HISTORY_RETENTION: duration
    .optional()
    .describe('How long history entries and closed drift records are kept. Unset, for ever'),
  PLUMBLINE_DRIFT_WINDOW: duration.prefault('5m').describe('How long ComponentDrift stays True after a revert'),
  PLUMBLINE_HAND_TOOLS: list
    .prefault(DEFAULT_HAND_TOOLS.join(','))
    .describe('Globs for the field managers whose added labels and annotations count as drift'),
  PLUMBLINE_WORKSPACE_CONCURRENCY: whole(1, 256).prefault('8').describe('The requests in flight to one workspace'),
  PLUMBLINE_WORKSPACE_REQUESTS_PER_SECOND: whole(1, 100_000)
    .prefault('1000')
    .describe('The request rate to one workspace'),
  PLUMBLINE_LOG_LEVEL: z
    .enum(['debug', 'info', 'warn', 'error', 'silent'], 'must be debug, info, warn, error or silent')
    .prefault('info')
    .describe('The least level that is logged. At debug, each REST call is'),
});

export type Settings = z.infer<typeof settingsSchema>;

/** Injects the `Settings`. */
export const SETTINGS = Symbol('SETTINGS');

function tlsFaults(env: Record<string, unknown>): string[] {
  const names = ['PLUMBLINE_TLS_CERT_FILE', 'PLUMBLINE_TLS_KEY_FILE'];
  const [cert, key] = names.map((name) => file.safeParse(env[name]).data);
  if (names.filter((name) => name in env).length === 1) return [`${names.join(' and ')}: set both, or neither`];
  try {
    if (cert && key) createSecureContext({ cert, key });
    return [];
  } catch (error) {
    return [`${names.join(' and ')}: not a matching PEM pair (${messageOf(error)})`];
  }
}

function providerFaults(env: Record<string, unknown>): string[] {
  const names = ['PLUMBLINE_OIDC_ISSUER', 'PLUMBLINE_OIDC_CLIENT_ID'];
  return names.filter((name) => name in env).length === 1 ? [`${names.join(' and ')}: set both, or neither`] : [];
}

/** Throws one error that lists all that is wrong, and quotes no secret. An empty variable counts as unset. */
export function readSettings<Schema extends z.ZodObject>(schema: Schema, variables = process.env): z.infer<Schema> {
  const env = Object.fromEntries(Object.entries(variables).filter(([, value]) => value));
  const { data, error } = schema.safeParse(env);
  const faults = [
    ...(error?.issues ?? []).map(({ path, message }) => `${String(path[0])}: ${message}`),
    ...('PLUMBLINE_TLS_CERT_FILE' in schema.shape ? tlsFaults(env) : []),
    ...('PLUMBLINE_OIDC_ISSUER' in schema.shape ? providerFaults(env) : []),
  ];
  if (!data || faults.length > 0) throw new Error(['the settings are not usable:', ...faults].join('\n  '));
  return data;
}

/** The certificate and key for REST and gRPC, where TLS is on. */
export function tlsOf(settings: Settings): { cert: Buffer; key: Buffer } | undefined {
  const { PLUMBLINE_TLS_CERT_FILE: cert, PLUMBLINE_TLS_KEY_FILE: key } = settings;
  return cert && key && { cert, key };
}
