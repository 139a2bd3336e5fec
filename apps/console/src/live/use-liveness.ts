// Keeps a tenant's views fresh while the tab is visible, and tells whether they are.
import { useEffect, useState, useSyncExternalStore } from 'react';
import { queryClient } from '../api/cache';
import { isPassing } from '../api/failures';
import { refresh } from './refresher';
import { joinStream } from './shared-stream';
import { SILENCE_MS, type Pulse } from './stream';

export type Liveness =
  | { state: 'connecting' | 'live' }
  /** There is no stream, but reads succeed. */
  | { state: 'polling' }
  /** What is on show was read at `since`, and cannot be read again. */
  | { state: 'stale'; since: number };

function onVisibilityChange(listener: () => void): () => void {
  document.addEventListener('visibilitychange', listener);
  return () => document.removeEventListener('visibilitychange', listener);
}

const onCacheChange = (listener: () => void): (() => void) => queryClient.getQueryCache().subscribe(listener);

/** When the oldest thing on show was read, of those whose last read has failed. */
function staleSince(): number {
  const onShow = queryClient.getQueryCache().findAll({ type: 'active' });
  const stale = onShow.filter(({ state }) => state.data !== undefined && isPassing(state.error));
  return Math.min(...stale.map(({ state }) => state.dataUpdatedAt));
}

export function useLiveness(tenant: string): Liveness {
  const isVisible = useSyncExternalStore(onVisibilityChange, () => document.visibilityState === 'visible');
  const since = useSyncExternalStore(onCacheChange, staleSince);
  const [state, setState] = useState<'connecting' | 'live' | 'polling'>('connecting');

  useEffect(() => {
    if (!isVisible) return;
    const stop = new AbortController();
    // The tab that has the stream may freeze, and then cannot say that it is lost.
    const watchdog = (): number => window.setTimeout(() => setState('polling'), SILENCE_MS);
    let timer = watchdog();
    const report = (pulse: Pulse): void => {
      clearTimeout(timer);
      timer = watchdog();
      setState(pulse === 'lost' ? 'polling' : 'live');
      if (pulse !== 'alive') refresh();
    };
    joinStream(tenant, report, stop.signal);
    return () => {
      stop.abort();
      clearTimeout(timer);
      setState('connecting');
    };
  }, [tenant, isVisible]);

  return since < Infinity ? { state: 'stale', since } : { state };
}
