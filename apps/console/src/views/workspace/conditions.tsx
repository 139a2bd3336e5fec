import type { ReactNode } from 'react';
import type { Condition } from '../../api/types';
import { Empty } from '../../ui/loaded';
import { TwoLines } from '../../ui/page';
import { Table, type Column } from '../../ui/table';
import { Time } from '../../ui/time';

const COLUMNS: Column<Condition>[] = [
  { title: 'Condition', width: 'fit', cell: ({ type }) => <strong>{type}</strong> },
  { title: 'Status', width: 'fit', cell: ({ status }) => status },
  { title: 'Reason', width: 'wide', cell: ({ reason, message }) => <TwoLines below={message}>{reason}</TwoLines> },
  { title: 'Since', width: 'fit', cell: ({ lastTransitionTime }) => <Time at={lastTransitionTime} /> },
];

export function Conditions({ conditions }: { conditions: Condition[] }): ReactNode {
  if (!conditions.length) return <Empty title="No condition is known yet" />;
  return <Table name="conditions" columns={COLUMNS} rows={conditions} keyOf={({ type }) => type} />;
}
