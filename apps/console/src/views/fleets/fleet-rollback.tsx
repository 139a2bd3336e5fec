import type { ReactNode } from 'react';
import { ONCE } from '../../api/cache';
import { api, bodyOf, F, rest } from '../../api/client';
import type { Fleet, FleetPlan, Plan } from '../../api/types';
import { Changes } from '../../diff/changes';
import { checkNoMoreGoes, lossesOf } from '../../plans/losses';
import { Tally } from '../../plans/plan-items';
import { LargePruneTick, PlanReport, withLosses } from '../../plans/plan-report';
import { useTenant, useWhyNot } from '../../session/caller';
import { childKey, counted, sentence } from '../../text/names';
import { Badge } from '../../ui/badge';
import { Callout } from '../../ui/callout';
import { DialogForm, useSnapshot } from '../../ui/dialog';
import { Fold } from '../../ui/fold';
import { Tick, type Values } from '../../ui/form';
import { InSteps } from '../../ui/in-steps';
import { Loaded } from '../../ui/loaded';

const plansOf = (whole: FleetPlan | undefined): Plan[] => whole?.items.flatMap(({ plan }) => plan ?? []) ?? [];

/** In whichever member. Otherwise a rollout that goes on would have each try to stop it refused. */
const lostNamesOf = (whole: FleetPlan): string[] =>
  plansOf(whole)
    .flatMap(lossesOf)
    .map((child) => childKey({ ...child, workspace: '' }));

function MemberPlans({ plan: whole }: { plan: FleetPlan }): ReactNode {
  const { items, changes = [], unmatched = [] } = whole;
  const plans = plansOf(whole);
  const unplanned = items.length - plans.length;
  return (
    <>
      <Tally items={plans.flatMap((plan) => plan.items)} />
      <LargePruneTick plans={plans} />
      {unplanned > 0 && (
        <Callout tone="warn">
          {counted(unplanned, 'member has', 'members have')} no plan, and may change all the same.
        </Callout>
      )}
      {unmatched.length > 0 && <Callout tone="warn">The fleet would no longer select {unmatched.join(', ')}.</Callout>}
      {changes.length > 0 && <Changes changes={changes} direction="apply" />}
      <div className="folds">
        <InSteps items={items} step={50}>
          {(shown) =>
            shown.map(({ workspace, stage, plan, error }, index) => (
              <Fold
                key={workspace}
                startsOpen={index === 0}
                summary={
                  <>
                    <strong>{workspace}</strong> <span className="muted">{stage && `stage ${stage}`}</span>
                    {plan ? <Tally items={plan.items} /> : <Badge state="unknown">no plan</Badge>}
                  </>
                }
              >
                {plan ? (
                  <PlanReport plan={plan} home={workspace} hasTally={false} />
                ) : (
                  error && <p>{sentence(error)}</p>
                )}
              </Fold>
            ))
          }
        </InSteps>
      </div>
    </>
  );
}

export function FleetRollback({ fleet, generation }: { fleet: Fleet; generation: number }): ReactNode {
  const params = { path: { tenant: useTenant(), fleet: fleet.name }, header: { 'If-Match': useSnapshot(fleet.etag) } };
  const plan = api.useQuery('post', `${F}/rollback/plan`, { params, body: { generation } }, ONCE);
  const whyNotOwn = useWhyNot({ role: 'owner', unlimitedIn: ['workspaces', 'namespaces'] });
  const changesRules = plan.data?.changes?.length || plan.data?.items.some((member) => member.plan?.changes);
  const whyNot = changesRules && whyNotOwn ? `It changes more than manifests and values. ${whyNotOwn}` : undefined;
  const rollBack = async (values: Values): Promise<string> => {
    const now = bodyOf(rest.POST(`${F}/rollback/plan`, { params, body: { generation } }));
    await checkNoMoreGoes(plan.data!, now, lostNamesOf);
    const query = { confirmPrune: values.isTicked('confirmPrune') };
    const body = { generation, skipSoak: values.isTicked('skipSoak') || undefined };
    const made = await bodyOf(rest.POST(`${F}/rollback`, { params: { ...params, query }, body }));
    return `${fleet.name} rolls out the spec of revision ${generation}, as revision ${made.generation}.`;
  };
  return (
    <DialogForm
      confirm={withLosses('Roll back', plansOf(plan.data))}
      isDanger
      whyNot={plan.data ? whyNot : 'There is no plan yet.'}
      act={rollBack}
    >
      <p>
        The spec of revision {generation} becomes a new revision, and rolls out by its stages. A member that gets
        revision {fleet.generation} meanwhile loses the same objects as those below.
      </p>
      {whyNot && <Callout tone="warn">{whyNot}</Callout>}
      <Tick name="skipSoak" disabled={whyNotOwn !== undefined}>
        Skip the soaks{' '}
        <small className="below">{whyNotOwn ?? 'Each stage starts as soon as the one before is ready.'}</small>
      </Tick>
      <Loaded query={plan} waiting="Planning each member…">
        {(data) => <MemberPlans plan={data} />}
      </Loaded>
    </DialogForm>
  );
}
