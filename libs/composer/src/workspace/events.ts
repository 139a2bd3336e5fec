// Warning Events about children. They wait while reverts go on, and one that fails is logged and dropped.
import { applyOwn } from '@plumbline/kube';
import {
  digestOf,
  FIELD_MANAGER,
  HOLD_ANNOTATION,
  storableText,
  type ChildRef,
  type KubeObject,
} from '@plumbline/model';
import type { ProbedTarget } from './target';

const QUIET_MS = 200;
const MAX_WAIT_MS = 30_000;
const MAX_WAITING = 10_000;

export interface ChildEvent {
  target: ProbedTarget;
  compositionId: string;
  child: ChildRef;
  reason: 'ChildEditReverted' | 'HoldRefused';
  message: string;
  /** Of all such Events about this child. */
  count: number;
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
  private lastRevertAt = 0;
  private timer?: NodeJS.Timeout;

  /** `mayWrite` says whether the lease holds and nothing is paused. */
  constructor(
    private readonly mayWrite: (event: ChildEvent) => Promise<boolean>,
    private readonly onFailure: (error: unknown) => void,
  ) {}

  add(event: ChildEvent): void {
    if (this.waiting.size < MAX_WAITING) this.waiting.set(`${event.reason} ${event.child.uid}`, event);
    this.postpone();
    this.timer ??= setTimeout(() => void this.flush(), QUIET_MS);
  }

  /** A revert is under way. */
  postpone(): void {
    this.lastRevertAt = Date.now();
  }

  stop(): void {
    this.waiting.clear();
    clearTimeout(this.timer);
  }

  private async flush(): Promise<void> {
    for (const [key, event] of this.waiting) {
      const now = Date.now();
      if (now - this.lastRevertAt < QUIET_MS && now - event.at < MAX_WAIT_MS) break;
      this.waiting.delete(key);
      await this.send(event).catch(this.onFailure);
    }
    this.timer = this.waiting.size ? setTimeout(() => void this.flush(), QUIET_MS / 2) : undefined;
  }

  private async send(event: ChildEvent): Promise<void> {
    if (event.target.isReachable && (await this.mayWrite(event)))
      await applyOwn(event.target.connection, eventOf(event));
  }
}
