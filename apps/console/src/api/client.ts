// The public REST API, with the session's cookie. A call that fails throws.
import createFetchClient from 'openapi-fetch';
import createQueryClient from 'openapi-react-query';
import { failureOf, hasStatus, NoAnswer } from './failures';
import type { paths } from './generated/openapi';

/** Tells whoever shows the sign-in that a call has been answered with 401. */
export const sessionEvents = new EventTarget();

/** A read that hangs would otherwise leave old data on show, with no sign of it. */
function timeoutOf({ method, url }: Request): AbortSignal[] {
  const { pathname } = new URL(url);
  if (method !== 'GET' || /\/(history\/verify|revisions\/\d+\/diff)$/.test(pathname)) return [];
  // This one is cheap and polled by every view, so it is the first to show that the service hangs.
  return [AbortSignal.timeout(pathname === '/v1/whoami' ? 5000 : 30_000)];
}

/** How often a read is tried that the tenant's request rate has turned away. */
const THROTTLED_TRIES = 8;

export async function send(request: Request, signal = request.signal): Promise<Response> {
  const response = await fetch(request, { signal }).catch((error: unknown) => {
    throw request.signal.aborted ? error : new NoAnswer(request.method);
  });
  if (response.ok) return response;
  const failure = await failureOf(request.method, response);
  if (hasStatus(failure, 401)) sessionEvents.dispatchEvent(new Event('refused'));
  throw failure;
}

/** The body is read here, so that one which breaks off is no answer either. */
async function callOnce(request: Request): Promise<Response> {
  const response = await send(request, AbortSignal.any([request.signal, ...timeoutOf(request)]));
  const body = await response.arrayBuffer().catch(() => Promise.reject(new NoAnswer(request.method)));
  return new Response(body, response);
}

async function call(request: Request): Promise<Response> {
  for (let tries = 1; ; tries++) {
    try {
      return await callOnce(request);
    } catch (error) {
      if (request.method !== 'GET' || !hasStatus(error, 429) || tries === THROTTLED_TRIES) throw error;
    }
    // At random, or a view's reads would all come back in the same second.
    await new Promise((resolve) => setTimeout(resolve, 1000 + 2000 * Math.random()));
  }
}

export const rest = createFetchClient<paths, 'application/json'>({ baseUrl: location.origin, fetch: call });

/** The same routes as hooks, whose results are cached and kept fresh. */
export const api = createQueryClient<paths, 'application/json'>(rest);

/** The body of a reply. There is one, since a failure throws. */
export async function bodyOf<Body>(reply: Promise<{ data?: Body }>): Promise<Body> {
  return (await reply).data!;
}

/** Undefined where there is no such thing. */
export function unlessAbsent<Body>(reply: Promise<{ data?: Body }>): Promise<Body | undefined> {
  return bodyOf(reply).catch((error: Error) => (hasStatus(error, 404) ? undefined : Promise.reject(error)));
}

export const T = '/v1/tenants/{tenant}';
export const W = `${T}/workspaces/{workspace}` as const;
export const C = `${W}/compositions/{composition}` as const;
export const F = `${T}/fleets/{fleet}` as const;
export const B = `${T}/blueprints/{blueprint}` as const;
