import { Download, ShieldCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import { searchOf } from '../../addresses/links';
import { useAddress } from '../../addresses/use-address';
import { useTenant } from '../../session/caller';
import { Button } from '../../ui/button';
import { DialogButton } from '../../ui/dialog';
import { FieldFilters, type FilterField } from '../../ui/field-filters';
import { Page } from '../../ui/page';
import { DRIFT_STATES, EDIT_FIELDS, filtersOf, PLACE_FIELDS } from '../drift/filters';
import { ENTRY_TYPES } from './entry-types';
import { Timeline, useEntries } from './timeline';
import { Verifying } from './verifying';

const FIELDS: Record<string, FilterField> = {
  type: { label: 'Type', example: 'drift.detected', suggestions: Object.keys(ENTRY_TYPES) },
  ...PLACE_FIELDS,
  actor: { label: 'Actor', example: 'admin' },
  ...EDIT_FIELDS,
  state: { label: 'Drift state', example: 'reverted', suggestions: DRIFT_STATES },
  record: { label: "Drift record's id" },
  condition: {
    label: 'Condition',
    example: 'Stalled=True',
    suggestions: ['Stalled=True', 'Ready=False', 'Ready=True', 'Reachable=False'],
  },
};

export function HistoryView(): ReactNode {
  const tenant = useTenant();
  const filter = filtersOf(useAddress(), FIELDS);
  const { error } = useEntries(filter);
  // The browser writes a download to disk as it comes, so an export may have any size.
  const exportAs = (format: 'csv' | 'ndjson'): ReactNode =>
    error ? (
      <Button icon={Download} whyNot="The entries cannot be read.">
        Export {format.toUpperCase()}
      </Button>
    ) : (
      <a
        className="button"
        href={`/v1/tenants/${encodeURIComponent(tenant)}/history${searchOf({ ...filter, format })}`}
        download={`${tenant}-history.${format}`}
      >
        <Download /> Export {format.toUpperCase()}
      </a>
    );
  const actions = (
    <>
      {exportAs('csv')}
      {exportAs('ndjson')}
      <DialogButton text="Verify the chain" title="The chain of hashes" icon={ShieldCheck}>
        <Verifying />
      </DialogButton>
    </>
  );
  return (
    <Page
      title="History"
      lead="Everything that happened, newest first. An export has all entries that match."
      actions={actions}
    >
      <div className="toolbar">
        <FieldFilters fields={FIELDS} />
      </div>
      <Timeline filter={filter} />
    </Page>
  );
}
