// Requests to an issuer that a tenant has named. A stranger's JWT can set one off, so they are bounded in every way.
import { LRUCache } from 'lru-cache';
import { Agent, fetch } from 'undici';
import type { AddressGuard } from '@plumbline/network';

const MAX_REPLY_BYTES = 1024 * 1024;
/** How long a request that has failed is not sent again. */
const REST_MS = 3000;

export type Fetch = (
  url: string,
  options: { headers: Headers | Record<string, string>; signal?: AbortSignal },
) => Promise<Response>;

/** Plain HTTP would let anyone on the way hand us keys of their own. */
export function isSafeUrl({ protocol, hostname }: URL): boolean {
  return protocol === 'https:' || (protocol === 'http:' && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname));
}

/** It only reads, and follows no redirect. */
export function fetchWithin(guard: AddressGuard): Fetch {
  const dispatcher = new Agent({ connect: { lookup: guard.lookup }, maxResponseSize: MAX_REPLY_BYTES });
  const failures = new LRUCache<string, { error: unknown }>({ max: 1000, ttl: REST_MS });

  const get: Fetch = async (text, { headers, signal }) => {
    const url = new URL(text);
    if (!isSafeUrl(url)) throw new Error(`${url.origin} is not an https address`);
    guard.checkLiteral(url);
    const accept = new Headers(headers).get('accept') ?? 'application/json';
    const reply = await fetch(url, {
      headers: { accept, 'accept-encoding': 'identity' },
      signal,
      dispatcher,
      redirect: 'error',
    });
    // The limit on a reply counts its bytes as they are sent.
    if (reply.status !== 200 || reply.headers.has('content-encoding')) {
      await reply.body?.cancel();
      throw new Error(`${url.href} answers ${reply.status === 200 ? 'in an encoding' : `with status ${reply.status}`}`);
    }
    return Response.json(await reply.json());
  };

  return async (url, options) => {
    const recent = failures.get(url);
    if (recent) throw recent.error;
    try {
      return await get(url, options);
    } catch (error) {
      failures.set(url, { error });
      throw error;
    }
  };
}
