import type { ReactNode } from 'react';
import { Button, type ButtonProps } from './button';
import { notify } from './notices';
import { useAction } from './use-action';

/** A button that acts at once. `act` returns what it has done, in words. */
export function ActionButton({ act, ...button }: ButtonProps & { act(): Promise<string> }): ReactNode {
  const action = useAction<void>(() =>
    act().catch((error: Error) => {
      notify(`That has failed: ${error.message}`);
      throw error;
    }),
  );
  return <Button {...button} isBusy={action.isBusy} onClick={() => action.start()} />;
}
