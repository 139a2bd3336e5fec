import { ChevronRight, Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, Redirect, useLocation } from 'wouter';
import { linksOf } from '../../addresses/links';
import { useAddress } from '../../addresses/use-address';
import { LISTING } from '../../api/cache';
import { api, rest, T, unlessAbsent } from '../../api/client';
import { useCaller } from '../../session/caller';
import { roleIn } from '../../session/rights';
import { SignOutButton } from '../../session/sign-out-button';
import { Cover } from '../../shell/cover';
import { Callout } from '../../ui/callout';
import { DialogButton, DialogForm } from '../../ui/dialog';
import { NameField, type Values } from '../../ui/form';
import { Paged, usePaging } from '../../ui/list';
import { Empty } from '../../ui/loaded';

function NewTenant(): ReactNode {
  const [, navigate] = useLocation();
  const create = async (values: Values): Promise<string> => {
    const tenant = values.text('name');
    const params = { path: { tenant } };
    // The same call would lift the limits of one that exists.
    if (await unlessAbsent(rest.GET(T, { params }))) throw new Error(`There is a tenant ${tenant} already.`);
    await rest.PUT(T, { params, body: {} });
    navigate(linksOf(tenant).overview);
    return `Tenant ${tenant} is created.`;
  };
  return (
    <DialogButton text="Create a tenant" title="Create a tenant" look="primary" icon={Plus}>
      <DialogForm confirm="Create" act={create}>
        <NameField />
      </DialogForm>
    </DialogButton>
  );
}

function Tenants(): ReactNode {
  const caller = useCaller();
  const paging = usePaging();
  const wantsChoice = useAddress().one('choose') !== undefined || paging.pageToken !== undefined;
  const query = api.useQuery('get', '/v1/tenants', { params: { query: paging } }, { ...LISTING, gcTime: 0 });
  const only = query.data?.items.length === 1 && !wantsChoice && query.data.items[0];
  if (only) return <Redirect replace to={linksOf(only.name).overview} />;
  const empty = (
    <Empty title="There is no tenant yet">
      A tenant holds a team's workspaces, tokens and history. Create one first, and then register a cluster in it.
    </Empty>
  );
  return (
    <Paged name="tenants" query={query} empty={empty}>
      {(tenants) => (
        <ul className="choices">
          {tenants.map(({ name }) => (
            <li key={name}>
              <Link href={linksOf(name).overview}>
                <strong>{name}</strong> <span className="muted">{roleIn(caller, name)}</span> <ChevronRight />
              </Link>
            </li>
          ))}
        </ul>
      )}
    </Paged>
  );
}

export function TenantsView(): ReactNode {
  const { name, admin, access, message } = useCaller();
  const [location] = useLocation();
  if (location !== '/') return <Redirect replace to="/" />;
  const mayRead = admin || access.some(({ role }) => role !== 'reporter');
  return (
    <Cover title="Your tenants">
      {mayRead ? (
        <Tenants />
      ) : (
        <Callout tone="warn">{message ?? `${name} may only report audit events, and read nothing.`}</Callout>
      )}
      <div className="actions">
        {admin && <NewTenant />}
        <SignOutButton />
      </div>
    </Cover>
  );
}
