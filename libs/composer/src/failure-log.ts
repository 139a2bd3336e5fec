// Logs failures that are tried again. One kind of failure gets one line a minute for each subject, however often it comes.
import { LRUCache } from 'lru-cache';
import { KubeError } from '@plumbline/kube';
import { messageOf, storableText, type Log } from '@plumbline/model';
import { isUnavailable, type RegisteredWorkspace } from '@plumbline/store';

const QUIET_MS = 60_000;

export interface LogSubject {
  tenant?: string;
  workspace?: string;
  publication?: string;
  fleet?: string;
  subscription?: string;
  composition?: string;
  child?: string;
}

export function logSubjectOf({ tenant, name }: RegisteredWorkspace): { tenant: string; workspace: string } {
  return { tenant, workspace: name };
}

const recent = new LRUCache<string, { loggedAt: number; leftOut: number }>({ max: 10_000 });

/** Outages have lines of their own, and a conflict is only a race that the next try decides. */
function isNews(error: unknown): boolean {
  return error instanceof KubeError ? !error.isOutage && error.type !== 'conflict' : !isUnavailable(error);
}

/** The log line of a loop whose work has no more specific one. */
export function logStepFailure(log: Log, subject: LogSubject): (error: unknown) => void {
  return (error) => logFailure(log, subject, 'a step failed', error);
}

/** Give `cause` where the server's own text may quote a secret. It is called only for a line that is written. */
export function logFailure(log: Log, subject: LogSubject, what: string, error: unknown, cause?: () => string): void {
  if (!isNews(error)) return;
  const reason = error instanceof KubeError ? error.reason : undefined;
  const key = JSON.stringify([{ ...subject, child: undefined }, what, reason]);
  const last = recent.get(key);
  if (last && performance.now() - last.loggedAt < QUIET_MS) {
    last.leftOut += 1;
    return;
  }
  recent.set(key, { loggedAt: performance.now(), leftOut: 0 });
  const fields = { ...subject, reason, cause: storableText(cause?.() ?? messageOf(error), 1000) };
  log[reason ? 'warn' : 'error']({ ...fields, leftOut: last?.leftOut || undefined }, what);
}
