import { RefreshCw, Upload } from 'lucide-react';
import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { useLinks } from '../../addresses/links';
import { bodyOf, C, rest } from '../../api/client';
import type { CompositionDetail } from '../../api/types';
import { conditionOf, sentence } from '../../text/names';
import { ActionButton } from '../../ui/action-button';
import { Button } from '../../ui/button';
import { DialogButton, DialogForm } from '../../ui/dialog';
import { PauseButtons, type Pausable } from '../workspace/pausing';
import { DeleteButton } from './delete-composition';
import { whyNotAct, whyNotChange, type Subject } from './subject';

function afterPause({ workspacePause, deletion, mode }: CompositionDetail): string {
  if (workspacePause)
    return `Workspace ${workspacePause.workspace} is paused too, so nothing is written until that pause ends.`;
  if (deletion) return 'Its deletion goes on.';
  if (mode === 'observe') return 'It only observes, so nothing is written.';
  if (mode === 'report') return 'A revision that waits is applied. It only reports edits, so it reverts none.';
  return 'A revision that waits is applied, and the edits that stand are reverted at once. To keep one, accept it first.';
}

export function Actions(subject: Subject): ReactNode {
  const { path, shown } = subject;
  const params = { path };
  const [, navigate] = useLocation();
  const applyAddress = useLinks().apply(path.workspace, path.composition);
  const pausable: Pausable = {
    name: shown.name,
    pause: shown.pause,
    afterwards: afterPause(shown),
    filter: { workspace: [path.workspace], composition: [path.composition] },
    readPause: async () => (await bodyOf(rest.GET(`${C}/overview`, { params }))).pause,
    start: (body) => rest.POST(`${C}/pause`, { params, body }),
    end: () => rest.POST(`${C}/resume`, { params, body: {} }),
  };
  const stalled = conditionOf(shown, 'Stalled');
  const reconcile = async (): Promise<string> => {
    await rest.POST(`${C}/reconcile`, { params, body: {} });
    return `A pass of ${shown.name} is asked for.`;
  };
  return (
    <>
      <Button look="primary" icon={Upload} whyNot={whyNotChange(shown)} onClick={() => navigate(applyAddress)}>
        Apply YAML
      </Button>
      <PauseButtons subject={pausable} whyNot={whyNotAct(shown)} />
      {stalled?.reason === 'HookFailed' ? (
        <DialogButton text="Reconcile" title="Run the failed hook again" icon={RefreshCw} whyNot={whyNotAct(shown)}>
          <DialogForm confirm="Run it again" act={reconcile}>
            <p>{sentence(stalled.message)}</p>
          </DialogForm>
        </DialogButton>
      ) : (
        <ActionButton icon={RefreshCw} whyNot={whyNotAct(shown)} act={reconcile}>
          Reconcile
        </ActionButton>
      )}
      <DeleteButton {...subject} />
    </>
  );
}
