import type { ReactNode } from 'react';
import type { CompositionDetail } from '../../api/types';
import { Callout } from '../../ui/callout';

/** A plan knows only the children that exist as it is made, and a revision can create some up to the write itself. */
export function UnderWay({ shown }: { shown: CompositionDetail }): ReactNode {
  const { generation, mode, status, pause, workspacePause } = shown;
  if (status.appliedGeneration === generation || mode === 'observe' || pause || workspacePause) return null;
  return (
    <Callout tone="info">
      Revision {generation} is not applied in full, and what it still creates may be pruned too. Pause the composition
      first for a plan that holds.
    </Callout>
  );
}
