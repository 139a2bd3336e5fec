// What is particular to a browser: its cookies, its origin, and the replies that send it elsewhere.
import { CODE_FLOW_S, type Browser } from '@plumbline/control';
import { Problem } from '@plumbline/model';
import type { FastifyReply, FastifyRequest } from 'fastify';

/** Answers a browser with an operation's output. `origin` is the service's own. */
export type BrowserReply<Output> = (reply: FastifyReply, output: Output, origin: string) => FastifyReply;

const isSecure = (origin: string): boolean => origin.startsWith('https:');

/** With this prefix, a browser takes the cookie from no other host of the domain. It needs HTTPS. */
const nameOf = (origin: string, name: string): string => `${isSecure(origin) ? '__Host-' : ''}plumbline-${name}`;

/** Each sign-in has a cookie of its own, so that two tabs can be at the provider at once. */
const flowCookieOf = (state: string): string => `sign-in-${state.slice(0, 8)}`;

/** Strict would keep the cookie from the page to which the provider sends a browser back. */
function setCookie(reply: FastifyReply, origin: string, name: string, value: string, maxAge: number): FastifyReply {
  const options = { httpOnly: true, sameSite: 'lax', secure: isSecure(origin), path: '/', maxAge } as const;
  return reply.setCookie(nameOf(origin, name), value, options);
}

function setSession(reply: FastifyReply, origin: string, session: { token: string; expiresAt: string }): FastifyReply {
  return setCookie(
    reply,
    origin,
    'session',
    session.token,
    Math.ceil((Date.parse(session.expiresAt) - Date.now()) / 1000),
  );
}

/** SameSite would let in another host of the same domain, or another port of this one. */
function checkOwnOrigin({ headers }: FastifyRequest, own: string): void {
  const { origin, 'sec-fetch-site': site } = headers;
  const isOwn = (origin ?? site) !== undefined && (origin ?? own) === own && (site ?? 'same-origin') === 'same-origin';
  if (isOwn) return;
  throw new Problem(
    'Forbidden',
    `a session writes only from a page of ${own}. If the service has another address, PLUMBLINE_PUBLIC_URL must say it`,
  );
}

/** Anyone may say that a proxy has ended HTTPS, since that only makes their own cookie stricter. */
function schemeOf({ headers, protocol }: FastifyRequest): string {
  return /^https\b/i.test(String(headers['x-forwarded-proto'])) ? 'https' : protocol;
}

/** Throws where a page of another origin would write with the session. */
export function browserOf(request: FastifyRequest, publicUrl: string | undefined, takesSession: boolean): Browser {
  const { headers, cookies, method, url } = request;
  const origin = publicUrl ?? `${schemeOf(request)}://${request.host}`;
  const cookie = takesSession && headers.authorization === undefined ? cookies[nameOf(origin, 'session')] : undefined;
  if (cookie !== undefined && method !== 'GET') checkOwnOrigin(request, origin);
  return {
    origin,
    query: url.replace(/^[^?]*/, ''),
    cookie,
    flowOf: (state) => cookies[nameOf(origin, flowCookieOf(state))],
  };
}

export const toProvider: BrowserReply<{ location: string; state: string; flow: string }> = (reply, output, origin) =>
  setCookie(reply, origin, flowCookieOf(output.state), output.flow, CODE_FLOW_S).redirect(output.location);

export const fromProvider: BrowserReply<{ token: string; expiresAt: string; state: string; location?: string }> = (
  reply,
  output,
  origin,
) => {
  setCookie(reply, origin, flowCookieOf(output.state), '', 0);
  if (output.location) return setSession(reply, origin, output).redirect(output.location);
  const page = `Paste this token into the \`plumbline login\` that you have started. Give it to nobody else.\n\n${output.token}\n`;
  return reply.status(200).type('text/plain; charset=utf-8').send(page);
};

/** The secret goes into the cookie alone, where no script can read it. */
export const withSession: BrowserReply<{ token: string; expiresAt: string }> = (reply, output, origin) =>
  setSession(reply, origin, output).send({ expiresAt: output.expiresAt });

export const withoutSession: BrowserReply<{ ended: boolean }> = (reply, output, origin) =>
  setCookie(reply, origin, 'session', '', 0).send(output);
