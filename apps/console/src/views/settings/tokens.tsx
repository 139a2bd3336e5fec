import type { ReactNode } from 'react';
import { LISTING } from '../../api/cache';
import { api, bodyOf, rest, T } from '../../api/client';
import type { Token } from '../../api/types';
import { useCaller, useTenant } from '../../session/caller';
import { Callout } from '../../ui/callout';
import { DialogButton, DialogForm } from '../../ui/dialog';
import { NameField, type Values } from '../../ui/form';
import { List, usePaging } from '../../ui/list';
import { Empty } from '../../ui/loaded';
import type { Column } from '../../ui/table';
import { Time } from '../../ui/time';
import { NewSecret, useShowSecret } from './new-secret';
import { OwnersList } from './owners-list';
import { reachOf, RIGHTS_COLUMNS, RightsFields, rightsOf } from './rights-fields';

function RevokeButton({ token }: { token: Token }): ReactNode {
  const { id, name, role } = token;
  const [path, caller] = [{ tenant: useTenant(), id }, useCaller()];
  const revoke = async (): Promise<string> => {
    await rest.DELETE(`${T}/tokens/{id}`, { params: { path } });
    return `The token ${name} is revoked.`;
  };
  return (
    <DialogButton text="Revoke" label={`Revoke ${name}`} title={`Revoke the token ${name}`}>
      <DialogForm confirm="Revoke" isDanger act={revoke}>
        <p>
          Whatever uses <strong>{name}</strong> loses the role {role} for {reachOf(token)}, at once. This cannot be
          undone.
        </p>
        {caller.name === name && (
          <Callout tone="warn">You are signed in with this token, so your session ends too.</Callout>
        )}
      </DialogForm>
    </DialogButton>
  );
}

const COLUMNS: Column<Token>[] = [
  { title: 'Token', width: 'wide', cell: ({ name }) => <strong>{name}</strong> },
  ...RIGHTS_COLUMNS,
  { title: 'Created', width: 'fit', cell: ({ createdAt }) => <Time at={createdAt} /> },
  { title: 'Actions', width: 'buttons', cell: (token) => <RevokeButton token={token} /> },
];

function TokenList(): ReactNode {
  const query = api.useQuery(
    'get',
    `${T}/tokens`,
    { params: { path: { tenant: useTenant() }, query: usePaging() } },
    LISTING,
  );
  return (
    <List
      name="tokens"
      query={query}
      columns={COLUMNS}
      keyOf={({ id }) => id}
      empty={<Empty title="There is no token yet" />}
    />
  );
}

export function Tokens(): ReactNode {
  const path = { tenant: useTenant() };
  const showSecret = useShowSecret('token');
  const create = async (values: Values): Promise<string> => {
    const token = await bodyOf(
      rest.POST(`${T}/tokens`, { params: { path }, body: { name: values.text('name'), ...rightsOf(values) } }),
    );
    showSecret({ title: `The token ${token.name}`, text: token.token });
    return `The token ${token.name} is created, and is shown under Tokens.`;
  };
  const form = (
    <DialogForm confirm="Create" act={create}>
      <NameField />
      <RightsFields />
    </DialogForm>
  );
  return (
    <OwnersList noun="token" lead="A token gives a role to whoever holds it, such as a script." form={form}>
      <NewSecret noun="token" />
      <TokenList />
    </OwnersList>
  );
}
