import type { ReactNode } from 'react';
import { LISTING } from '../../api/cache';
import { api, T } from '../../api/client';
import type { HistoryEntry, Page } from '../../api/types';
import { useTenant } from '../../session/caller';
import { Paged, usePaging } from '../../ui/list';
import { Empty, type Reading } from '../../ui/loaded';
import { Entry } from './entry';

type Filter = Record<string, string | string[]>;

export function useEntries(filter: Filter): Reading<Page<HistoryEntry>> {
  const params = { path: { tenant: useTenant() }, query: { ...filter, ...usePaging() } };
  return api.useQuery('get', `${T}/history`, { params }, LISTING);
}

/** The entries that match, newest first. With `isWithin`, they are all about one composition. */
export function Timeline({ filter, isWithin }: { filter: Filter; isWithin?: boolean }): ReactNode {
  const query = useEntries(filter);
  const empty = (
    <Empty title="No entry matches">{!isWithin && 'A filter matches its field exactly. Try fewer of them.'}</Empty>
  );
  return (
    <Paged name="entries" query={query} empty={empty}>
      {(entries) => (
        <div className="folds">
          {entries.map((entry) => (
            <Entry key={entry.id} entry={entry} isWithin={isWithin} />
          ))}
        </div>
      )}
    </Paged>
  );
}
