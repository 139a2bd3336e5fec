import type { ReactNode } from 'react';
import { LISTING } from '../../api/cache';
import { api, rest, T, unlessAbsent } from '../../api/client';
import type { Grant } from '../../api/types';
import { useTenant } from '../../session/caller';
import { visible } from '../../text/values';
import { DialogButton, DialogForm, useSnapshot } from '../../ui/dialog';
import { Field, NameField, TextArea, type Values } from '../../ui/form';
import { List, usePaging } from '../../ui/list';
import { Empty } from '../../ui/loaded';
import { TwoLines } from '../../ui/page';
import type { Column } from '../../ui/table';
import { OwnersList } from './owners-list';
import { listsOf } from './pairs';
import { reachOf, RIGHTS_COLUMNS, RightsFields, rightsOf } from './rights-fields';

const G = `${T}/grants/{grant}` as const;

function matchOf(text: string): Grant['match'] {
  const globs = listsOf(text, 'groups=platform');
  return Object.fromEntries(
    [...globs].map(([claim, [first, ...more]]) => [claim, more.length ? [first!, ...more] : first!]),
  );
}

/** The service checks the keys themselves. */
function keysOf(text: string | undefined): Grant['jwks'] {
  try {
    return text === undefined ? undefined : (JSON.parse(text) as Grant['jwks']);
  } catch {
    throw new Error('The public keys are not JSON.');
  }
}

function Creating(): ReactNode {
  const tenant = useTenant();
  const create = async (values: Values): Promise<string> => {
    const params = { path: { tenant, grant: values.text('name') } };
    const whom = {
      issuer: values.optional('issuer'),
      audience: values.optional('audience'),
      jwks: keysOf(values.optional('jwks')),
    };
    const body = { ...whom, match: matchOf(values.text('match')), ...rightsOf(values) };
    // The same call would replace one that exists.
    if (await unlessAbsent(rest.GET(G, { params }))) throw new Error(`There is a grant ${params.path.grant} already.`);
    await rest.PUT(G, { params, body });
    return `The grant ${params.path.grant} is created.`;
  };
  return (
    <DialogForm confirm="Create" act={create}>
      <NameField />
      <TextArea
        label="Claims"
        name="match"
        rows={2}
        required
        hint="Such as groups=platform, one on each line. All must match, and a repeated one by any of its globs."
      />
      <RightsFields />
      <div className="side-by-side">
        <Field label="Issuer" name="issuer" hint="A pipeline's. Empty means people who sign in." />
        <Field label="Audience" name="audience" hint="With an issuer, empty means plumbline." />
      </div>
      <TextArea label="Public keys" name="jwks" rows={2} hint="A JWKS, for an issuer that the service cannot reach." />
    </DialogForm>
  );
}

const claimsOf = ({ match }: Grant): string =>
  visible(
    Object.entries(match)
      .map(([claim, globs]) => `${claim}=${[globs].flat().join(' or ')}`)
      .join(', '),
  );

function Deleting(props: { grant: Grant }): ReactNode {
  const grant = useSnapshot(props.grant);
  const params = { path: { tenant: useTenant(), grant: grant.name }, header: { 'If-Match': grant.etag } };
  const remove = async (): Promise<string> => {
    await rest.DELETE(G, { params });
    return `The grant ${grant.name} is deleted.`;
  };
  return (
    <DialogForm confirm="Delete" isDanger act={remove}>
      <p>
        Whoever matches <code>{claimsOf(grant)}</code> loses the role {grant.role} for {reachOf(grant)}, at once. That
        may be you.
      </p>
    </DialogForm>
  );
}

const COLUMNS: Column<Grant>[] = [
  { title: 'Grant', cell: ({ name }) => <strong>{name}</strong> },
  {
    title: 'For',
    width: 'wide',
    cell: (grant) => (
      <TwoLines below={grant.issuer ?? 'people who sign in'}>
        <code>{claimsOf(grant)}</code>
      </TwoLines>
    ),
  },
  ...RIGHTS_COLUMNS,
  {
    title: 'Actions',
    width: 'buttons',
    cell: (grant) => (
      <DialogButton text="Delete" label={`Delete ${grant.name}`} title={`Delete the grant ${grant.name}`}>
        <Deleting grant={grant} />
      </DialogButton>
    ),
  },
];

function GrantList(): ReactNode {
  const query = api.useQuery(
    'get',
    `${T}/grants`,
    { params: { path: { tenant: useTenant() }, query: usePaging() } },
    LISTING,
  );
  return (
    <List
      name="grants"
      query={query}
      columns={COLUMNS}
      keyOf={({ id }) => id}
      empty={<Empty title="There is no grant yet" />}
    />
  );
}

export function Grants(): ReactNode {
  return (
    <OwnersList
      noun="grant"
      lead="A grant gives a role to people or pipelines, by the claims of their sign-in."
      form={<Creating />}
    >
      <GrantList />
    </OwnersList>
  );
}
