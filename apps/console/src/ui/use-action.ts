import { useMutation } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';
import { queryClient } from '../api/cache';
import { notify } from './notices';

export const ACTION_KEY = ['action'];

export interface Action<Input> {
  start(input: Input): void;
  isBusy: boolean;
  error: Error | null;
}

/** A change that a person asks for. `act` returns what it has done, in words. It never runs twice at once. */
export function useAction<Input>(
  act: (input: Input) => Promise<string>,
  onDone?: (isStillShown: boolean) => void,
): Action<Input> {
  const isRunning = useRef(false);
  const isShown = useRef(true);
  useEffect(() => () => void (isShown.current = false), []);
  const { mutate, isPending, error } = useMutation({
    mutationKey: ACTION_KEY,
    mutationFn: act,
    gcTime: 0,
    onSuccess(done) {
      notify(done);
      onDone?.(isShown.current);
    },
    onError(failure) {
      // Its dialog has been closed meanwhile.
      if (!isShown.current) notify(`That has failed: ${failure.message}`);
    },
    onSettled() {
      isRunning.current = false;
      void queryClient.invalidateQueries();
    },
  });
  const start = (input: Input): void => {
    if (isRunning.current) return;
    isRunning.current = true;
    mutate(input);
  };
  return { start, isBusy: isPending, error };
}
