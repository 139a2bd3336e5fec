// One list and one watch over several consumers. Each backend counts its own versions, so no number can say how far a
// client has come. A list's version is therefore the name of a cursor, and each event is followed by a bookmark with the
// next. A watch from any other version has expired, also from that of an event.
/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import type { ServerResponse } from 'node:http';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { annotate } from '../disguise';
import { failure, type Reply } from '../replies';
import { PHASE_MS, type Workspace } from '../tree';
import { apiPathOf, type Resource } from './discovery';

export interface Source {
  consumer: Workspace;
  /** False for an object that has lost the labels of a claim, and is about to lose its mark. */
  shows(object: any): boolean;
}

/** What a request spans. The sources come and go, and a name is not used again. */
export interface Span {
  resource: Resource;
  selectors: Record<string, string>;
  sources(): Map<string, Source>;
}

interface Position {
  version: string;
  /** How many objects the client has from this source. Where none is left, the source can go without a loss. */
  count: number;
}

/** By source. */
type Cursor = Map<string, Position>;

export class Cursors {
  private readonly all = new Map<string, Cursor>();

  keep(cursor: Cursor): string {
    const name = `cursor-${this.all.size}`;
    this.all.set(name, new Map(cursor));
    return name;
  }

  named(name: string): Cursor | undefined {
    return this.all.get(name);
  }
}

function pathOf({ resource, selectors }: Span, query: Record<string, string> = {}): string {
  return `${apiPathOf(resource)}/${resource.plural}?${new URLSearchParams({ ...selectors, ...query })}`;
}

async function listOne(span: Span, { consumer, shows }: Source): Promise<{ items: any[]; position: Position }> {
  const { apiVersion, kind } = span.resource;
  const { items, metadata } = await (await consumer.backend!).master.ok('GET', pathOf(span));
  for (const item of items) annotate(item, consumer.id);
  return {
    items: items.filter(shows).map((item: any) => ({ apiVersion, kind, ...item })),
    position: { version: metadata.resourceVersion, count: items.length },
  };
}

/** Without a version, it is the list of a shard that does not serve the kind. */
export function listReply({ apiVersion, kind }: Resource, items: object[] = [], resourceVersion?: string): Reply {
  const metadata = resourceVersion && { resourceVersion };
  return { code: 200, body: { apiVersion, kind: `${kind}List`, metadata, items } };
}

/** It ignores `limit`. */
export async function listAll(span: Span, cursors: Cursors): Promise<Reply> {
  const cursor: Cursor = new Map();
  const items = [];
  for (const [name, source] of span.sources()) {
    try {
      const list = await listOne(span, source);
      items.push(...list.items);
      cursor.set(name, list.position);
    } catch (error) {
      if (span.sources().has(name)) return failure(500, 'InternalError', String(error));
    }
  }
  return listReply(span.resource, items, cursors.keep(cursor));
}

export function endWatch(response: ServerResponse, { body }: Reply): void {
  if (!response.writableEnded) response.end(`${JSON.stringify({ type: 'ERROR', object: body })}\n`);
}

export class WildcardWatch {
  private cursor: Cursor = new Map();
  /** Ends the watch of each source that is followed. */
  private readonly followed = new Map<string, AbortController>();
  /** The sources whose backend has yet to answer the first watch. */
  private readonly opening = new Set<string>();

  constructor(
    private readonly span: Span,
    private readonly cursors: Cursors,
    private readonly response: ServerResponse,
    private readonly wantsBookmarks: boolean,
  ) {
    response.on('close', () => this.followed.forEach((stopper) => stopper.abort()));
  }

  start(version: string | null): void {
    if (version && version !== '0') {
      const cursor = this.cursors.named(version);
      // The last events of a source that has gone cannot be had any more.
      if (!cursor || [...cursor.keys()].some((name) => !this.span.sources().has(name))) return this.expire();
      this.cursor = new Map(cursor);
    }
    this.refresh();
    // As in kcp, what happens after the client has the headers is seen, even the end of a source.
    if (this.opening.size > 0) this.response.cork();
    this.response.flushHeaders();
  }

