import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import { LISTING } from '../../api/cache';
import { api, T } from '../../api/client';
import { useTenant } from '../../session/caller';
import { List, usePaging } from '../../ui/list';
import { Empty } from '../../ui/loaded';
import { Page } from '../../ui/page';
import { Time } from '../../ui/time';

export function BlueprintsView(): ReactNode {
  const links = useLinks();
  const query = api.useQuery(
    'get',
    `${T}/blueprints`,
    { params: { path: { tenant: useTenant() }, query: usePaging() } },
    LISTING,
  );
  const empty = (
    <Empty title="There is no blueprint">
      To add one in kro's format, run <code>plumbline blueprint apply NAME -f blueprint.yaml</code>
    </Empty>
  );
  return (
    <Page title="Blueprints" lead="Typed APIs. Open one for its versions, where it is published, and its roots.">
      <List
        name="blueprints"
        query={query}
        keyOf={({ name }) => name}
        empty={empty}
        columns={[
          { title: 'Blueprint', cell: ({ name }) => <Link href={links.blueprints(name)}>{name}</Link> },
          { title: 'Version', width: 'fit', cell: ({ version }) => version },
          { title: 'By', width: 'wide', cell: ({ actor }) => actor },
          { title: 'When', width: 'fit', cell: ({ createdAt }) => <Time at={createdAt} /> },
        ]}
      />
    </Page>
  );
}
