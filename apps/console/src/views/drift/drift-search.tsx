import type { ReactNode } from 'react';
import { useAddress } from '../../addresses/use-address';
import { LISTING } from '../../api/cache';
import { api, T } from '../../api/client';
import { useTenant } from '../../session/caller';
import { FieldFilters } from '../../ui/field-filters';
import { Toggles, useChosen } from '../../ui/filters';
import { usePaging } from '../../ui/list';
import { Empty } from '../../ui/loaded';
import { DRIFT_STATES, EDIT_FIELDS, filtersOf, PLACE_FIELDS } from './filters';
import { NO_EDITS, RecordList } from './record-list';

/** All drift records, or those of one composition, with their filters. */
export function DriftSearch({ within }: { within?: { workspace: string[]; composition: string[] } }): ReactNode {
  const fields = within ? EDIT_FIELDS : { ...EDIT_FIELDS, ...PLACE_FIELDS };
  const filters = { ...filtersOf(useAddress(), fields), state: useChosen('state', DRIFT_STATES) };
  const params = { path: { tenant: useTenant() }, query: { ...filters, ...within, ...usePaging() } };
  const query = api.useQuery('get', `${T}/drift`, { params }, LISTING);
  const isFiltered = Object.values(filters).some(Boolean);
  return (
    <>
      <div className="toolbar">
        <Toggles
          label="State"
          param="state"
          choices={Object.fromEntries(DRIFT_STATES.map((state) => [state, state]))}
        />
        <FieldFilters fields={fields} />
      </div>
      <RecordList
        query={query}
        empty={isFiltered ? <Empty title="No edit matches">Try fewer filters.</Empty> : NO_EDITS}
      />
    </>
  );
}
