// All compositions, or those of one workspace, with their search and filters.
import type { ReactNode } from 'react';
import { useAddress } from '../../addresses/use-address';
import { LISTING } from '../../api/cache';
import { api, T } from '../../api/client';
import { useTenant } from '../../session/caller';
import { FieldFilters } from '../../ui/field-filters';
import { SearchBox, Toggles, useChosen } from '../../ui/filters';
import { usePaging } from '../../ui/list';
import { Empty } from '../../ui/loaded';
import { CompositionList, HEALTHS } from './composition-list';

const FIELDS = { workspace: { label: 'Workspace' } };

export function CompositionSearch({ workspace, empty }: { workspace?: string; empty: ReactNode }): ReactNode {
  const address = useAddress();
  const filters = {
    q: address.one('q'),
    health: useChosen('health', HEALTHS),
    workspace: workspace ? undefined : address.all('workspace'),
  };
  const narrowed = { ...filters, workspace: workspace ? [workspace] : filters.workspace };
  const params = { path: { tenant: useTenant() }, query: { ...narrowed, ...usePaging(), order: 'health' as const } };
  const query = api.useQuery('get', `${T}/compositions`, { params }, LISTING);
  const isFiltered = Object.values(filters).some(Boolean);
  return (
    <>
      <div className="toolbar">
        <SearchBox label="Search by name" />
        <Toggles
          label="Health"
          param="health"
          choices={Object.fromEntries(HEALTHS.map((health) => [health, health]))}
        />
        {!workspace && <FieldFilters fields={FIELDS} />}
      </div>
      <CompositionList
        name="compositions"
        query={query}
        isWithin={workspace !== undefined}
        empty={isFiltered ? <Empty title="No composition matches">Try fewer filters.</Empty> : empty}
      />
    </>
  );
}
