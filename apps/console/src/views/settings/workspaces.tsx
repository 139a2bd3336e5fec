import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import { useAddress } from '../../addresses/use-address';
import { LISTING } from '../../api/cache';
import { api, T } from '../../api/client';
import type { Workspace } from '../../api/types';
import { useTenant, useWhyNot } from '../../session/caller';
import { Badge } from '../../ui/badge';
import { DialogButton } from '../../ui/dialog';
import { SearchBox, Toggles } from '../../ui/filters';
import { List, usePaging } from '../../ui/list';
import { Empty } from '../../ui/loaded';
import { TwoLines } from '../../ui/page';
import type { Column } from '../../ui/table';
import { useNow } from '../../ui/time';
import { concernOf } from '../workspace/concern';
import { Labels } from '../workspace/labels';
import { Registering, Removing } from './workspace-forms';

function RemoveButton({ workspace }: { workspace: Workspace }): ReactNode {
  const { name } = workspace;
  const whyNot = useWhyNot({ role: 'owner', workspace: name, unlimitedIn: ['namespaces'] });
  return (
    <DialogButton text="Remove" label={`Remove ${name}`} title={`Remove workspace ${name}`} whyNot={whyNot}>
      <Removing workspace={workspace} />
    </DialogButton>
  );
}

export function Workspaces(): ReactNode {
  const [address, links, now] = [useAddress(), useLinks(), useNow()];
  const filters = { q: address.one('q'), attention: address.one('attention') === 'true' || undefined };
  const params = { path: { tenant: useTenant() }, query: { ...filters, ...usePaging() } };
  const query = api.useQuery('get', `${T}/workspaces`, { params }, LISTING);
  const columns: Column<Workspace>[] = [
    { title: 'Workspace', cell: ({ name }) => <Link href={links.workspace(name)}>{name}</Link> },
    { title: 'State', width: 'fit', cell: (one) => <Badge state={concernOf(one, now).state} /> },
    {
      title: 'Server',
      width: 'wide',
      cell: (one) => <TwoLines below={concernOf(one, now).why}>{one.server}</TwoLines>,
    },
    { title: 'Labels', cell: ({ labels }) => Object.keys(labels).length > 0 && <Labels labels={labels} /> },
    { title: 'Actions', width: 'buttons', cell: (one) => <RemoveButton workspace={one} /> },
  ];
  const empty =
    filters.q || filters.attention ? (
      <Empty title="No workspace matches" />
    ) : (
      <Empty title="There is no workspace yet">
        Register a Kubernetes cluster or a kcp workspace, by its kubeconfig.
      </Empty>
    );
  return (
    <>
      <div className="toolbar">
        <SearchBox label="Search by name" />
        <Toggles label="Workspaces to show" param="attention" choices={{ true: 'needs attention' }} />
        <span className="end">
          <DialogButton
            text="Register a workspace"
            title="Register a workspace"
            look="primary"
            icon={Plus}
            whyNot={useWhyNot({ role: 'owner', unlimitedIn: ['namespaces'] })}
          >
            <Registering />
          </DialogButton>
        </span>
      </div>
      <List name="workspaces" query={query} columns={columns} keyOf={({ uid }) => uid} empty={empty} />
    </>
  );
}
