/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import assert from 'node:assert/strict';
import type { Condition } from '@plumbline/model';
import { eventually } from './eventually';

export interface Reply {
  status: number;
  headers: Headers;
  text: string;
  /** Parsed, where the reply is JSON. */
  body: any;
}

/** The REST API, as one token sees it. */
export class Api {
  constructor(
    readonly url: string,
    readonly token?: string,
  ) {}

  withToken(token?: string): Api {
    return new Api(this.url, token);
  }

  /** The response with its body unread, for streams. Text and bytes are sent as YAML, and all else as JSON. */
  open(method: string, path: string, body?: unknown, headers?: Record<string, string>): Promise<Response> {
    const raw = typeof body === 'string' || ArrayBuffer.isView(body);
    return fetch(this.url + path, {
      method,
      headers: {
        ...(this.token !== undefined && { authorization: `Bearer ${this.token}` }),
        ...(body !== undefined && { 'content-type': raw ? 'application/yaml' : 'application/json' }),
        ...headers,
      },
      body: raw ? (body as string) : JSON.stringify(body),
    });
  }

  async send(method: string, path: string, body?: unknown, headers?: Record<string, string>): Promise<Reply> {
    const response = await this.open(method, path, body, headers);
    const text = await response.text();
    const isJson = /^application\/(problem\+)?json/.test(response.headers.get('content-type') ?? '');
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
  }

  /** The reply's body. Anything but success throws. */
  async ok(method: string, path: string, body?: unknown, headers?: Record<string, string>): Promise<any> {
    const reply = await this.send(method, path, body, headers);
    assert.ok(reply.status < 300, `${method} ${path}: ${reply.status} ${reply.text}`);
    return reply.body;
  }

  /** The items of every page. */
  async list(path: string): Promise<any[]> {
    const url = new URL(path, this.url);
    const items = [];
    for (;;) {
      const page = await this.ok('GET', url.pathname + url.search);
      items.push(...page.items);
      if (!page.nextPageToken) return items;
      url.searchParams.set('pageToken', page.nextPageToken);
    }
  }

  /** Waits for a condition of a workspace, or of a composition's newest generation. `wanted` is `False` or `False/Invalid`. */
  condition(path: string, type: string, wanted: string, timeoutMs?: number): Promise<Condition> {
    return eventually(async () => {
      const { generation, status } = await this.ok('GET', path);
      const found = status.conditions.find((condition: Condition) => condition.type === type);
      const current = !path.includes('/compositions/') || found?.observedGeneration === generation;
      const matches = wanted === found?.status || wanted === `${found?.status}/${found?.reason}`;
      assert.ok(current && matches, `${type} is not ${wanted} at generation ${generation}: ${JSON.stringify(found)}`);
      return found;
    }, timeoutMs);
  }

  /** Submits a composition, waits until it is applied, and returns the reply. `path` may have a query. */
  async compose(path: string, body: unknown, timeoutMs?: number): Promise<any> {
    const composition = await this.ok('PUT', path, body);
    await this.condition(path.replace(/\?.*/, ''), 'Applied', 'True', timeoutMs);
    return composition;
  }

  /** Registers a workspace, and its tenant if that is new. Returns the workspace's route. */
  async register(tenant: string, name: string, kubeconfig: string, more?: object): Promise<string> {
    const route = `/v1/tenants/${tenant}`;
    if ((await this.send('GET', route)).status === 404) await this.ok('PUT', route, {});
    await this.ok('PUT', `${route}/workspaces/${name}`, { kubeconfig, ...more });
    return `${route}/workspaces/${name}`;
  }
}
