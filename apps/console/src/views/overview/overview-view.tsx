import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import { api, T } from '../../api/client';
import type { Summary } from '../../api/types';
import { useTenant } from '../../session/caller';
import { counted } from '../../text/names';
import { Loaded } from '../../ui/loaded';
import { Page, Section } from '../../ui/page';
import { NO_EDITS, RecordList } from '../drift/record-list';
import { Attention } from './attention';
import { Counts } from './counts';
import { EditsOverTime } from './edits-over-time';
import { FirstSteps } from './first-steps';

const totalOf = ({ compositions }: Summary): number => Object.values(compositions).reduce((sum, count) => sum + count);

function leadOf(summary: Summary): string {
  const { workspaces, openDrift } = summary;
  const reach = `${counted(workspaces.reachable, 'workspace')} reachable${workspaces.unreachable ? `, ${workspaces.unreachable} not` : ''}`;
  return [counted(totalOf(summary), 'composition'), reach, counted(openDrift, 'edit stands', 'edits stand')].join(
    ' · ',
  );
}

function LatestEdits(): ReactNode {
  const query = api.useQuery('get', `${T}/drift`, {
    params: { path: { tenant: useTenant() }, query: { pageSize: 6 } },
  });
  return (
    <Section title="Latest edits" aside={<Link href={useLinks().drift()}>All edits</Link>}>
      <RecordList query={query} pageParam={false} empty={NO_EDITS} />
    </Section>
  );
}

export function OverviewView(): ReactNode {
  const query = api.useQuery('get', `${T}/summary`, { params: { path: { tenant: useTenant() } } });
  return (
    <Page title="Overview" lead={query.data && totalOf(query.data) > 0 && leadOf(query.data)}>
      <Loaded query={query}>
        {(summary) =>
          totalOf(summary) === 0 ? (
            <Attention summary={summary} whenEmpty={<FirstSteps />} />
          ) : (
            <>
              <Section title="Needs attention">
                <Attention summary={summary} />
              </Section>
              <Counts summary={summary} />
              <EditsOverTime />
              <LatestEdits />
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
