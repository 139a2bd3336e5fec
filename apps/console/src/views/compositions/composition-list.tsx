// The table of compositions, wherever some are listed.
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import type { Composition, Health, Page } from '../../api/types';
import { number } from '../../text/names';
import { standingOf } from '../../text/standing';
import { Badge } from '../../ui/badge';
import { List } from '../../ui/list';
import type { Reading } from '../../ui/loaded';
import { TwoLines } from '../../ui/page';
import { Source } from '../../ui/source';
import type { Column } from '../../ui/table';

/** The worst comes first. */
export const HEALTHS: Health[] = ['stalled', 'unreachable', 'drifted', 'paused', 'progressing', 'ready'];

interface Props {
  name: string;
  query: Reading<Page<Composition>>;
  empty: ReactNode;
  pageParam?: string | false;
  /** They are all in one workspace, which then needs no column. */
  isWithin?: boolean;
}

function kindOf({ owner, mode }: Composition): string {
  return [
    owner && (owner.type === 'fleet' ? 'member of a fleet' : `of the root ${owner.name}`),
    mode !== 'revert' && `${mode} mode`,
  ]
    .filter(Boolean)
    .join(' · ');
}

function Standing({ composition }: { composition: Composition }): ReactNode {
  const { health, generation, source } = composition;
  if (health !== 'ready') return <span className="clamped">{standingOf(composition)}</span>;
  return (
    <span className="clamped muted">
      Revision {generation}{' '}
      {source && (
        <>
          {' '}
          from <Source source={source} />
        </>
      )}
    </span>
  );
}

export function CompositionList({ isWithin, ...list }: Props): ReactNode {
  const links = useLinks();
  const columns: Column<Composition>[] = [
    {
      title: 'Composition',
      cell: (one) => (
        <TwoLines below={kindOf(one)}>
          <Link href={links.composition(one.workspace, one.name)}>{one.name}</Link>
        </TwoLines>
      ),
    },
    { title: 'Health', width: 'fit', cell: ({ health }) => <Badge state={health} /> },
    {
      title: 'Workspace',
      cell: ({ workspace }) => (
        <Link className="plain" href={links.workspace(workspace)}>
          {workspace}
        </Link>
      ),
    },
    { title: 'Objects', width: 'fit', cell: ({ childCount }) => number(childCount) },
    { title: 'Status', width: 'wide', cell: (one) => <Standing composition={one} /> },
  ];
  const shown = columns.filter(({ title }) => !isWithin || title !== 'Workspace');
  return <List {...list} columns={shown} keyOf={({ uid }) => uid} />;
}
