// List, then watch, for as long as it takes. A watch that is cut resumes from its last version, and so misses nothing. One
// that cannot is reported as a gap, and is followed by a new list.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Readable } from 'node:stream';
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
/** Watches begin short, so that a proxy which drops idle connections in silence is found out soon. */
const FIRST_WATCH_SECONDS = 45;
/** The server sends a bookmark 2 s before it ends a watch, so a shorter watch would get none. */
const MIN_WATCH_SECONDS = 3;
/** For this long, a watch that fails to resume is tried again before that counts as a gap. */
const RESUME_PATIENCE_MS = 5000;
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
  /** The watch has ended before its time, and will resume. That is all that kcp says as it deletes a workspace. */
  cut?(): void;
  failed(error: KubeError): void;
}

const eventSchema = z.compile(z.object({ type: z.string(), object: z.unknown() }));
const bookmarkSchema = z.object({ metadata: z.object({ resourceVersion: z.string().max(253) }) });
const failureSchema = z.object({ code: z.number() });

function parseEvent(line: Buffer): z.infer<typeof eventSchema> {
  try {
    return eventSchema.parse(JSON.parse(line.toString()));
  } catch {
    throw new KubeError('Unreachable', 'a watch event is malformed'); // The parser's message would quote it.
  }
}

/** What a proxy gives, or a server that is busy for a moment. An address that refuses connections is down. */
function isPassing(error: KubeError): boolean {
  return error.mayStillLand || failedWith(error, 'ServerError', 'Timeout', 'Throttled');
}

