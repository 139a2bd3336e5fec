// What needs a person: workspaces first, since one of them can be the cause of the rest, then fleets and compositions.
import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import { api, T } from '../../api/client';
import type { Health, Summary } from '../../api/types';
import { useSeesAll, useTenant } from '../../session/caller';
import { counted } from '../../text/names';
import { standingOf } from '../../text/standing';
import { Badge, toneOf } from '../../ui/badge';
import { Callout } from '../../ui/callout';
import { dataOf, Loaded } from '../../ui/loaded';
import { TwoLines } from '../../ui/page';
import { Table, type Column } from '../../ui/table';
import { useNow } from '../../ui/time';
import { rolloutOf } from '../fleets/rollout';
import { concernOf } from '../workspace/concern';

const TROUBLED: Health[] = ['stalled', 'unreachable', 'drifted', 'paused'];
const TONES = ['bad', 'warn', 'quiet'];

interface Matter {
  state: string;
  name: string;
  what: string;
  href: string;
  why: string;
}

const COLUMNS: Column<Matter>[] = [
  {
    title: 'What',
    cell: ({ name, what, href }) => (
      <TwoLines below={what}>
        <Link href={href}>{name}</Link>
      </TwoLines>
    ),
  },
  { title: 'State', width: 'fit', cell: ({ state }) => <Badge state={state} /> },
  { title: 'Why', width: 'wide', cell: ({ why }) => <span className="clamped">{why}</span> },
];

function Calm({ summary: { compositions } }: { summary: Summary }): ReactNode {
  const { ready, progressing } = compositions;
  return (
    <Callout tone="good">
      <strong>Nothing needs you.</strong> {counted(ready, 'composition is', 'compositions are')} ready
      {progressing > 0 && `, and ${counted(progressing, 'is', 'are')} under way`}.
    </Callout>
  );
}

export function Attention({ summary, whenEmpty }: { summary: Summary; whenEmpty?: ReactNode }): ReactNode {
  const [path, links, now, seesAll] = [{ tenant: useTenant() }, useLinks(), useNow(), useSeesAll()];
  const workspaces = api.useQuery('get', `${T}/workspaces`, {
    params: { path, query: { attention: true, pageSize: 5 } },
  });
  const fleets = api.useQuery('get', `${T}/fleets`, { params: { path, query: { state: ['halted'], pageSize: 5 } } });
  const compositions = api.useQuery('get', `${T}/compositions`, {
    params: { path, query: { health: TROUBLED, order: 'health', pageSize: 10 } },
  });
  // Calm is claimed only once all three have answered.
  const missing = [workspaces, fleets, compositions].find((query) => !dataOf<unknown>(query));
  if (missing) return <Loaded<unknown> query={missing}>{() => null}</Loaded>;

  const matters: Matter[] = [
    ...workspaces.data!.items.map((one) => ({
      name: one.name,
      what: 'workspace',
      href: links.workspace(one.name),
      ...concernOf(one, now),
    })),
    ...fleets.data!.items.map((one) => ({
      name: one.name,
      what: 'fleet',
      href: links.fleets(one.name),
      state: 'halted',
      why: rolloutOf(one, seesAll),
    })),
    ...compositions.data!.items.map((one) => ({
      name: one.name,
      what: `composition in ${one.workspace}`,
      href: links.composition(one.workspace, one.name),
      state: one.health,
      why: standingOf(one),
    })),
  ].sort((a, b) => TONES.indexOf(toneOf(a.state)) - TONES.indexOf(toneOf(b.state)));
  if (!matters.length) return whenEmpty ?? <Calm summary={summary} />;

  const troubled = TROUBLED.reduce((sum, health) => sum + summary.compositions[health], 0);
  return (
    <>
      <Table name="What needs attention" columns={COLUMNS} rows={matters} keyOf={({ href }) => href} />
      <div className="more">
        {compositions.data!.nextPageToken && (
          <Link href={links.compositions({ health: TROUBLED })}>
            All {counted(troubled, 'composition')} that need attention
          </Link>
        )}
        {workspaces.data!.nextPageToken && <Link href={links.settings({ attention: 'true' })}>More workspaces</Link>}
        {fleets.data!.nextPageToken && <Link href={links.fleets()}>More fleets</Link>}
      </div>
    </>
  );
}
