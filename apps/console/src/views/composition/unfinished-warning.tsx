import type { ReactNode } from 'react';
import type { CompositionDetail } from '../../api/types';
import { Callout } from '../../ui/callout';

/** A plan knows only the children that exist as it is made. */
export function UnfinishedWarning({ shown: { generation, mode, status } }: { shown: CompositionDetail }): ReactNode {
  if (status.appliedGeneration === generation || mode === 'observe') return null;
  return (
    <Callout tone="info">
      Revision {generation} is not applied in full. If it creates more objects before you confirm, those that the new
      spec lacks are pruned too.
    </Callout>
  );
}
