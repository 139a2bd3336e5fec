import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import { LISTING } from '../../api/cache';
import { api, T } from '../../api/client';
import type { Fleet } from '../../api/types';
import { useSeesAll, useTenant } from '../../session/caller';
import { number } from '../../text/names';
import { Badge } from '../../ui/badge';
import { List, usePaging } from '../../ui/list';
import { Empty } from '../../ui/loaded';
import { Page } from '../../ui/page';
import type { Column } from '../../ui/table';
import { rolloutOf } from './rollout';

export function FleetsView(): ReactNode {
  const [links, seesAll] = [useLinks(), useSeesAll()];
  const query = api.useQuery(
    'get',
    `${T}/fleets`,
    { params: { path: { tenant: useTenant() }, query: usePaging() } },
    LISTING,
  );
  const columns: Column<Fleet>[] = [
    { title: 'Fleet', cell: ({ name }) => <Link href={links.fleets(name)}>{name}</Link> },
    { title: 'State', width: 'fit', cell: ({ status }) => <Badge state={status.state} /> },
    { title: 'Members', width: 'fit', cell: ({ status }) => number(status.members.length) },
    { title: 'Rollout', width: 'wide', cell: (fleet) => <span className="clamped">{rolloutOf(fleet, seesAll)}</span> },
  ];
  const empty = !seesAll ? (
    <Empty title="You see no fleet">Your access is limited to some workspaces or namespaces.</Empty>
  ) : (
    <Empty title="There is no fleet">
      To roll one composition out to many workspaces, run <code>plumbline fleet apply NAME -f fleet.yaml</code>
    </Empty>
  );
  return (
    <Page title="Fleets" lead="One composition, rolled out in stages to every workspace that its selector matches.">
      <List name="fleets" query={query} columns={columns} keyOf={({ name }) => name} empty={empty} />
    </Page>
  );
}
