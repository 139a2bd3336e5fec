import type { ReactNode } from 'react';
import { bodyOf, C, rest } from '../../api/client';
import type { Child, CompositionPath } from '../../api/types';
import { childKey, counted } from '../../text/names';
import { DialogButton, DialogForm, useSnapshot } from '../../ui/dialog';
import { Loaded } from '../../ui/loaded';
import { NamedChildren, readAllChildren, useNamedChildren } from './named-children';
import { whyNotAct, type Subject } from './subject';

async function readWaiting(path: CompositionPath): Promise<Child[]> {
  return (await readAllChildren(path, true)).filter(({ reason }) => reason === 'PruneUnconfirmed');
}

function Confirming({ path, shown }: Subject): ReactNode {
  const header = { 'If-Match': useSnapshot(shown.etag) };
  const waiting = useNamedChildren(path, readWaiting);
  const confirm = async (): Promise<string> => {
    // A live object that a blueprint reads can widen the prune with no new revision.
    const named = new Set(waiting.data?.map(childKey));
    if ((await readWaiting(path)).some((child) => !named.has(childKey(child))))
      throw new Error('More children wait than are named here, so nothing was done. Open this again to see them.');
    const { children } = await bodyOf(rest.POST(`${C}/confirm-prune`, { params: { path, header }, body: {} }));
    return `The prune of ${counted(children.length, 'child', 'children')} goes on.`;
  };
  return (
    <DialogForm
      confirm="Delete them"
      isDanger
      whyNot={waiting.data?.length ? undefined : 'No child is named.'}
      act={confirm}
    >
      <Loaded query={waiting}>
        {(children) => (
          <>
            <p>This deletes {counted(children.length, 'object')}. To call the prune off, undo its cause instead.</p>
            <NamedChildren items={children} home={path.workspace} />
          </>
        )}
      </Loaded>
    </DialogForm>
  );
}

export function ConfirmPruneButton(subject: Subject): ReactNode {
  return (
    <DialogButton
      text="Confirm the prune"
      title={`Confirm the prune of ${subject.shown.name}`}
      whyNot={whyNotAct(subject.shown)}
    >
      <Confirming {...subject} />
    </DialogButton>
  );
}
