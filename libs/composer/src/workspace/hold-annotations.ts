// Makes a child's hold annotation say what is on record. No revert waits for that, and no hold depends on it.
import { setTimeout as sleep } from 'node:timers/promises';
import { getObject, KubeError, patchObject } from '@plumbline/kube';
import { HOLD_ANNOTATION, type ChildRef, type Log } from '@plumbline/model';
import { Chore } from '../chore';
import type { LogSubject } from '../failure-log';
import type { ProbedTarget } from './target';

/** Between two rounds, so that a controller which keeps setting its own value gets no tight loop. */
const REST_MS = 250;
const PAUSED_RETRY_MS = 5000;

export interface Rewrite {
  target: ProbedTarget;
  compositionId: string;
  child: ChildRef;
  /** Undefined stands for no annotation. */
  from: string | undefined;
  to: string | undefined;
}

async function send({ target, child, from, to }: Rewrite): Promise<void> {
  const live = await getObject(target.connection, child);
  if (!live || live.metadata.uid !== child.uid || live.metadata.annotations?.[HOLD_ANNOTATION] !== from) return;
  await patchObject(target.connection, live, { metadata: { annotations: { [HOLD_ANNOTATION]: to ?? null } } });
}

export class HoldAnnotations {
  private readonly waiting = new Map<string | undefined, Rewrite>();
  private readonly chore: Chore;

  /** `mayWrite` says whether the lease holds and nothing is paused. */
  constructor(
    private readonly mayWrite: (rewrite: Rewrite) => Promise<boolean>,
    log: Log,
    subject: LogSubject,
  ) {
    this.chore = new Chore(() => this.flush(), log, subject);
  }

  /** Replaces what an earlier look at the child asked for. */
  set(rewrite: Rewrite): void {
    this.waiting.delete(rewrite.child.uid);
    if (rewrite.from === rewrite.to) return;
    this.waiting.set(rewrite.child.uid, rewrite);
    this.chore.trigger();
  }

  stop(): void {
    this.waiting.clear();
    this.chore.stop();
  }

  private async flush(): Promise<number | undefined> {
    const errors: unknown[] = [];
    for (const rewrite of [...this.waiting.values()]) {
      if (!rewrite.target.isReachable || !(await this.mayWrite(rewrite))) continue;
      try {
        if (this.isNewest(rewrite)) await send(rewrite);
      } catch (error) {
        errors.push(error);
        if (!(error instanceof KubeError) || error.type !== 'permanent') continue;
      }
      if (this.isNewest(rewrite)) this.waiting.delete(rewrite.child.uid);
    }
    await sleep(REST_MS, undefined, { ref: false });
    if (errors.length) throw errors[0];
    return this.waiting.size ? PAUSED_RETRY_MS : undefined;
  }

  private isNewest(rewrite: Rewrite): boolean {
    return this.waiting.get(rewrite.child.uid) === rewrite;
  }
}
