import type { ReactNode } from 'react';
import { LISTING } from '../../api/cache';
import { api, T } from '../../api/client';
import type { Subscription } from '../../api/types';
import { useTenant } from '../../session/caller';
import { counted } from '../../text/names';
import { visible } from '../../text/values';
import { Badge } from '../../ui/badge';
import { List, usePaging } from '../../ui/list';
import { Empty } from '../../ui/loaded';
import { TwoLines } from '../../ui/page';
import type { Column } from '../../ui/table';
import { Time } from '../../ui/time';
import { NewSecret } from './new-secret';
import { OwnersList } from './owners-list';
import { Actions, Creating } from './subscription-actions';

function sentOf({ filter = { attention: true }, workspaces }: Subscription): string {
  const { attention, ...lists } = filter;
  const conditions = Object.entries(lists).map(([name, values]) => `${name}=${values.join(' or ')}`);
  const reach = workspaces ? ` in ${workspaces.join(', ')}` : '';
  const what = attention ? 'What needs a person' : conditions.length ? 'Entries' : 'Every entry';
  return visible(what + reach + (conditions.length ? ` with ${conditions.join(', ')}` : ''));
}

function standingOf({ status: { deliveredSeq, skipped } }: Subscription): string {
  return `Up to entry ${deliveredSeq}${skipped ? `, with ${counted(skipped, 'entry', 'entries')} skipped` : ''}`;
}

const COLUMNS: Column<Subscription>[] = [
  {
    title: 'Subscription',
    cell: ({ name, format, url }) => (
      <TwoLines
        below={
          <>
            {format} to {url}
          </>
        }
      >
        <strong>{name}</strong>
      </TwoLines>
    ),
  },
  { title: 'State', width: 'fit', cell: ({ status }) => <Badge state={status.state} /> },
  {
    title: 'Sends',
    cell: (one) => (
      <>
        {sentOf(one)}
        {one.expiresAt && (
          <>
            , until <Time at={one.expiresAt} />
          </>
        )}
      </>
    ),
  },
  {
    title: 'Delivered',
    width: 'wide',
    cell: (one) => <TwoLines below={one.status.lastError}>{standingOf(one)}</TwoLines>,
  },
  { title: 'Actions', width: 'buttons', cell: (one) => <Actions subscription={one} /> },
];

function SubscriptionList(): ReactNode {
  const params = { path: { tenant: useTenant() }, query: usePaging() };
  const query = api.useQuery('get', `${T}/subscriptions`, { params }, LISTING);
  return (
    <List
      name="subscriptions"
      query={query}
      columns={COLUMNS}
      keyOf={({ id }) => id}
      empty={<Empty title="There is no subscription yet" />}
    />
  );
}

export function Subscriptions(): ReactNode {
  return (
    <OwnersList
      noun="subscription"
      lead="A subscription sends entries of the history to a webhook or to Slack, in order and at least once."
      form={<Creating />}
    >
      <NewSecret noun="secret" />
      <SubscriptionList />
    </OwnersList>
  );
}
