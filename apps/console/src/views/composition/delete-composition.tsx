import { Trash2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { api, C, F, rest } from '../../api/client';
import { conditionOf, counted } from '../../text/names';
import { DialogButton, DialogForm, useSnapshot } from '../../ui/dialog';
import { Tick, TypeToConfirm } from '../../ui/form';
import { Loaded } from '../../ui/loaded';
import { NamedChildren, readAllChildren, useNamedChildren } from './named-children';
import { whyNotAct, whyReadOnly, type Subject } from './subject';

function Deleting({ path, shown }: Subject): ReactNode {
  const header = { 'If-Match': useSnapshot(shown.etag) };
  const children = useNamedChildren(path, readAllChildren);
  const [orphans, setOrphans] = useState(shown.deletion === 'orphan');
  const remove = async (): Promise<string> => {
    await rest.DELETE(C, { params: { path, header, query: { children: orphans ? 'orphan' : undefined } } });
    return `${shown.name} is being deleted.`;
  };
  const fate = orphans || shown.mode === 'observe' ? 'leaves in place' : 'deletes';
  return (
    <DialogForm
      confirm="Delete"
      isDanger
      whyNot={children.data ? undefined : 'Its children are not listed yet.'}
      act={remove}
    >
      <Loaded query={children}>
        {(items) => (
          <>
            <p>
              This deletes <strong>{shown.name}</strong> from workspace <strong>{path.workspace}</strong>, and{' '}
              <strong>
                {fate} {counted(items.length, 'child', 'children')}
              </strong>
              .{fate === 'deletes' && ' One that is marked to be kept stays.'}
            </p>
            {items.length > 0 && <NamedChildren items={items} home={path.workspace} />}
          </>
        )}
      </Loaded>
      <Tick
        checked={orphans}
        disabled={shown.deletion === 'orphan'}
        onChange={({ target }) => setOrphans(target.checked)}
      >
        Leave the children in place, without Plumbline's marks
      </Tick>
      <TypeToConfirm name={shown.name} />
    </DialogForm>
  );
}

/** A fleet's or a root's composition can be deleted only once its fleet no longer selects it, or its deletion awaits an answer. */
function useIsReleased({ path: { tenant, workspace }, shown }: Subject): boolean {
  const params = { path: { tenant, fleet: shown.owner?.name ?? '' }, query: { spec: false } };
  const fleet = api.useQuery('get', F, { params }, { enabled: shown.owner?.type === 'fleet' && !whyNotAct(shown) });
  return (
    conditionOf(shown, 'Applied')?.reason === 'DeletionUnconfirmed' ||
    (fleet.data?.status.unmatched.includes(workspace) ?? false)
  );
}

export function DeleteButton(subject: Subject): ReactNode {
  const { shown } = subject;
  const isReleased = useIsReleased(subject);
  const whyNot = whyNotAct(shown) ?? (isReleased ? undefined : whyReadOnly(shown));
  return (
    <DialogButton text="Delete" title={`Delete ${shown.name}`} icon={Trash2} whyNot={whyNot}>
      <Deleting {...subject} />
    </DialogButton>
  );
}
