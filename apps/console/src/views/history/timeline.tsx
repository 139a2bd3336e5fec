import type { ReactNode } from 'react';
import { LISTING } from '../../api/cache';
import { api, T } from '../../api/client';
import { useTenant } from '../../session/caller';
import { Paged, usePaging } from '../../ui/list';
import { Empty } from '../../ui/loaded';
import { Entry } from './entry';

/** The entries that match, newest first. With `isWithin`, they are all about one composition. */
export function Timeline({
  filter,
  isWithin,
}: {
  filter: Record<string, string | string[]>;
  isWithin?: boolean;
}): ReactNode {
  const params = { path: { tenant: useTenant() }, query: { ...filter, ...usePaging() } };
  const query = api.useQuery('get', `${T}/history`, { params }, LISTING);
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
