// The public REST API, with the session's cookie. A call that fails throws.
import createFetchClient from 'openapi-fetch';
import createQueryClient from 'openapi-react-query';
import { failureOf, hasStatus, NoAnswer } from './failures';
import type { paths } from './generated/openapi';

/** Tells whoever shows the sign-in that a call has been answered with 401. */
export const sessionEvents = new EventTarget();

/** A read that hangs would otherwise leave old data on show, with no sign of it. These two may take long by nature. */
const READ_TIMEOUT_MS = 30_000;
const LONG_READS = /\/(history\/verify|revisions\/\d+\/diff)$/;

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
async function call(request: Request): Promise<Response> {
  const isBrief = request.method === 'GET' && !LONG_READS.test(new URL(request.url).pathname);
  const limits = isBrief ? [AbortSignal.timeout(READ_TIMEOUT_MS)] : [];
  const response = await send(request, AbortSignal.any([request.signal, ...limits]));
  const body = await response.arrayBuffer().catch(() => Promise.reject(new NoAnswer(request.method)));
  return new Response(body, response);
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