  /** Follows the sources that have come, and drops those that have gone and have nothing more to say. */
  refresh(): void {
    if (this.response.writableEnded || this.response.destroyed) return;
    const sources = this.span.sources();
    for (const [name, stopper] of this.followed) {
      if (sources.has(name) || this.cursor.get(name)?.count) continue;
      stopper.abort();
      this.followed.delete(name);
      if (this.cursor.delete(name)) this.emit([]);
    }
    for (const [name, source] of sources) {
      if (this.followed.has(name)) continue;
      const stopper = new AbortController();
      this.followed.set(name, stopper);
      this.opening.add(name);
      void this.follow(name, source, stopper.signal);
    }
  }

  expire(): void {
    endWatch(this.response, failure(410, 'Expired', 'too old resource version'));
  }

  /** A backend ends its watches when the CRD changes or goes, and when it stops. */
  private async follow(name: string, source: Source, signal: AbortSignal): Promise<void> {
    // Some claimed objects, such as the namespace `default`, are never deleted, so their watches are not waited for.
    if (this.span.resource.origin !== 'claimed') source.consumer.followers.add(signal);
    while (!signal.aborted) {
      const isLastTry = !this.span.sources().has(name);
      await this.relay(name, source, signal).catch(() => undefined);
      this.opened(name);
      await sleep(PHASE_MS);
      this.refresh();
      if (isLastTry) break;
    }
    if (!signal.aborted) this.expire();
    source.consumer.followers.delete(signal);
  }

  private async relay(name: string, source: Source, signal: AbortSignal): Promise<void> {
    if (!this.cursor.has(name)) {
      const { items, position } = await listOne(this.span, source);
      signal.throwIfAborted();
      this.cursor.set(name, position);
      this.emit(items.map((object) => ({ type: 'ADDED', object })));
    }
    const query = { watch: 'true', allowWatchBookmarks: 'true', resourceVersion: this.cursor.get(name)!.version };
    const upstream = await (await source.consumer.backend!).master.open('GET', pathOf(this.span, query));
    this.opened(name);
    if (signal.aborted || upstream.statusCode !== 200) return void upstream.destroy();
    const end = () => upstream.destroy(new Error('The watch has ended'));
    signal.addEventListener('abort', end);
    try {
      for await (const line of createInterface({ input: upstream })) {
        signal.throwIfAborted();
        this.pass(name, source, JSON.parse(line));
      }
    } finally {
      signal.removeEventListener('abort', end);
      upstream.destroy();
    }
  }

  private opened(name: string): void {
    if (this.opening.delete(name) && this.opening.size === 0 && this.response.writableCorked) this.response.uncork();
  }

  private pass(name: string, { consumer, shows }: Source, { type, object }: any): void {
    if (type === 'ERROR') return this.expire();
    const count = this.cursor.get(name)!.count + Number(type === 'ADDED') - Number(type === 'DELETED');
    this.cursor.set(name, { version: object.metadata.resourceVersion, count });
    annotate(object, consumer.id);
    this.emit(type === 'DELETED' || (type !== 'BOOKMARK' && shows(object)) ? [{ type, object }] : []);
    if (count === 0) this.refresh();
  }

  /** In one write, so that a cut seldom parts an event from its bookmark. */
  private emit(events: object[]): void {
    if (this.response.writableEnded) return;
    const { apiVersion, kind } = this.span.resource;
    const metadata = { resourceVersion: this.cursors.keep(this.cursor) };
    const bookmarks = this.wantsBookmarks ? [{ type: 'BOOKMARK', object: { apiVersion, kind, metadata } }] : [];
    this.response.write([...events, ...bookmarks].map((event) => `${JSON.stringify(event)}\n`).join(''));
  }
}
