import { GitCompare } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useAddress } from '../../addresses/use-address';
import { LISTING, ONCE } from '../../api/cache';
import { api, C } from '../../api/client';
import type { CompositionPath, Revision } from '../../api/types';
import { PlanItems } from '../../plans/plan-items';
import { Button } from '../../ui/button';
import { DialogButton } from '../../ui/dialog';
import { onSubmitOf } from '../../ui/form';
import { usePaging } from '../../ui/list';
import { Loaded } from '../../ui/loaded';
import { Section } from '../../ui/page';
import { RevisionList } from './revision-list';
import { Rollback } from './rollback';
import { whyNotChange, type Subject } from './subject';

function Comparison({ path, from, to }: { path: CompositionPath; from: number; to: number }): ReactNode {
  const params = { path: { ...path, generation: to }, query: { from, full: true } };
  const query = api.useQuery('get', `${C}/revisions/{generation}/diff`, { params }, ONCE);
  const close = <Link href={useAddress().with({ from: undefined, to: undefined })}>Close</Link>;
  return (
    <Section title={`From revision ${from} to ${to}`} aside={close}>
      <Loaded query={query} waiting="Comparing…">
        {({ items, changes, omittedChanges }) => (
          <PlanItems items={items} changes={changes} omitted={omittedChanges} home={path.workspace} />
        )}
      </Loaded>
    </Section>
  );
}

export function Revisions(subject: Subject): ReactNode {
  const { path, shown } = subject;
  const address = useAddress();
  const query = api.useQuery('get', `${C}/revisions`, { params: { path, query: usePaging() } }, LISTING);
  const [from, to] = [Number(address.one('from')), Number(address.one('to'))];
  const pair = `${from} ${to}`;
  const number = { type: 'number', required: true, min: 1, max: shown.generation };
  const actions = ({ generation }: Revision): ReactNode => (
    <>
      {generation > 1 && (
        <Link
          className="button"
          aria-label={`Diff of revision ${generation}`}
          href={address.with({ from: `${generation - 1}`, to: `${generation}`, page: address.one('page') })}
          onClick={() => scrollTo(0, 0)}
        >
          Diff
        </Link>
      )}
      <DialogButton
        text="Roll back"
        label={`Roll back to revision ${generation}`}
        title={`Roll ${shown.name} back to revision ${generation}`}
        isWide
        whyNot={whyNotChange(shown) ?? (generation === shown.generation ? 'This is the current revision.' : undefined)}
      >
        <Rollback {...subject} generation={generation} />
      </DialogButton>
    </>
  );
  return (
    <>
      {shown.generation > 1 && (
        <form
          key={pair}
          className="toolbar"
          onSubmit={onSubmitOf((values) => address.go({ from: values.text('from'), to: values.text('to') }))}
        >
          <label>
            From <input name="from" {...number} defaultValue={from || shown.generation - 1} />
          </label>
          <label>
            to <input name="to" {...number} defaultValue={to || shown.generation} />
          </label>
          <Button type="submit" icon={GitCompare}>
            Compare
          </Button>
        </form>
      )}
      {from > 0 && to > 0 && <Comparison key={`of ${pair}`} path={path} from={from} to={to} />}
      <RevisionList query={query} actions={actions} />
    </>
  );
}
