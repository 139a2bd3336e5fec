// The REST API over node:http. The global fetch takes as long to load as Node takes to start.
import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiFailure, unreachable } from './failures';

export type Query = Record<string, string | number | boolean | string[] | undefined>;

export interface RequestOptions {
  query?: Query;
  /** Bytes are sent as YAML, and anything else as JSON. */
  body?: Uint8Array | object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  /** For a call whose answer may take longer than usual. */
  silenceMs?: number;
}

const SILENCE_MS = 120_000;
const RETRIES_WHEN_TOO_FAST = 5;

export class Client {
  constructor(
    readonly base: URL,
    /** Absent for the calls of a sign-in. */
    private readonly token?: string,
  ) {}

  /** A successful response, with its body unread. Anything else is thrown as a Failure. */
  async open(method: string, route: string, options: RequestOptions = {}): Promise<IncomingMessage> {
    for (let retries = 0; ; retries++) {
      const response = await this.exchange(method, route, options).catch((error) => this.lost(error));
      const status = response.statusCode ?? 0;
      if (status < 300) return response;
      const failure = new ApiFailure(status, await this.read(response));
      if (status !== 429 || retries === RETRIES_WHEN_TOO_FAST) throw failure;
      await sleep(Math.min(Number(response.headers['retry-after']) || 1, 10) * 1000, null, { signal: options.signal });
    }
  }

  async send<T>(method: string, route: string, options?: RequestOptions): Promise<T> {
    const response = await this.open(method, route, options);
    const body = await this.read(response);
    if (body && !response.headers['content-type']?.includes('json')) throw new ApiFailure(200, body);
    return JSON.parse(body || '{}') as T;
  }

  /** Undefined where there is no such thing. */
  async find<T>(route: string, options?: RequestOptions): Promise<T | undefined> {
    return this.send<T>('GET', route, options).catch((error: unknown) => {
      if (error instanceof ApiFailure && error.isNotFound) return undefined;
      throw error;
    });
  }

  /** The items of a list, up to `limit`. A page is fetched when it is reached. */
  async *items<T>(route: string, query: Query = {}, limit = Infinity): AsyncGenerator<T> {
    let pageToken: string | undefined;
    let left = limit;
    do {
      const page = await this.send<{ items: T[]; nextPageToken?: string }>('GET', route, {
        query: { ...query, pageSize: Math.min(left, 1000), pageToken },
      });
      yield* page.items;
      left -= page.items.length;
      pageToken = page.nextPageToken;
    } while (pageToken && left > 0);
  }

  async list<T>(route: string, query?: Query, limit?: number): Promise<T[]> {
    const all: T[] = [];
    for await (const item of this.items<T>(route, query, limit)) all.push(item);
    return all;
  }

  urlOf(route: string): URL {
    return new URL(this.base.pathname.replace(/\/$/, '') + route, this.base.origin);
  }

  lost(error: unknown): never {
    throw unreachable(this.base, error);
  }

  private read(response: IncomingMessage): Promise<string> {
    return text(response).catch((error) => this.lost(error));
  }

  private async exchange(method: string, route: string, options: RequestOptions): Promise<IncomingMessage> {
    const url = this.urlOf(route);
    for (const [name, values] of Object.entries(options.query ?? {})) {
      for (const value of [values ?? []].flat()) url.searchParams.append(name, String(value));
    }
    const { body, signal, silenceMs = SILENCE_MS } = options;
    const isBytes = body instanceof Uint8Array;
    const payload = isBytes ? body : Buffer.from(JSON.stringify(body) ?? '');
    const headers = {
      ...(this.token && { authorization: `Bearer ${this.token}` }),
      ...(body && { 'content-type': `application/${isBytes ? 'yaml' : 'json'}`, 'content-length': payload.length }),
      ...options.headers,
    };
    const { request } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
    return new Promise((resolve, reject) => {
      const sent = request(url, { method, headers, signal, timeout: silenceMs }, resolve).on('error', reject);
      sent.on('timeout', () => sent.destroy(new Error(`no answer for ${silenceMs / 1000} s`))).end(body && payload);
    });
  }
}
