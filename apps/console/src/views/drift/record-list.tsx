// The table of drift records, wherever some are listed.
import { ArrowRight } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import type { Change, DriftRecord, Page } from '../../api/types';
import { childName, counted, distinct, number, userName } from '../../text/names';
import { shortened, shortName, shortPair, valueText, visible } from '../../text/values';
import { Badge } from '../../ui/badge';
import { FieldPath } from '../../ui/field-path';
import { List } from '../../ui/list';
import { Empty, type Reading } from '../../ui/loaded';
import { TwoLines } from '../../ui/page';
import type { Column } from '../../ui/table';
import { Time } from '../../ui/time';

export const NO_EDITS = (
  <Empty title="No edit is on record">When someone edits a child by hand, it shows here at once.</Empty>
);

export const managersOf = ({ changes }: DriftRecord): string =>
  visible(distinct(changes.flatMap(({ manager }) => manager ?? [])).join(', '));

function sideText(value: unknown, excerpt: Change['foundExcerpt']): string {
  return excerpt ? `(${number(excerpt.bytes)} bytes)` : valueText(value) || '(absent)';
}

function FirstChange({ record: { changes, omittedChanges = 0 } }: { record: DriftRecord }): ReactNode {
  const [change] = changes;
  if (!change) return null;
  if (change.path === '.' && change.change === 'removed') return 'The object was missing';
  const [expected, found] = shortPair(
    sideText(change.expected, change.expectedExcerpt),
    sideText(change.found, change.foundExcerpt),
    36,
  );
  const others = changes.length - 1 + omittedChanges;
  const values = (
    <>
      <code>{expected}</code> <ArrowRight role="img" aria-hidden={false} aria-label="became" />{' '}
      <code className="found">{found}</code>
      {others > 0 && ` and ${counted(others, 'more change')}`}
    </>
  );
  return (
    <TwoLines below={values}>
      <FieldPath path={change.path} length={200} />
    </TwoLines>
  );
}

function Who({ record }: { record: DriftRecord }): ReactNode {
  const [users, managers] = [visible(distinct((record.users ?? []).map(userName)).join(', ')), managersOf(record)];
  return (
    <TwoLines below={managers && shortened(managers, 80)}>
      {shortName(users, 80) || <span className="muted">not known</span>}
    </TwoLines>
  );
}

interface Props {
  query: Reading<Page<DriftRecord>>;
  empty: ReactNode;
  pageParam?: false;
}

export function RecordList(props: Props): ReactNode {
  const links = useLinks();
  const columns: Column<DriftRecord>[] = [
    {
      title: 'Child',
      cell: ({ id, child, composition, workspace }) => (
        <TwoLines below={`${composition} in ${workspace}`}>
          <Link href={links.record(id)} title={childName(child)}>
            {shortName(childName(child), 80)}
          </Link>
        </TwoLines>
      ),
    },
    { title: 'State', width: 'fit', cell: ({ state }) => <Badge state={state} /> },
    { title: 'Change', width: 'wide', cell: (record) => <FirstChange record={record} /> },
    { title: 'Who', cell: (record) => <Who record={record} /> },
    { title: 'When', width: 'fit', cell: ({ detectedAt }) => <Time at={detectedAt} /> },
  ];
  return <List {...props} name="edits" columns={columns} keyOf={({ id }) => id} />;
}
