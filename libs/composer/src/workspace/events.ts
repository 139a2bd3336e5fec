// Sends Warning Events about children. They wait while reverts go on, so as to take none of the workspace's request rate
// from those. An Event that fails is logged and dropped.
import { applyOwn } from '@plumbline/kube';
import {
  digestOf,
  FIELD_MANAGER,
  HOLD_ANNOTATION,
  storableText,
  type ChildRef,
  type KubeObject,
  type Log,
} from '@plumbline/model';
import { logFailure, type LogSubject } from '../failure-log';
import { againIn, Loop, RETRY, type WorkResult } from '../loop';
import type { ProbedTarget } from './target';

/** Events are sent once no revert has come for this long, or once they have waited for `MAX_WAIT_MS`. */
const QUIET_MS = 200;
const MAX_WAIT_MS = 30_000;
const MAX_WAITING = 10_000;

export interface ChildEvent {
  target: ProbedTarget;
  compositionId: string;
  child: ChildRef;
  reason: 'ChildEditReverted' | 'HoldRefused';
  message: string;
  /** How often this has happened to the child in all. */
  count: number;
  /** In epoch milliseconds. */
  at: number;
}

/** One Event for each child and reason, so that repeats are counted and not multiplied. */
function eventOf({ child, reason, message, count, at }: ChildEvent): KubeObject {
  const { workspace: _workspace, ...involvedObject } = child;
  const name = `plumbline.${Buffer.from(digestOf([involvedObject, reason]), 'base64url').toString('hex')}`;
  const time = new Date(at).toISOString();
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name, namespace: child.namespace ?? 'default' },
    involvedObject,
    type: 'Warning',
    reason,
    message: `${storableText(message, 800)}. To hold an edit, set the annotation ${HOLD_ANNOTATION} to an RFC 3339 time, or a duration such as 2h`,
    source: { component: FIELD_MANAGER },
    count,
    lastTimestamp: time,
  };
}

export class EventOutbox {
  private readonly waiting = new Map<string, ChildEvent>();
  /** On the monotonic clock. */
  private lastRevertAt = -Infinity;
  private readonly loop: Loop;

  /** `mayWrite` says whether the lease holds and nothing is paused. */
  constructor(
    private readonly mayWrite: (event: ChildEvent) => Promise<boolean>,
    log: Log,
    subject: LogSubject,
  ) {
    this.loop = new Loop({
      work: () => this.flush(),
      // The Event that has failed is gone, so the retry goes on with the next.
      retry: RETRY.after(0),
      logFailure: (error) => logFailure(log, subject, 'an Event was not written', error),
    });
  }

  add(event: ChildEvent): void {
    if (this.waiting.size < MAX_WAITING) this.waiting.set(`${event.reason} ${event.child.uid}`, event);
    this.postpone();
    this.loop.wake(QUIET_MS);
  }

  /** Makes the Events wait, because a revert is under way. */
  postpone(): void {
    this.lastRevertAt = performance.now();
  }

  stop(): void {
    this.waiting.clear();
    this.loop.stop();
  }

  private async flush(): Promise<WorkResult> {
    for (const [key, event] of this.waiting) {
      const isQuiet = performance.now() - this.lastRevertAt >= QUIET_MS;
      const isOverdue = Date.now() - event.at >= MAX_WAIT_MS;
      if (!isQuiet && !isOverdue) return againIn(QUIET_MS / 2);
      this.waiting.delete(key);
      await this.send(event);
    }
    return 'done';
  }

  private async send(event: ChildEvent): Promise<void> {
    if (event.target.isReachable && (await this.mayWrite(event)))
      await applyOwn(event.target.connection, eventOf(event));
  }
}
