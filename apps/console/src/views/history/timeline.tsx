import { useState, type ReactNode } from 'react';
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

/** While an entry is unfolded the list stands still, or new entries would push it off the page as it is read. */
function Entries({ entries, isWithin }: { entries: HistoryEntry[]; isWithin?: boolean }): ReactNode {
  const [reading, setReading] = useState({ ids: [] as string[], entries });
  const held = reading.ids.length ? reading.entries : undefined;
  const toggle = (id: string, isOpen: boolean): void =>
    setReading(({ ids }) => ({
      ids: [...ids.filter((one) => one !== id), ...(isOpen ? [id] : [])],
      entries: held ?? entries,
    }));
  return (
    <>
      <div className="folds">
        {(held ?? entries).map((entry) => (
          <Entry key={entry.id} entry={entry} isWithin={isWithin} onToggle={(isOpen) => toggle(entry.id, isOpen)} />
        ))}
      </div>
      {held && held[0]?.id !== entries[0]?.id && <p className="waiting">Newer entries show once you fold this one.</p>}
    </>
  );
}

/** The entries that match, newest first. With `isWithin`, they are all about one composition. */
export function Timeline({ filter, isWithin }: { filter: Filter; isWithin?: boolean }): ReactNode {
  const query = useEntries(filter);
  const { pageToken } = usePaging();
  const empty = (
    <Empty title="No entry matches">{!isWithin && 'A filter matches its field exactly. Try fewer of them.'}</Empty>
  );
  return (
    <Paged name="entries" query={query} empty={empty}>
      {(entries) => <Entries key={JSON.stringify([filter, pageToken])} entries={entries} isWithin={isWithin} />}
    </Paged>
  );
}
