import type { ReactNode } from 'react';
import { useLinks } from '../../addresses/links';
import { LISTING } from '../../api/cache';
import { api, F } from '../../api/client';
import type { Fleet, Revision } from '../../api/types';
import { useSeesAll, useTenant, useWhyNot } from '../../session/caller';
import { Badge, toneOf } from '../../ui/badge';
import { Callout } from '../../ui/callout';
import { DialogButton } from '../../ui/dialog';
import { usePaging } from '../../ui/list';
import { dataOf, Empty, Loaded } from '../../ui/loaded';
import { Page, Section } from '../../ui/page';
import { RevisionList } from '../composition/revision-list';
import { FleetRollback } from './fleet-rollback';
import { rolloutOf } from './rollout';
import { StageGrid } from './stage-grid';

function Revisions({ fleet }: { fleet: Fleet }): ReactNode {
  const whyNotRead = useWhyNot({ role: 'viewer', unlimitedIn: ['workspaces', 'namespaces'] });
  const whyNotChange = useWhyNot({ role: 'editor', unlimitedIn: ['workspaces', 'namespaces'] });
  const params = { path: { tenant: useTenant(), fleet: fleet.name }, query: usePaging() };
  const query = api.useQuery('get', `${F}/revisions`, { params }, { ...LISTING, enabled: !whyNotRead });
  if (whyNotRead) return <Empty title="You cannot see its revisions, or roll it back">{whyNotRead}</Empty>;
  const actions = ({ generation, complete }: Revision & { complete: boolean }): ReactNode => (
    <>
      {complete && <Badge state="complete" />}
      <DialogButton
        text="Roll back"
        label={`Roll back to revision ${generation}`}
        title={`Roll ${fleet.name} back to revision ${generation}`}
        isWide
        whyNot={whyNotChange ?? (generation === fleet.generation ? 'This is the current revision.' : undefined)}
      >
        <FleetRollback fleet={fleet} generation={generation} />
      </DialogButton>
    </>
  );
  return <RevisionList query={query} actions={actions} />;
}

export function FleetView({ fleet }: { fleet: string }): ReactNode {
  const query = api.useQuery('get', F, { params: { path: { tenant: useTenant(), fleet }, query: { spec: false } } });
  const seesAll = useSeesAll();
  const state = seesAll && dataOf(query)?.status.state;
  return (
    <Page title={fleet} trail={[['Fleets', useLinks().fleets()]]} badge={state && <Badge state={state} />}>
      <Loaded query={query}>
        {(shown) => (
          <>
            <Callout tone={toneOf(shown.status.state)}>{rolloutOf(shown, seesAll)}</Callout>
            <StageGrid fleet={shown} />
            <Section title="Revisions">
              <Revisions fleet={shown} />
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}
