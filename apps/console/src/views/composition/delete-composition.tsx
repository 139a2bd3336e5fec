import { Trash2 } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { ONCE } from '../../api/cache';
import { api, bodyOf, C, F, rest } from '../../api/client';
import { carryOut } from '../../plans/losses';
import { PlanReport, withLosses } from '../../plans/plan-report';
import { conditionOf } from '../../text/names';
import { DialogButton, DialogForm, useSnapshot } from '../../ui/dialog';
import { Tick, TypeToConfirm } from '../../ui/form';
import { Loaded } from '../../ui/loaded';
import { whyNotAct, whyReadOnly, type Subject } from './subject';

function Deleting({ path, shown, mustOrphan }: Subject & { mustOrphan: boolean }): ReactNode {
  const header = { 'If-Match': useSnapshot(shown.etag) };
  const [orphans, setOrphans] = useState(mustOrphan);
  const params = { path, header, query: { children: orphans ? ('orphan' as const) : undefined } };
  const plan = api.useQuery('post', `${C}/delete/plan`, { params, body: {} }, ONCE);
  const remove = async (): Promise<string> => {
    if (orphans) await rest.DELETE(C, { params });
    else
      await carryOut(plan.data!, bodyOf(rest.POST(`${C}/delete/plan`, { params, body: {} })), (tag) =>
        rest.DELETE(C, { params: { ...params, header: tag } }),
      );
    return `${shown.name} is being deleted.`;
  };
  return (
    <DialogForm
      confirm={withLosses('Delete', plan.data ? [plan.data] : [], !orphans)}
      isDanger
      whyNot={plan.data ? undefined : 'There is no plan yet.'}
      act={remove}
    >
      <p>
        This deletes <strong>{shown.name}</strong> from workspace <strong>{path.workspace}</strong>. A child that is
        pruned is deleted with it. One that is released stays, without Plumbline's marks.
      </p>
      <Tick checked={orphans} disabled={mustOrphan} onChange={({ target }) => setOrphans(target.checked)}>
        Release all children, and run no hook
      </Tick>
      <TypeToConfirm name={shown.name} />
      <Loaded query={plan} waiting="Planning…">
        {(data) => <PlanReport plan={data} home={path.workspace} subject="deletion" />}
      </Loaded>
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
  const whyOwned = useIsReleased(subject) ? undefined : whyReadOnly(shown);
  // A deletion that is stuck can be given up by releasing the children, whoever has asked for it.
  const whyNot = whyNotAct(shown) ?? (shown.deletion ? undefined : whyOwned);
  return (
    <DialogButton text="Delete" title={`Delete ${shown.name}`} icon={Trash2} isWide whyNot={whyNot}>
      <Deleting {...subject} mustOrphan={shown.deletion === 'orphan' || whyOwned !== undefined} />
    </DialogButton>
  );
}
