import type { ReactNode } from 'react';
import { LISTING } from '../../api/cache';
import { api, C } from '../../api/client';
import type { AcceptedEdit } from '../../api/types';
import { childKey, childName, childPlace } from '../../text/names';
import { prose, shortened, valueText } from '../../text/values';
import { DialogButton } from '../../ui/dialog';
import { FieldPath } from '../../ui/field-path';
import { List, usePaging } from '../../ui/list';
import { Empty } from '../../ui/loaded';
import { TwoLines } from '../../ui/page';
import type { Column } from '../../ui/table';
import { Time } from '../../ui/time';
import { Dropping } from './dropping';
import { whyNotAmend, type Subject } from './subject';

export function AcceptedEdits(subject: Subject): ReactNode {
  const { path, shown } = subject;
  const query = api.useQuery('get', `${C}/accepted`, { params: { path, query: usePaging() } }, LISTING);
  const columns: Column<AcceptedEdit>[] = [
    {
      title: 'Child',
      cell: ({ child }) => <TwoLines below={childPlace(child, path.workspace)}>{childName(child)}</TwoLines>,
    },
    {
      title: 'Value',
      width: 'wide',
      cell: (edit) => (
        <TwoLines below={<code>{edit.value === null ? '(removed)' : shortened(valueText(edit.value), 300)}</code>}>
          <FieldPath path={edit.path} />
        </TwoLines>
      ),
    },
    { title: 'Reason', cell: ({ reason }) => prose(reason) },
    { title: 'Ends', width: 'fit', cell: ({ expiresAt }) => (expiresAt ? <Time at={expiresAt} /> : 'when dropped') },
    {
      title: 'Actions',
      width: 'buttons',
      cell: (edit) => (
        <DialogButton text="Drop" title="Drop an accepted edit" whyNot={whyNotAmend(shown)}>
          <Dropping {...subject} edit={edit} />
        </DialogButton>
      ),
    },
  ];
  const empty = (
    <Empty title="No edit is accepted">
      An edit that you accept stays, through later deploys too, and is listed here.
    </Empty>
  );
  return (
    <List
      name="accepted edits"
      query={query}
      columns={columns}
      keyOf={(edit) => childKey(edit.child) + edit.path}
      empty={empty}
    />
  );
}
