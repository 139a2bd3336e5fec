import type { ReactNode } from 'react';
import { PauseNote } from '../workspace/pausing';
import type { Subject } from './subject';

/** The pauses that bind a composition: its own, which `subject` names, and a workspace's. */
export function PauseNotes({ shown, subject }: { shown: Subject['shown']; subject?: string }): ReactNode {
  const { pause, workspacePause } = shown;
  return (
    <>
      {pause && <PauseNote subject={subject} pause={pause} />}
      {workspacePause && (
        <PauseNote subject={`Workspace ${workspacePause.workspace} is paused`} pause={workspacePause} />
      )}
    </>
  );
}
