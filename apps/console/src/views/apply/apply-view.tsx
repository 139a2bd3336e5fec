import { useMutation } from '@tanstack/react-query';
import { useEffect, useState, type ReactNode } from 'react';
import { useLocation } from 'wouter';
import { useLinks } from '../../addresses/links';
import { LargePruneTick, PlanReport, prunesIn } from '../../plans/plan-report';
import { useCaller, useTenant, useWhyNot } from '../../session/caller';
import { counted } from '../../text/names';
import { Button } from '../../ui/button';
import { Callout, Failure } from '../../ui/callout';
import { Field, NameField, onSubmitOf, Tick, type Values } from '../../ui/form';
import { Loading } from '../../ui/loaded';
import { Page, Section } from '../../ui/page';
import { useAction } from '../../ui/use-action';
import { whyNotChange } from '../composition/subject';
import { apply, plan, type Planned } from './submission';
import { YamlInput, type Yaml } from './yaml-input';

/** What was pasted outlasts a look at another view, and a session that ends. It may hold Secrets, so it is in memory alone. */
const drafts = new Map<string, Yaml>();

interface ReviewProps {
  planned: Planned;
  isMeantAsNew: boolean;
  onApplied(): void;
}

function Review({ planned, isMeantAsNew, onApplied }: ReviewProps): ReactNode {
  const { path, before } = planned;
  const whyNotCreate = useWhyNot({ role: 'editor', workspace: path.workspace });
  const action = useAction(async (values: Values) => {
    const generation = await apply(planned, values.isTicked('confirmPrune'));
    return generation === before?.generation
      ? `${path.composition} has this spec already.`
      : `Revision ${generation} of ${path.composition} is stored.`;
  }, onApplied);
  const prunes = prunesIn([planned.plan]);
  return (
    <Section title="Plan">
      <form className="stack" onSubmit={onSubmitOf(action.start)}>
        {isMeantAsNew && before && (
          <Callout tone="warn">{path.composition} exists already. This would replace its manifests.</Callout>
        )}
        <PlanReport plan={planned.plan} home={path.workspace} />
        <LargePruneTick plans={[planned.plan]} />
        <Failure error={action.error} />
        <div className="actions">
          <Button
            type="submit"
            look={prunes ? 'danger' : 'primary'}
            whyNot={before ? whyNotChange(before) : whyNotCreate}
            isBusy={action.isBusy}
          >
            {prunes ? `Apply, and delete ${counted(prunes, 'object')}` : 'Apply'}
          </Button>
        </div>
      </form>
    </Section>
  );
}

/** Without a composition, it asks for the name of a new one. */
export function ApplyView({ workspace, composition }: { workspace: string; composition?: string }): ReactNode {
  const [tenant, links] = [useTenant(), useLinks()];
  const [location, navigate] = useLocation();
  const draftKey = `${useCaller().name} ${location}`;
  const [yaml, setYaml] = useState(drafts.get(draftKey) ?? { text: '' });
  const planning = useMutation({ mutationFn: plan, gcTime: 0 });
  const planned = planning.data;
  useEffect(() => {
    document.querySelector('.outcome > *')?.scrollIntoView({ block: 'start' });
  }, [planned, planning.error]);

  const changeYaml = (changed: Yaml): void => {
    drafts.set(draftKey, changed);
    setYaml(changed);
    planning.reset();
  };
  const startPlan = (values: Values): void =>
    planning.mutate({
      path: { tenant, workspace, composition: composition ?? values.text('name') },
      yaml: yaml.file ?? new Blob([yaml.text]),
      options: {
        namespace: values.optional('namespace'),
        source: values.optional('source'),
        adopt: values.isTicked('adopt') || undefined,
        createNamespace: values.isTicked('createNamespace') || undefined,
      },
    });
  const leave = (name: string): void => {
    drafts.delete(draftKey);
    navigate(links.composition(workspace, name));
  };
  const trail: [string, string][] = [[workspace, links.workspace(workspace)]];
  if (composition) trail.push([composition, links.composition(workspace, composition)]);

  return (
    <Page
      title={composition ? `Apply to ${composition}` : 'New composition'}
      trail={trail}
      lead="Nothing changes until you have seen the plan."
    >
      {/* Any change voids the plan. */}
      <form className="stack" onChange={() => planning.reset()} onSubmit={onSubmitOf(startPlan)}>
        {!composition && <NameField />}
        <YamlInput yaml={yaml} onChange={changeYaml} />
        <div className="side-by-side">
          <Field
            label="Namespace"
            name="namespace"
            hint={`For objects that name none. Empty means ${composition ? 'as before' : 'default'}.`}
          />
          <Field label="Source" name="source" hint="Such as the address of a commit. It goes into the history." />
        </div>
        <Tick name="createNamespace">Create the namespace if it is missing</Tick>
        <Tick name="adopt">Adopt the objects that exist already</Tick>
        <div className="actions">
          <Button type="submit" look={planned ? undefined : 'primary'} isBusy={planning.isPending}>
            {planned ? 'Plan again' : 'Plan'}
          </Button>
        </div>
      </form>
      <div className="outcome">
        {planning.isPending && <Loading>Planning…</Loading>}
        <Failure error={planning.error} />
        {planned && (
          <Review planned={planned} isMeantAsNew={!composition} onApplied={() => leave(planned.path.composition)} />
        )}
      </div>
    </Page>
  );
}
