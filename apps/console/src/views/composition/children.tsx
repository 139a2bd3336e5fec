import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import { useAddress } from '../../addresses/use-address';
import { LISTING, POLL_MS } from '../../api/cache';
import { api, C } from '../../api/client';
import type { Child } from '../../api/types';
import { childKey, childName, childPlace, counted } from '../../text/names';
import { Badge } from '../../ui/badge';
import { SearchBox, Toggles } from '../../ui/filters';
import { List, usePaging } from '../../ui/list';
import { Empty } from '../../ui/loaded';
import type { Column } from '../../ui/table';
import { Time } from '../../ui/time';
import { Hooks } from './hooks';
import type { Subject } from './subject';

function stateOf({ state, ready, drift, heldUntil, reason }: Child): string {
  if (state === 'failed') return state;
  if (reason === 'PruneUnconfirmed') return 'prune';
  if (drift) return 'drifted';
  if (heldUntil) return 'held';
  if (state !== 'applied') return state;
  return ready ? 'ready' : 'not ready';
}

function Remarks({ child: { reason, message, drift, heldUntil, warnings = [] } }: { child: Child }): ReactNode {
  const links = useLinks();
  return (
    <>
      {(reason ?? message) && <p className="message">{[reason, message].filter(Boolean).join(': ')}</p>}
      {drift && <Link href={links.record(drift)}>See the edit</Link>}
      {heldUntil && (
        <p>
          Its hold ends <Time at={heldUntil} />
        </p>
      )}
      {warnings.map((warning, index) => (
        <p key={index} className="muted">
          Warning: {warning}
        </p>
      ))}
    </>
  );
}

export function Children({ path, shown, pollMs = POLL_MS }: Subject & { pollMs?: number }): ReactNode {
  const [address, links] = [useAddress(), useLinks()];
  const filters = { q: address.one('q'), attention: address.one('attention') === 'true' || undefined };
  const params = { path, query: { ...filters, ...usePaging(), order: 'worst' as const } };
  const query = api.useQuery('get', `${C}/children`, { params }, { ...LISTING, refetchInterval: pollMs });
  const { workspace, composition } = path;
  const hasWaves = query.data?.items.some(({ wave }) => wave !== undefined);
  const hasTrouble = query.data?.items.some(({ attention }) => attention);
  const groupOf = ({ attention, wave = 0 }: Child): string => {
    if (hasWaves) return `Wave ${wave}${attention ? ' · needs attention' : ''}`;
    return attention ? 'Needs attention' : hasTrouble ? 'The rest' : '';
  };
  const historyOf = ({ kind, namespace, name }: Child): string =>
    links.history({ workspace, composition, kind, namespace, name });
  const columns: Column<Child>[] = [
    {
      title: 'Child',
      cell: (child) => (
        <Link className="plain" href={historyOf(child)} title="Its history">
          {childName(child)}
        </Link>
      ),
    },
    { title: 'State', width: 'fit', cell: (child) => <Badge state={stateOf(child)} /> },
    { title: 'Namespace', cell: (child) => childPlace(child, workspace) },
    { title: 'Details', width: 'wide', cell: (child) => <Remarks child={child} /> },
  ];
  const nothing = filters.q
    ? 'No child matches'
    : filters.attention
      ? 'No child needs attention'
      : 'It has no child yet';
  return (
    <>
      <Hooks path={path} pollMs={pollMs} />
      <div className="toolbar">
        <SearchBox label="Search the children" />
        <Toggles label="Children to show" param="attention" choices={{ true: 'needs attention' }} />
        <span className="muted end">{counted(shown.childCount, 'object')} declared</span>
      </div>
      <List
        name="children"
        query={query}
        columns={columns}
        keyOf={childKey}
        groupOf={groupOf}
        empty={<Empty title={nothing} />}
      />
    </>
  );
}
