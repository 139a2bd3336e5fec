// A request through a virtual workspace to one consumer, once it has been authorized.
/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import type { IncomingMessage, ServerResponse } from 'node:http';
import { request } from 'node:https';
import { buffer, text } from 'node:stream/consumers';
import type { Backend } from '../backend';
import { annotate, withoutAnnotation } from '../disguise';
import { streamEvents } from '../forward';
import { failure, isWatch, resourceOf, send, terminating, type Reply } from '../replies';
import type { Workspace } from '../tree';
import { MARKED, selects, type Claim } from './claims';

const JSON_TYPE = 'application/json';
const CONFLICT_TRIES = 5;

interface Answer extends Reply {
  body: any;
}

export interface Target {
  consumer: Workspace;
  backend: Backend;
  /** Where the resource is a claimed one. */
  claim?: Claim;
}

/** A copy of `url` with other parameters. Null removes one. */
function withQuery(url: URL, query: Record<string, string | null>): URL {
  const copy = new URL(url);
  for (const [key, value] of Object.entries(query)) {
    if (value === null) copy.searchParams.delete(key);
    else copy.searchParams.set(key, value);
  }
  return copy;
}

class ConsumerRequest {
  constructor(
    private readonly url: URL,
    private readonly target: Target,
  ) {}

  /** Sends bytes as they are, since the body of an apply is YAML. */
  open(method: string, url: URL, payload: Buffer = Buffer.alloc(0), type = JSON_TYPE): Promise<IncomingMessage> {
    const { master, agent } = this.target.backend;
    const headers = {
      authorization: `Bearer ${master.access.token}`,
      'content-type': type,
      'content-length': payload.length,
      'user-agent': 'kcp',
    };
    return new Promise((resolve, reject) => {
      const address = master.access.server + url.pathname + url.search;
      request(address, { method, headers, agent }, resolve).on('error', reject).end(payload);
    });
  }

  async answer(method: string, payload: Buffer, type: string): Promise<Answer> {
    const { claim } = this.target;
    const { name } = resourceOf(this.url);
    if (method === 'POST') return this.store('POST', this.url, JSON.parse(payload.toString()));
    if (method === 'PATCH' && (claim || type.includes('apply'))) return this.patch(payload, type);
    if (claim && name && this.isHidden(await this.read())) {
      if (method !== 'DELETE') return this.refusal(404, 'NotFound', 'not found');
      return this.refusal(403, 'Forbidden', 'is forbidden: object does not match required labels');
    }
    if (method === 'PUT') return this.store('PUT', this.url, JSON.parse(payload.toString()));
    const answer = await this.ask(method, this.url, payload, type);
    if (claim && answer.body.items) answer.body.items = answer.body.items.filter((item: any) => selects(claim, item));
    return answer;
  }

  private async ask(...call: Parameters<ConsumerRequest['open']>): Promise<Answer> {
    const upstream = await this.open(...call);
    const body = await text(upstream);
    const isJson = upstream.headers['content-type']?.includes('json');
    return { code: upstream.statusCode!, body: isJson ? JSON.parse(body) : body.trimEnd() };
  }

  private read(): Promise<Answer> {
    return this.ask('GET', new URL(this.url.pathname, this.url));
  }

  private isHidden({ code, body }: Answer): boolean {
    const { claim } = this.target;
    return code === 200 && claim !== undefined && !selects(claim, body);
  }

  private refusal(code: number, reason: string, problem: string, name = resourceOf(this.url).name): Answer {
    const { resource } = resourceOf(this.url);
    return failure(code, reason, `${resource} "${name}" ${problem}`, { name, kind: resource });
  }

  /**
   * kcp works out the patched object by itself, and then creates or replaces. So what an apply has set ends up owned by
   * an update, and a later apply does not remove it. Here a dry run works it out.
   */
  private async patch(payload: Buffer, type: string, tries = CONFLICT_TRIES): Promise<Answer> {
    const current = await this.read();
    if (this.isHidden(current)) {
      return type.includes('apply')
        ? this.refusal(409, 'AlreadyExists', 'already exists')
        : this.refusal(404, 'NotFound', 'not found');
    }
    const patched = await this.ask('PATCH', withQuery(this.url, { dryRun: 'All' }), payload, type);
    if (patched.code >= 300) return patched;
    const url = withQuery(this.url, { force: null });
    const isNew = patched.code === 201;
    if (isNew) url.pathname = url.pathname.replace(/\/[^/]+$/, '');
    const stored = await this.store(isNew ? 'POST' : 'PUT', url, patched.body);
    if (stored.code === 409 && tries > 1) return this.patch(payload, type, tries - 1);
    return stored.code === 201 ? { ...stored, code: 200 } : stored;
  }

  private async store(method: string, url: URL, object: any): Promise<Answer> {
    const { claim, consumer } = this.target;
    const { namespace, resource } = resourceOf(url);
    if (method === 'POST' && namespace && consumer.phase === 'Deleting') return terminating(namespace, resource!);
    if (claim) {
      const { name, labels } = object.metadata;
      const clash = Object.entries(claim.matchLabels).find(([key, value]) => (labels?.[key] ?? value) !== value);
      if (clash) {
        const problem = `is forbidden: protected label ${clash[0]} must have value ${clash[1]}`;
        return this.refusal(403, 'Forbidden', problem, name);
      }
      object.metadata.labels = { ...labels, ...claim.matchLabels, [claim.mark]: MARKED };
    }
    return this.ask(method, url, Buffer.from(JSON.stringify(object)));
  }
}

export async function serveConsumer(
  incoming: IncomingMessage,
  response: ServerResponse,
  url: URL,
  target: Target,
): Promise<void> {
  const call = new ConsumerRequest(url, target);
  if (isWatch(url)) {
    const upstream = await call.open('GET', url);
    response.writeHead(upstream.statusCode!, { 'content-type': upstream.headers['content-type'] });
    if (upstream.statusCode !== 200) return void upstream.pipe(response);
    return streamEvents(upstream, response, url, target.consumer);
  }
  const type = incoming.headers['content-type'] ?? JSON_TYPE;
  const received = await buffer(incoming);
  const payload = type.startsWith(JSON_TYPE) ? withoutAnnotation(received) : received;
  const answer = await call.answer(incoming.method!, payload, type);
  for (const object of [answer.body, ...(answer.body.items ?? [])]) annotate(object, target.consumer.id);
  send(response, answer);
}