export class Watch {
  private readonly stopper = new AbortController();
  /** Where to resume. It is empty until a list has ended and its watch has opened. */
  private resourceVersion = '';
  /** The longest that a watch is asked to last. See `adaptLength`. */
  private seconds = FIRST_WATCH_SECONDS;
  /** When the first of the tries failed that have failed in a row. */
  private failingSince?: number;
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
        this.failingSince = undefined;
        failures = 0;
        waitMs = began + MIN_CYCLE_MS - performance.now();
      } catch (caught) {
        if (signal.aborted) return;
        const error = caught instanceof KubeError ? caught : new KubeError('ServerError', messageOf(caught));
        if (this.mayResumeAfter(error)) {
          this.handlers.cut?.();
          waitMs = Math.max(began + MIN_CYCLE_MS - performance.now(), error.retryAfterMs ?? 0);
        } else {
          failures = performance.now() - began > MAX_BACKOFF_MS ? 1 : failures + 1;
          this.giveUpVersion(error, failures);
          waitMs = backoffMs(failures, 250, MAX_BACKOFF_MS, error.retryAfterMs);
        }
      }
      if (waitMs <= 0 || signal.aborted) continue;
      this.pause = new AbortController();
      await sleep(waitMs, undefined, { signal: this.pause.signal }).catch(() => undefined);
    }
  }

  private mayResumeAfter(error: KubeError): boolean {
    if (!this.resourceVersion || !isPassing(error)) return false;
    const now = performance.now();
    this.failingSince ??= now;
    return now + (error.retryAfterMs ?? 0) < this.failingSince + RESUME_PATIENCE_MS;
  }

  /** After an outage the version is not trusted: a server whose etcd was restored would take it, and send nothing. */
  private giveUpVersion(error: KubeError, failures: number): void {
    this.resourceVersion = '';
    if (failedWith(error, 'KindNotFound')) this.connection.discovery.forget(this.selection.apiVersion);
    // An expired version is no outage: the list that follows at once misses nothing that still stands.
    if (error.reason !== 'Expired' || failures > 1) this.handlers.failed(error);
  }

  private async cycle(): Promise<void> {
    const { connection, selection, stopper } = this;
    const resourceVersion = this.resourceVersion || (await this.list());
    const resource = await connection.discovery.require(selection.apiVersion, selection.kind);
    const timeoutSeconds = Math.max(Math.round(this.seconds * (0.75 + Math.random() / 4)), MIN_WATCH_SECONDS);
    const query = queryOf({
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion,
      labelSelector: selection.labelSelector,
      fieldSelector: selection.fieldSelector,
      timeoutSeconds,
    });
    const path = collectionPath(resource, selection.namespace) + query;
    let hasOpened = false;
    const consume = (response: Readable): Promise<void> => {
      hasOpened = true;
      // The list counts as synced only once the watch is open, since a credential may be allowed to list but not to watch.
      if (!this.resourceVersion) this.handlers.synced(resourceVersion);
      this.resourceVersion = resourceVersion;
      return this.follow(response);
    };
    const request = { verb: 'watch', path, timeoutMs: timeoutSeconds * 1000 + GRACE_MS } as const;
    const askedAt = performance.now();
    const isEarly = (): boolean => performance.now() - askedAt < timeoutSeconds * 1000;
    try {
      await connection.watch(request, consume, stopper.signal);
      if (isEarly()) this.handlers.cut?.();
    } finally {
      const lastedMs = performance.now() - askedAt;
      if (lastedMs > MIN_CYCLE_MS) {
        this.adaptLength(timeoutSeconds, lastedMs / 1000);
        if (hasOpened) this.failingSince = undefined;
      }
    }
  }

  /**
   * The server sends a bookmark once a minute, and just before it ends a watch. A proxy that cuts idle connections sooner
   * would let none through, so the version of a quiet watch would grow old and expire. After a cut we therefore ask for
   * watches that end before the next, and lengthen them again while none is cut. A watch that has died in silence does not
   * tell when, so the next is half as long.
   */
  private adaptLength(askedSeconds: number, lastedSeconds: number): void {
    let seconds = 1.2 * this.seconds;
    if (lastedSeconds < askedSeconds) seconds = 0.9 * lastedSeconds;
    if (lastedSeconds > askedSeconds + GRACE_MS / 1000 - 1) seconds = askedSeconds / 2;
    this.seconds = Math.min(Math.max(seconds, MIN_WATCH_SECONDS), WATCH_SECONDS);
  }

  /** Returns the list's version. */
  private list(): Promise<string> {
    const { connection, selection, stopper } = this;
    this.handlers.listing();
    return connection.limitingLists(selection.apiVersion, selection.kind, async () => {
      stopper.signal.throwIfAborted();
      let version = '';
      for await (const { objects, resourceVersion } of listPages(connection, selection)) {
        stopper.signal.throwIfAborted();
        await mapPaced(objects, (object) => this.handlers.listed(object));
        version = resourceVersion;
      }
      return version;
    });
  }

  private async follow(response: Readable): Promise<void> {
    // The pieces of the line that has not ended yet.
    let pieces: Buffer[] = [];
    let bytes = 0;
    try {
      for await (const chunk of response as AsyncIterable<Buffer>) {
        let rest = chunk;
        let events = 0;
        for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
          this.dispatch(Buffer.concat([...pieces, rest.subarray(0, end)]));
          this.failingSince = undefined;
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
    } catch (error) {
      // A watch that is cut between two events has worked. One that is cut within the same event each time never will.
      if (error === response.errored && !bytes) this.failingSince = undefined;
      throw error;
    }
    if (bytes) throw new KubeError('Unreachable', 'the watch ended within an event');
  }

  private dispatch(line: Buffer): void {
    const { type, object } = parseEvent(line);
    if (type === 'ERROR') throw errorOfReply(parseReply(failureSchema, object).code, JSON.stringify(object));
    const whole = type === 'BOOKMARK' ? undefined : objectOfReply(object, this.selection);
    if (whole) this.handlers[type === 'DELETED' ? 'left' : 'changed'](whole);
    this.resourceVersion = (whole ?? parseReply(bookmarkSchema, object)).metadata.resourceVersion!;
  }
}
