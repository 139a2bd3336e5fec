// Sends messages to the URLs that tenants name. Of a reply, only the status and `Retry-After` are ever read.
import { unescape } from 'node:querystring';
import { Agent } from 'undici';
import { invalid, messageOf, storableText, type Endpoint } from '@plumbline/model';
import { hostOf, type AddressGuard } from '@plumbline/network';
import type { Message } from './message';
import { signatureHeaders } from './signature';

const TIMEOUT_MS = 15_000;
/** A body is let through only so that its connection can be used again. */
const DISCARD = { ms: 1000, bytes: 64 * 1024 };

/** With no status, the receiver was not reached or did not answer. */
export type Answer = { status: number; retryAfterMs?: number; error?: never } | { status?: never; error: string };

interface Route {
  guard: AddressGuard;
  agent: Agent;
}

function routeWithin(guard: AddressGuard): Route {
  return { guard, agent: new Agent({ connect: { lookup: guard.lookup } }) };
}

/** The header has seconds or a date. */
function retryAfterMsOf(header: string | string[] | undefined): number | undefined {
  if (typeof header !== 'string') return undefined;
  const ms = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? ms : undefined;
}

function loginOf({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  return { authorization: `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}` };
}

function causeOf(error: unknown): string {
  // A name with several addresses fails with an error for each, and no message of its own.
  if (error instanceof AggregateError) return causeOf(error.errors[0]);
  // OpenSSL's message is mostly the place in its source.
  const isOfTls = error instanceof Error && 'library' in error && 'reason' in error;
  return storableText(isOfTls ? `TLS has failed: ${String(error.reason)}` : messageOf(error), 300);
}

export class Webhooks {
  private readonly https: Route;
  private readonly http: Route;

  constructor(guard: AddressGuard) {
    this.https = routeWithin(guard);
    this.http = routeWithin(guard.withoutPublic());
  }

  /** Refuses a URL that nothing would be sent to. For plain HTTP it must be sure, since that would give the URL away. */
  async check(url: string, field: string): Promise<void> {
    await this.https.guard.checkServer(url, field);
    const parsed = new URL(url);
    const [{ guard }, host] = [this.http, hostOf(parsed)];
    if (parsed.protocol === 'https:' || guard.names(host) || (await guard.allowsNow(host))) return;
    throw invalid(field, 'must be https: plain http is only for what PLUMBLINE_ALLOWED_WEBHOOKS lists beside public');
  }

  /** One try. It follows no redirect, and never throws. */
  async send({ url: text, secret }: Endpoint, message: Message, stop: AbortSignal): Promise<Answer> {
    const url = new URL(text);
    const { guard, agent } = url.protocol === 'https:' ? this.https : this.http;
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    stop.addEventListener('abort', abort);
    let timer = setTimeout(() => controller.abort(new Error(`no answer within ${TIMEOUT_MS / 1000} s`)), TIMEOUT_MS);
    try {
      stop.throwIfAborted();
      guard.checkLiteral(url);
      const { statusCode, headers, body } = await agent.request({
        method: 'POST',
        origin: url.origin,
        path: url.pathname + url.search,
        headers: {
          'content-type': message.contentType,
          'user-agent': 'Plumbline',
          ...signatureHeaders(secret, message),
          ...loginOf(url),
        },
        body: message.body,
        signal: controller.signal,
      });
      clearTimeout(timer);
      timer = setTimeout(() => body.destroy(), DISCARD.ms);
      await body.dump({ limit: DISCARD.bytes });
      return { status: statusCode, retryAfterMs: retryAfterMsOf(headers['retry-after']) };
    } catch (error) {
      return { error: causeOf(error) };
    } finally {
      clearTimeout(timer);
      stop.removeEventListener('abort', abort);
    }
  }
}
