// The revisions of a composition or of a fleet.
import type { ReactNode } from 'react';
import type { Page, Revision } from '../../api/types';
import { List } from '../../ui/list';
import { Empty, type Reading } from '../../ui/loaded';
import { Source } from '../../ui/source';
import type { Column } from '../../ui/table';
import { Time } from '../../ui/time';

const CAUSES = {
  change: 'Changed',
  rollback: 'Rolled back',
  accept: 'Accepted an edit',
  drop: 'Dropped an edit',
  expiry: 'An edit expired',
};

interface Props<One> {
  query: Reading<Page<One>>;
  actions(revision: One): ReactNode;
}

export function RevisionList<One extends Revision>({ query, actions }: Props<One>): ReactNode {
  const columns: Column<One>[] = [
    { title: 'Revision', width: 'fit', cell: ({ generation }) => <strong>Revision {generation}</strong> },
    { title: 'When', width: 'fit', cell: ({ createdAt }) => <Time at={createdAt} /> },
    { title: 'By', cell: ({ actor }) => actor },
    {
      title: 'Cause',
      width: 'fit',
      cell: ({ cause, generation }) => (generation === 1 ? 'Created' : cause && CAUSES[cause]),
    },
    { title: 'Source', width: 'wide', cell: ({ source }) => source && <Source source={source} /> },
    { title: 'Actions', width: 'buttons', cell: (one) => <div className="actions">{actions(one)}</div> },
  ];
  return (
    <List
      name="revisions"
      query={query}
      columns={columns}
      keyOf={({ generation }) => generation}
      empty={<Empty title="There is no revision to show" />}
    />
  );
}
