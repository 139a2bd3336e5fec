import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import { api, C, W } from '../../api/client';
import { hasStatus } from '../../api/failures';
import type { CompositionPath } from '../../api/types';
import { Document } from '../../diff/changes';
import { conditionOf } from '../../text/names';
import { standingOf } from '../../text/standing';
import { prose } from '../../text/values';
import { Badge, toneOf } from '../../ui/badge';
import { Callout } from '../../ui/callout';
import { dataOf, Empty, Loaded } from '../../ui/loaded';
import { Facts, Page } from '../../ui/page';
import { Source } from '../../ui/source';
import { Tabs } from '../../ui/tabs';
import { DriftSearch } from '../drift/drift-search';
import { Timeline } from '../history/timeline';
import { Conditions } from '../workspace/conditions';
import { AcceptedEdits } from './accepted-edits';
import { Actions } from './actions';
import { Children } from './children';
import { ConfirmPruneButton } from './confirm-prune';
import { PauseNotes } from './pause-notes';
import { Revisions } from './revisions';
import { whyNotAct, type Subject } from './subject';

const MODES = { revert: 'Reverts edits', report: 'Only reports edits', observe: 'Only observes' };

/** While a revision is under way, its children become ready with no entry in the history. */
const WATCHING_MS = 3000;

function Outage({ path: { tenant, workspace } }: { path: CompositionPath }): ReactNode {
  const home = api.useQuery('get', W, { params: { path: { tenant, workspace } } }).data;
  const reachable = home && conditionOf(home, 'Reachable');
  const links = useLinks();
  return (
    <Callout tone="warn">
      The children's states are those last seen.{' '}
      {reachable?.status === 'False' ? (
        <>
          Workspace <Link href={links.workspace(workspace)}>{workspace}</Link>: {prose(reachable.message)}
        </>
      ) : (
        <Link href={links.settings({ attention: 'true' })}>See which workspace it is</Link>
      )}
    </Callout>
  );
}

function Details(subject: Subject): ReactNode {
  const { path, shown } = subject;
  const { health, generation, mode, source, owner, status } = shown;
  const links = useLinks();
  const awaitsPrune = conditionOf(shown, 'Applied')?.reason === 'PruneUnconfirmed';
  const filter = { workspace: [path.workspace], composition: [path.composition] };
  const applied = status.appliedGeneration;
  const facts = {
    Revision: `${generation}${applied && applied !== generation ? ` (${applied} is the last applied in full)` : ''}`,
    Mode: MODES[mode],
    Fleet: owner?.type === 'fleet' && <Link href={links.fleets(owner.name)}>{owner.name}</Link>,
    Root: owner?.type === 'root' && owner.name,
    Consumer: owner?.consumer && (owner.consumer.path ?? owner.consumer.cluster),
    Source: source && <Source source={source} />,
  };
  const conditions = (
    <>
      <Conditions conditions={status.conditions} />
      {status.outputs && (
        <>
          <h2>Outputs</h2>
          <Document value={status.outputs} />
        </>
      )}
    </>
  );
  return (
    <>
      <div className="stack">
        <Callout tone={toneOf(health)} action={awaitsPrune && <ConfirmPruneButton {...subject} />}>
          {standingOf(shown)}
        </Callout>
        {health === 'stalled' && shown.deletion === 'delete' && (
          <Callout tone="info">To give up on deleting its children, press Delete and release them all.</Callout>
        )}
        {health === 'unreachable' && <Outage path={path} />}
        <PauseNotes shown={shown} />
      </div>
      <Facts facts={facts} />
      <Tabs
        tabs={{
          Children: <Children {...subject} pollMs={health === 'progressing' ? WATCHING_MS : undefined} />,
          Drift: <DriftSearch within={filter} />,
          Accepted: <AcceptedEdits {...subject} />,
          Revisions: <Revisions {...subject} />,
          Timeline: <Timeline filter={filter} isWithin />,
          Conditions: conditions,
        }}
      />
    </>
  );
}

export function CompositionView({ path }: { path: CompositionPath }): ReactNode {
  const { workspace, composition } = path;
  const links = useLinks();
  const query = api.useQuery('get', `${C}/overview`, { params: { path } });
  const shown = dataOf(query);
  return (
    <Page
      title={composition}
      trail={[
        ['Compositions', links.compositions()],
        [workspace, links.workspace(workspace)],
      ]}
      badge={shown && <Badge state={shown.deletion ? 'deleting' : shown.health} />}
      lead={shown && whyNotAct(shown) && 'You are a viewer here, so you can look but change nothing.'}
      actions={shown && <Actions path={path} shown={shown} />}
    >
      {hasStatus(query.error, 404) ? (
        <Empty title={query.data ? 'This composition is gone' : 'There is no such composition'}>
          If it was deleted, <Link href={links.history({ workspace, composition })}>its history</Link> remains.
        </Empty>
      ) : (
        <Loaded query={query}>{(one) => <Details path={path} shown={one} />}</Loaded>
      )}
    </Page>
  );
}
