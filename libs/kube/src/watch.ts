// List, then watch, for as long as it takes. Every gap is reported, and is followed by a new list.
import { setTimeout as sleep } from 'node:timers/promises';
import type { IncomingMessage } from 'node:http';
import { z } from 'zod';
import { mapPaced, messageOf, type KubeObject } from '@plumbline/model';
import { backoffMs } from './backoff';
import type { Connection } from './connection';
import { errorOfReply, failedWith, KubeError } from './kube-error';
import { collectionPath, listPages, queryOf, type Selection } from './objects';
import { objectOfReply, parseReply } from './replies';

const MAX_EVENT_BYTES = 16 * 1024 * 1024;
/** What an event counts for at least against the watch's rate: a small one costs as much to check. */
const MIN_EVENT_BYTES = 2048;
const NEWLINE = 10;
/** The server ends a watch after this, so one that outlasts it has died in silence. */
const WATCH_SECONDS = 240;
const CUT_SHORT_MS = 170_000;
const GRACE_MS = 15_000;
const MIN_CYCLE_MS = 1000;
const MAX_BACKOFF_MS = 10_000;

export interface WatchHandlers {
  /** A list begins. Its objects follow through `listed`, and `synced` ends it. */
  listing(): void;
  listed(object: KubeObject): void;
  synced(resourceVersion: string): void;
  changed(object: KubeObject): void;
  /** The object is deleted, or has only lost the label that the watch selects. */
  left(object: KubeObject): void;
  /** The server has ended the watch before its time, with no error. That is all that kcp says as it deletes a workspace. */
  cut?(): void;
  failed(error: KubeError): void;
}

const eventSchema = z.object({ type: z.string(), object: z.unknown() });
const bookmarkSchema = z.object({ metadata: z.object({ resourceVersion: z.string().max(253) }) });
const failureSchema = z.object({ code: z.number() });

function parseEvent(line: Buffer): z.infer<typeof eventSchema> {
  try {
    return eventSchema.parse(JSON.parse(line.toString()));
  } catch {
    throw new KubeError('Unreachable', 'a watch event is malformed'); // The parser's message would quote it.
  }
}

export class Watch {
  private readonly stopper = new AbortController();
  private resourceVersion = '';
  private pause?: AbortController;

  constructor(
    private readonly connection: Connection,
    private readonly selection: Selection,
    private readonly handlers: WatchHandlers,
  ) {
    void this.run();
  }

  stop(): void {
    this.stopper.abort();
    this.wake();
  }

  /** Cuts short the wait before the next try. */
  wake(): void {
    this.pause?.abort();
  }

  private async run(): Promise<void> {
    const { signal } = this.stopper;
    let failures = 0;
    while (!signal.aborted) {
      const began = performance.now();
      let waitMs: number;
      try {
        await this.cycle();
        if (performance.now() - began < CUT_SHORT_MS) this.handlers.cut?.();
        failures = 0;
        waitMs = began + MIN_CYCLE_MS - performance.now();
      } catch (caught) {
        if (signal.aborted) return;
        const error = caught instanceof KubeError ? caught : new KubeError('ServerError', messageOf(caught));
        this.resourceVersion = '';
        failures = performance.now() - began > MAX_BACKOFF_MS ? 1 : failures + 1;
        if (failedWith(error, 'KindNotFound')) this.connection.discovery.forget(this.selection.apiVersion);
        // An expired version is no outage: the list that follows at once misses nothing that still stands.
        if (error.reason !== 'Expired' || failures > 1) this.handlers.failed(error);
        waitMs = backoffMs(failures, 250, MAX_BACKOFF_MS, error.retryAfterMs);
      }
      if (waitMs <= 0 || signal.aborted) continue;
      this.pause = new AbortController();
      await sleep(waitMs, undefined, { signal: this.pause.signal }).catch(() => undefined);
    }
  }

  private async cycle(): Promise<void> {
    const { connection, selection, stopper } = this;
    const relisted = !this.resourceVersion;
    if (relisted) {
      this.handlers.listing();
      await connection.limitingLists(selection.apiVersion, selection.kind, () => this.list());
    }
    const resource = await connection.discovery.require(selection.apiVersion, selection.kind);
    const timeoutSeconds = Math.round(WATCH_SECONDS * (0.75 + Math.random() / 4));
    const query = queryOf({
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion: this.resourceVersion,
      labelSelector: selection.labelSelector,
      fieldSelector: selection.fieldSelector,
      timeoutSeconds,
    });
    const path = collectionPath(resource, selection.namespace) + query;
    const consume = (response: IncomingMessage): Promise<void> => {
      // The list counts as synced only once the watch is open, since a credential may be allowed to list but not to watch.
      if (relisted) this.handlers.synced(this.resourceVersion);
      return this.follow(response);
    };
    await connection.stream(
      { verb: 'watch', path, timeoutMs: timeoutSeconds * 1000 + GRACE_MS },
      consume,
      stopper.signal,
    );
  }

  private async list(): Promise<void> {
    this.stopper.signal.throwIfAborted();
    for await (const { objects, resourceVersion } of listPages(this.connection, this.selection)) {
      this.stopper.signal.throwIfAborted();
      await mapPaced(objects, (object) => this.handlers.listed(object));
      this.resourceVersion = resourceVersion;
    }
  }

  private async follow(response: IncomingMessage): Promise<void> {
    // The pieces of the line that has not ended yet.
    let pieces: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of response as AsyncIterable<Buffer>) {
      let rest = chunk;
      let events = 0;
      for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
        this.dispatch(Buffer.concat([...pieces, rest.subarray(0, end)]));
        pieces = [];
        bytes = 0;
        rest = rest.subarray(end + 1);
        events += 1;
      }
      pieces.push(rest);
      bytes += rest.length;
      if (bytes > MAX_EVENT_BYTES)
        throw new KubeError('ReplyTooLarge', `a watch event is over the limit of ${MAX_EVENT_BYTES} bytes`);
      await this.connection.watchRate.spend(Math.max(chunk.length, events * MIN_EVENT_BYTES));
    }
  }

  private dispatch(line: Buffer): void {
    const { type, object } = parseEvent(line);
    if (type === 'ERROR') throw errorOfReply(parseReply(failureSchema, object).code, JSON.stringify(object));
    if (type === 'DELETED') this.handlers.left(objectOfReply(object, this.selection));
    else if (type !== 'BOOKMARK') this.handlers.changed(objectOfReply(object, this.selection));
    this.resourceVersion = parseReply(bookmarkSchema, object).metadata.resourceVersion;
  }
}
