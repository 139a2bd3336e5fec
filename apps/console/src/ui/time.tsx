import { useSyncExternalStore, type ReactNode } from 'react';
import { exactTime, relativeTime } from '../text/times';

const TICK_MS = 10_000;

const listeners = new Set<() => void>();
setInterval(() => listeners.forEach((listener) => listener()), TICK_MS);

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** The time, in steps of ten seconds. It is never behind, so what has just happened is not shown as still to come. */
export function useNow(): number {
  return useSyncExternalStore(subscribe, () => Math.ceil(Date.now() / TICK_MS) * TICK_MS);
}

/** Says how long ago, or with `isExact` when, in the browser's time zone. The other is its tooltip. */
export function Time({ at, isExact }: { at: string; isExact?: boolean }): ReactNode {
  const time = new Date(at);
  const [exact, relative] = [exactTime(time), relativeTime(time.getTime(), useNow())];
  return (
    <time dateTime={at} title={`${isExact ? relative : exact} (${at})`}>
      {isExact ? exact : relative}
    </time>
  );
}
