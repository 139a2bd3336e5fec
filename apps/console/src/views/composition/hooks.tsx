import type { ReactNode } from 'react';
import { LISTING } from '../../api/cache';
import { api, C } from '../../api/client';
import type { CompositionPath, HookRun } from '../../api/types';
import { childKey, childName } from '../../text/names';
import { Badge } from '../../ui/badge';
import { List, usePaging } from '../../ui/list';
import { TwoLines } from '../../ui/page';
import type { Column } from '../../ui/table';
import { Time } from '../../ui/time';

const PHASES = { before: 'Before the', wave: 'In a wave of the', after: 'After the', failure: 'On a failure of the' };

const COLUMNS: Column<HookRun>[] = [
  { title: 'Hook', cell: childName },
  { title: 'State', width: 'fit', cell: ({ state }) => <Badge state={state} /> },
  {
    title: 'Runs',
    width: 'wide',
    cell: ({ phase, event, generation, message }) => (
      <TwoLines below={message}>{`${PHASES[phase]} ${event}, for revision ${generation}`}</TwoLines>
    ),
  },
  { title: 'Started', width: 'fit', cell: ({ startedAt }) => <Time at={startedAt} /> },
];

/** Most compositions have no hook, and then nothing is shown. */
export function Hooks({ path, pollMs }: { path: CompositionPath; pollMs: number }): ReactNode {
  const params = { path, query: usePaging('hooks') };
  const query = api.useQuery('get', `${C}/hooks`, { params }, { ...LISTING, refetchInterval: pollMs });
  if (!query.error && !query.data?.items.length && !params.query.pageToken) return null;
  const keyOf = (run: HookRun): string => `${childKey(run)} ${run.phase} ${run.startedAt}`;
  return <List name="hooks" pageParam="hooks" query={query} columns={COLUMNS} keyOf={keyOf} empty={null} />;
}
