// A kubeconfig is data: only the fields below are read, and nothing in it is run or opened.
import { X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { load, YAMLException } from 'js-yaml';
import { z } from 'zod';
import { invalid, invalidAll, type Cause, type Credential } from '@plumbline/model';

const MAX_LENGTH = 1024 * 1024;

const SERVICE_ACCOUNT = 'use `plumbline workspace add --service-account`, which uploads a token';
const INLINE =
  'names a file; inline it with `kubectl config view --minify --flatten`, or use `plumbline workspace add`';
const IMPERSONATION = 'impersonation is not supported; use a credential of that user';
const BASIC_AUTH = 'basic auth is not supported; use a token or a client certificate';

const REFUSED: Record<string, string> = {
  exec: `runs a program; ${SERVICE_ACCOUNT}`,
  'auth-provider': `runs a plugin; ${SERVICE_ACCOUNT}`,
  tokenFile: INLINE,
  'token-file': INLINE,
  'client-certificate': INLINE,
  'client-key': INLINE,
  'certificate-authority': INLINE,
  'proxy-url': 'a proxy is not supported; give the address of the API server itself',
  'insecure-skip-tls-verify':
    'the server must be verified; give certificate-authority-data, and tls-server-name if needed',
  as: IMPERSONATION,
  'as-uid': IMPERSONATION,
  'as-groups': IMPERSONATION,
  'as-user-extra': IMPERSONATION,
  username: BASIC_AUTH,
  password: BASIC_AUTH,
};

const text = z.string().nullish();
const name = z.string();
const configSchema = z.object({
  'current-context': text,
  contexts: z.array(z.object({ name, context: z.object({ cluster: text, user: text }) })),
  clusters: z.array(
    z.object({
      name,
      cluster: z.looseObject({ server: text, 'tls-server-name': text, 'certificate-authority-data': text }),
    }),
  ),
  users: z.array(
    z.object({
      name,
      user: z.looseObject({ token: text, 'client-certificate-data': text, 'client-key-data': text }).nullish(),
    }),
  ),
});

export interface ParsedKubeconfig {
  credential: Credential;
  context: string;
  expiresAt?: Date;
}

function refuse(message: string): never {
  throw invalid('.kubeconfig', message);
}

function readConfig(source: string): z.infer<typeof configSchema> {
  if (source.length > MAX_LENGTH) refuse(`is longer than the limit of ${MAX_LENGTH} characters`);
  let document: unknown;
  try {
    document = load(source, { maxAliases: 100 });
  } catch (error) {
    // The parser's own message quotes the text, which holds credentials.
    const line = error instanceof YAMLException && error.mark ? ` at line ${error.mark.line + 1}` : '';
    refuse(`is not YAML or JSON${line}`);
  }
  const { data, error } = configSchema.safeParse(document);
  const field = error?.issues[0]?.path.join('.');
  return data ?? refuse(`is not the text of a kubeconfig${field ? `: ${field} is missing or malformed` : ''}`);
}

function pick<T extends { name: string }>(entries: T[], what: string, wanted: string | null | undefined): T {
  const names = entries.slice(0, 10).map((entry) => entry.name);
  const lack = wanted ? `has no ${what} ${JSON.stringify(wanted)}` : `selects no ${what}`;
  return entries.find((entry) => entry.name === wanted) ?? refuse(`${lack}; it has: ${names.join(', ') || 'none'}`);
}

function refusedFields(section: string, entry: Record<string, unknown>): Cause[] {
  return Object.entries(REFUSED)
    .filter(([key]) => entry[key])
    .map(([key, message]) => ({ path: '.kubeconfig', message: `${section}.${key}: ${message}` }));
}

function serverOf(address: string): string {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol !== 'https:' || address.length > 2000) refuse('cluster.server must be an https URL');
  if (url.username || url.password || url.search || url.hash)
    refuse('cluster.server must hold no user, query or fragment');
  return url.origin + url.pathname.replace(/\/+$/, '');
}

function checkUsable({ token, certificateAuthority, clientCertificate, clientKey, tlsServerName }: Credential): void {
  if (!token && !clientCertificate) refuse(`its user has neither a token nor a client certificate; ${SERVICE_ACCOUNT}`);
  if (!clientCertificate !== !clientKey) refuse('user.client-certificate-data and user.client-key-data go together');
  if (token && !/^[\x21-\x7e]+$/.test(token)) refuse('user.token holds a space or a character that is not ASCII');
  if (tlsServerName && !/^[\w.-]{1,253}$/.test(tlsServerName)) refuse('cluster.tls-server-name must be a host name');
  try {
    if (certificateAuthority) new X509Certificate(certificateAuthority);
  } catch {
    refuse('cluster.certificate-authority-data is not a PEM certificate in base64');
  }
  try {
    if (clientCertificate) createSecureContext({ cert: clientCertificate, key: clientKey });
  } catch {
    refuse('user.client-certificate-data and user.client-key-data are not a matching PEM pair in base64');
  }
}

function tokenExpiry(token: string | undefined): number {
  try {
    const claims: unknown = JSON.parse(Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString());
    return z.object({ exp: z.number().positive().max(1e11) }).parse(claims).exp * 1000;
  } catch {
    return Infinity; // An opaque token does not say when it ends.
  }
}

function expiryOf({ token, clientCertificate }: Credential): Date | undefined {
  const certificateEnd = clientCertificate ? Date.parse(new X509Certificate(clientCertificate).validTo) : Infinity;
  const end = Math.min(certificateEnd, tokenExpiry(token));
  return Number.isFinite(end) ? new Date(end) : undefined;
}

export function parseKubeconfig(source: string, contextName?: string): ParsedKubeconfig {
  const config = readConfig(source);
  const sole = config.contexts.length === 1 ? config.contexts[0]?.name : undefined;
  const { name: chosen, context } = pick(
    config.contexts,
    'context',
    contextName ?? (config['current-context'] || sole),
  );
  const { cluster } = pick(config.clusters, 'cluster', context.cluster);
  const user = pick(config.users, 'user', context.user).user ?? {};

  const causes = [...refusedFields('cluster', cluster), ...refusedFields('user', user)];
  if (causes.length) throw invalidAll(causes);

  const pem = (data: string | null | undefined): string | undefined =>
    data ? Buffer.from(data, 'base64').toString() : undefined;
  const credential: Credential = {
    server: serverOf(cluster.server ?? ''),
    tlsServerName: cluster['tls-server-name'] || undefined,
    certificateAuthority: pem(cluster['certificate-authority-data']),
    token: user.token?.trim() || undefined,
    clientCertificate: pem(user['client-certificate-data']),
    clientKey: pem(user['client-key-data']),
  };
  checkUsable(credential);
  return { credential, context: chosen, expiresAt: expiryOf(credential) };
}
