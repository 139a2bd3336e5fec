import { useState, type ReactNode } from 'react';
import { ONCE } from '../../api/cache';
import { api, bodyOf, C, rest } from '../../api/client';
import { carryOut } from '../../plans/losses';
import { LargePruneTick, PlanReport, withLosses } from '../../plans/plan-report';
import { DialogForm, useSnapshot } from '../../ui/dialog';
import { Tick, type Values } from '../../ui/form';
import { Loaded } from '../../ui/loaded';
import type { Subject } from './subject';

export function Rollback({ path, shown, generation }: Subject & { generation: number }): ReactNode {
  // The plan and the rollback start from the same revision, or the service refuses.
  const header = { 'If-Match': useSnapshot(shown.etag) };
  const [adopt, setAdopt] = useState(false);
  const body = { generation, adopt: adopt || undefined };
  const planning = { params: { path, header, query: { full: true } }, body };
  const plan = api.useQuery('post', `${C}/rollback/plan`, planning, ONCE);
  const rollBack = async (values: Values): Promise<string> => {
    const query = { confirmPrune: values.isTicked('confirmPrune') };
    const now = bodyOf(rest.POST(`${C}/rollback/plan`, planning));
    const made = await carryOut(plan.data!, now, (tag) =>
      bodyOf(rest.POST(`${C}/rollback`, { params: { path, header: tag, query }, body })),
    );
    return `${shown.name} has the spec of revision ${generation}, as revision ${made.generation}.`;
  };
  const hasConflict = plan.data?.items.some(({ action }) => action === 'conflict');
  return (
    <DialogForm
      confirm={withLosses('Roll back', plan.data ? [plan.data] : [])}
      isDanger
      whyNot={plan.data ? undefined : 'There is no plan yet.'}
      act={rollBack}
    >
      <p>The spec of revision {generation} becomes a new revision. This is what that would do:</p>
      {(hasConflict || adopt) && (
        <Tick checked={adopt} onChange={({ target }) => setAdopt(target.checked)}>
          Adopt the objects that exist already
        </Tick>
      )}
      <Loaded query={plan} waiting="Planning…">
        {(data) => (
          <>
            <LargePruneTick plans={[data]} />
            <PlanReport plan={data} home={path.workspace} />
          </>
        )}
      </Loaded>
    </DialogForm>
  );
}
