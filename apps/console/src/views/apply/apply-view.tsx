import { useIsMutating, useMutation } from '@tanstack/react-query';
import { useEffect, type ComponentProps, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import { useLinks } from '../../addresses/links';
import { api, W } from '../../api/client';
import { countIn, LargePruneTick, PlanReport, withLosses } from '../../plans/plan-report';
import { useCaller, useTenant, useWhyNot } from '../../session/caller';
import { Button } from '../../ui/button';
import { Callout, Failure } from '../../ui/callout';
import { Field, NameField, onSubmitOf, Tick, type Values } from '../../ui/form';
import { Loaded, Loading } from '../../ui/loaded';
import { Page, Section } from '../../ui/page';
import { ACTION_KEY, useAction } from '../../ui/use-action';
import { useUnloadWarning } from '../../ui/use-unload-warning';
import { whyNotChange } from '../composition/subject';
import { useDraft, type Draft } from './drafts';
import { apply, plan, type Planned } from './submission';
import { YamlInput } from './yaml-input';

interface ReviewProps {
  planned: Planned;
  isMeantAsNew: boolean;
  onApplied(isStillShown: boolean): void;
}

function Review({ planned, isMeantAsNew, onApplied }: ReviewProps): ReactNode {
  const { path, before } = planned;
  const whyNotCreate = useWhyNot({ role: 'editor', workspace: path.workspace });
  // The service plans with any of a caller's accesses, also with a viewer's that reaches further than they may write.
  const isLimited =
    useWhyNot({ role: 'editor', workspace: path.workspace, unlimitedIn: ['namespaces'] }) && !whyNotCreate;
  const hasSeveral = useCaller().access.filter(({ tenant }) => tenant === path.tenant).length > 1;
  const action = useAction(async (values: Values) => {
    const generation = await apply(planned, values.isTicked('confirmPrune'));
    return generation === before?.generation
      ? `${path.composition} has this spec already.`
      : `Revision ${generation} of ${path.composition} is stored.`;
  }, onApplied);
  const prunes = countIn([planned.plan], 'prune');
  return (
    <Section title="Plan">
      <form className="stack" onSubmit={onSubmitOf(action.start)}>
        {isMeantAsNew && before && (
          <Callout tone="warn">{path.composition} exists already. This would replace its manifests.</Callout>
        )}
        <PlanReport plan={planned.plan} home={path.workspace} />
        <LargePruneTick plans={[planned.plan]} />
        {isLimited && hasSeveral && (
          <Callout tone="info">
            You may write only to some namespaces, and this plan does not check that. The apply is refused unless one of
            your grants reaches every object.
          </Callout>
        )}
        <Failure error={action.error} />
        <div className="actions">
          <Button
            type="submit"
            look={prunes ? 'danger' : 'primary'}
            whyNot={before ? whyNotChange(before) : whyNotCreate}
            isBusy={action.isBusy}
          >
            {withLosses('Apply', [planned.plan])}
          </Button>
        </div>
      </form>
    </Section>
  );
}

interface Props {
  workspace: string;
  /** Without one, it asks for the name of a new one. */
  composition?: string;
}

function Form({ workspace, composition }: Props): ReactNode {
  const [tenant, links] = [useTenant(), useLinks()];
  const [location, navigate] = useLocation();
  const { draft, change: changeDraft, discard } = useDraft(`${useCaller().name} ${location}`);
  const planning = useMutation({ mutationFn: plan, gcTime: 0 });
  const planned = planning.data;
  // A change would void the plan, and so look as if it had called off an apply that goes on.
  const isApplying = useIsMutating({ mutationKey: ACTION_KEY }) > 0;
  useUnloadWarning(Boolean(draft.text || draft.file));
  useEffect(() => {
    document.querySelector('.outcome > *')?.scrollIntoView({ block: 'start' });
  }, [planned, planning.error]);

  /** Any change voids the plan. */
  const change = (changes: Partial<Draft>): void => {
    changeDraft(changes);
    planning.reset();
  };
  const text = (name: 'name' | 'namespace' | 'source'): ComponentProps<'input'> => ({
    value: draft[name],
    onChange: ({ target }) => change({ [name]: target.value }),
  });
  const tick = (name: 'createNamespace' | 'adopt'): ComponentProps<'input'> => ({
    checked: draft[name],
    onChange: ({ target }) => change({ [name]: target.checked }),
  });
  const path = { tenant, workspace, composition: composition ?? draft.name.trim() };
  const startPlan = (): void =>
    planning.mutate({
      path,
      yaml: draft.file ?? new Blob([draft.text]),
      options: {
        namespace: draft.namespace.trim() || undefined,
        source: draft.source.trim() || undefined,
        adopt: draft.adopt || undefined,
        createNamespace: draft.createNamespace || undefined,
      },
    });
  const onApplied = (isStillShown: boolean): void => {
    discard();
    if (isStillShown) navigate(links.composition(workspace, path.composition));
  };

  return (
    <>
      <form className="stack" inert={isApplying} onSubmit={onSubmitOf(startPlan)}>
        {!composition && <NameField {...text('name')} />}
        <YamlInput yaml={draft} onChange={change} />
        <div className="side-by-side">
          <Field
            label="Namespace"
            {...text('namespace')}
            hint={`For objects that name none. Empty means ${composition ? 'as before' : 'default'}.`}
          />
          <Field label="Source" {...text('source')} hint="Such as the address of a commit. It goes into the history." />
        </div>
        <Tick {...tick('createNamespace')}>Create the namespace if it is missing</Tick>
        <Tick {...tick('adopt')}>Adopt the objects that exist already</Tick>
        <div className="actions">
          <Button type="submit" look={planned ? undefined : 'primary'} isBusy={planning.isPending}>
            {planned ? 'Plan again' : 'Plan'}
          </Button>
        </div>
      </form>
      <div className="outcome">
        {planning.isPending && <Loading>Planning…</Loading>}
        <Failure error={planning.error} />
        {planned && <Review planned={planned} isMeantAsNew={!composition} onApplied={onApplied} />}
      </div>
    </>
  );
}

export function ApplyView({ workspace, composition }: Props): ReactNode {
  const links = useLinks();
  const home = api.useQuery('get', W, { params: { path: { tenant: useTenant(), workspace } } });
  const trail: [string, string][] = [[workspace, links.workspace(workspace)]];
  if (composition) trail.push([composition, links.composition(workspace, composition)]);
  return (
    <Page
      title={composition ? `Apply to ${composition}` : 'New composition'}
      trail={trail}
      lead="Nothing changes until you have seen the plan."
    >
      <Loaded query={home}>{() => <Form workspace={workspace} composition={composition} />}</Loaded>
    </Page>
  );
}
