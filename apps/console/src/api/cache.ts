// What has been read, and when it is read again.
import { keepPreviousData, QueryClient } from '@tanstack/react-query';
import { hasStatus, isPassing } from './failures';

/** Not every change is an entry of the history, such as one child's readiness, so what is on show is also polled. */
export const POLL_MS = 15_000;

export const queryClient = new QueryClient({
  defaultOptions: {
    // The browser's idea of being offline says nothing of a service on loopback or in a private network.
    queries: {
      networkMode: 'always',
      refetchInterval: POLL_MS,
      retry: (failures, error) => failures < 1 && isPassing(error) && !hasStatus(error, 429),
    },
    mutations: { networkMode: 'always' },
  },
});

/** For a list, which stays on show while its next page or filter loads. */
export const LISTING = { placeholderData: keepPreviousData } as const;

/** For what a person reads before they act, such as a plan. It must not change under their eyes. */
export const ONCE = {
  staleTime: 'static',
  gcTime: 0,
  refetchInterval: false,
  refetchOnWindowFocus: false,
  retry: false,
} as const;

export const PAGE_SIZE = 50;
