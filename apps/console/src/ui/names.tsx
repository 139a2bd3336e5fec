import type { ReactNode } from 'react';
import { InSteps } from './in-steps';

/** What a dialog's action concerns, one on each line. The children are list items. */
export function Names({ label = 'What goes', children }: { label?: string; children: ReactNode[] }): ReactNode {
  return (
    <InSteps items={children} step={200}>
      {(some) => (
        <ul className="names" tabIndex={0} aria-label={label}>
          {some}
        </ul>
      )}
    </InSteps>
  );
}
