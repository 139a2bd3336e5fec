import { skipToken, useQuery } from '@tanstack/react-query';
import { Copy } from 'lucide-react';
import type { ReactNode } from 'react';
import { LISTING, queryClient } from '../../api/cache';
import { api, bodyOf, rest, T } from '../../api/client';
import type { Token } from '../../api/types';
import { useCaller, useTenant } from '../../session/caller';
import { Button } from '../../ui/button';
import { Callout } from '../../ui/callout';
import { CloseButton, Dialog, DialogButton, DialogForm } from '../../ui/dialog';
import { NameField, type Values } from '../../ui/form';
import { List, usePaging } from '../../ui/list';
import { Empty } from '../../ui/loaded';
import { notify } from '../../ui/notices';
import type { Column } from '../../ui/table';
import { Time } from '../../ui/time';
import { OwnersList } from './owners-list';
import { reachOf, RIGHTS_COLUMNS, RightsFields, rightsOf } from './rights-fields';

interface Secret {
  name: string;
  token: string;
}

function NewSecret({ name, token, onDone }: Secret & { onDone(): void }): ReactNode {
  const copy = (): void =>
    void navigator.clipboard.writeText(token).then(
      () => notify('The token is copied.'),
      () => notify('The browser does not let this page copy. Select the token, and copy it yourself.'),
    );
  return (
    <Dialog title={`The token ${name}`} onClose={onDone}>
      <div className="dialog-body stack">
        <p>Copy it now: it is not shown again.</p>
        <code className="card secret">{token}</code>
      </div>
      <div className="dialog-foot actions">
        {isSecureContext && (
          <Button icon={Copy} look="primary" onClick={copy}>
            Copy
          </Button>
        )}
        <CloseButton>Done</CloseButton>
      </div>
    </Dialog>
  );
}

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
  // In the cache, so that a secret which comes after its view was left is still shown on the way back.
  const queryKey = ['new token', path.tenant];
  const made = useQuery<Secret | null>({ queryKey, queryFn: skipToken, gcTime: Infinity }).data;
  const setMade = (secret: Secret | null): void => void queryClient.setQueryData(queryKey, secret);
  const create = async (values: Values): Promise<string> => {
    const token = await bodyOf(
      rest.POST(`${T}/tokens`, { params: { path }, body: { name: values.text('name'), ...rightsOf(values) } }),
    );
    setMade(token);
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
      {made && <NewSecret {...made} onDone={() => setMade(null)} />}
      <TokenList />
    </OwnersList>
  );
}
