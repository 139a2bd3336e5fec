import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { ONCE } from '../../api/cache';
import { bodyOf, C, rest } from '../../api/client';
import { readAll } from '../../api/pages';
import type { Child, CompositionPath } from '../../api/types';
import { checkNoMoreGoes } from '../../plans/losses';
import { childKey, childName, childPlace, counted } from '../../text/names';
import { DialogButton, DialogForm, useSnapshot } from '../../ui/dialog';
import { Loaded } from '../../ui/loaded';
import { Names } from '../../ui/names';
import { whyNotAct, type Subject } from './subject';

async function readWaiting(path: CompositionPath): Promise<Child[]> {
  const children = await readAll((paging) =>
    rest.GET(`${C}/children`, { params: { path, query: { attention: true, ...paging } } }),
  );
  return children.filter(({ reason }) => reason === 'PruneUnconfirmed');
}

function Confirming({ path, shown }: Subject): ReactNode {
  const header = { 'If-Match': useSnapshot(shown.etag) };
  const waiting = useQuery({ queryKey: ['waiting prune', path], queryFn: () => readWaiting(path), ...ONCE });
  const confirm = async (): Promise<string> => {
    // A live object that a blueprint reads can widen the prune with no new revision.
    await checkNoMoreGoes(waiting.data!, readWaiting(path), (children) => children.map(childKey));
    const { children } = await bodyOf(rest.POST(`${C}/confirm-prune`, { params: { path, header }, body: {} }));
    return `The prune of ${counted(children.length, 'child', 'children')} goes on.`;
  };
  const itemOf = (child: Child): ReactNode => {
    const place = childPlace(child, path.workspace);
    return (
      <li key={childKey(child)}>
        {childName(child)} <span className="muted">{place && `in ${place}`}</span>
      </li>
    );
  };
  return (
    <DialogForm
      confirm="Prune them"
      isDanger
      whyNot={waiting.data?.length ? undefined : 'No child is named.'}
      act={confirm}
    >
      <Loaded query={waiting}>
        {(children) => (
          <>
            <p>
              This prunes {counted(children.length, 'object')}. Each is deleted, unless a mark or its kind keeps it, as
              for a Namespace or a volume claim. A Namespace that is deleted takes all in it along. To call the prune
              off, undo its cause instead.
            </p>
            <Names>{children.map(itemOf)}</Names>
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
