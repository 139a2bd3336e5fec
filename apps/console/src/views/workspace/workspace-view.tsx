import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { useLinks } from '../../addresses/links';
import { api, bodyOf, rest, W } from '../../api/client';
import type { Workspace } from '../../api/types';
import { useTenant, useWhyNot } from '../../session/caller';
import { Badge, toneOf } from '../../ui/badge';
import { Button } from '../../ui/button';
import { Callout } from '../../ui/callout';
import { dataOf, Empty, Loaded } from '../../ui/loaded';
import { Facts, Page, Section } from '../../ui/page';
import { Time, useNow } from '../../ui/time';
import { CompositionSearch } from '../compositions/composition-search';
import { concernOf } from './concern';
import { Conditions } from './conditions';
import { Labels } from './labels';
import { PauseButtons, PauseNote, type Pausable } from './pausing';

function Actions({ shown }: { shown: Workspace }): ReactNode {
  const { name: workspace } = shown;
  const params = { path: { tenant: useTenant(), workspace } };
  const [, navigate] = useLocation();
  const links = useLinks();
  const pausable: Pausable = {
    name: `workspace ${workspace}`,
    pause: shown.pause,
    afterwards:
      'Each composition that has no pause of its own applies a revision that waits and, if its mode says so, reverts the edits that stand.',
    filter: { workspace: [workspace] },
    readPause: async () => (await bodyOf(rest.GET(W, { params }))).pause,
    start: (body) => rest.POST(`${W}/pause`, { params, body }),
    end: () => rest.POST(`${W}/resume`, { params, body: {} }),
  };
  return (
    <>
      <Button
        look="primary"
        icon={Plus}
        whyNot={useWhyNot({ role: 'editor', workspace })}
        onClick={() => navigate(links.apply(workspace))}
      >
        New composition
      </Button>
      <PauseButtons subject={pausable} whyNot={useWhyNot({ role: 'editor', workspace, unlimitedIn: ['namespaces'] })} />
    </>
  );
}

function Details({ shown }: { shown: Workspace }): ReactNode {
  const { name, server, path, labels, discoveredBy, status } = shown;
  const links = useLinks();
  const { state, why } = concernOf(shown, useNow());
  const facts = {
    Server: <code>{server}</code>,
    Path: path,
    'Discovered by': discoveredBy && <Link href={links.workspace(discoveredBy)}>{discoveredBy}</Link>,
    Labels: Object.keys(labels).length ? <Labels labels={labels} /> : 'None',
    'Credential expires': status.credentialExpiresAt ? <Time at={status.credentialExpiresAt} /> : 'At no known time',
    'Audit feed': status.lastAuditEventAt ? (
      <>
        Last event <Time at={status.lastAuditEventAt} />
      </>
    ) : (
      'No event yet, so edits name no user'
    ),
  };
  const empty = <Empty title="This workspace has no composition">Use New composition to apply manifests to it.</Empty>;
  return (
    <>
      {why && state !== 'paused' && <Callout tone={toneOf(state)}>{why}</Callout>}
      {shown.pause && <PauseNote pause={shown.pause} />}
      <Facts facts={facts} />
      <Section title="Conditions" aside={<Link href={links.history({ workspace: name })}>History</Link>}>
        <Conditions conditions={status.conditions} />
      </Section>
      <Section title="Compositions">
        <CompositionSearch workspace={name} empty={empty} />
      </Section>
    </>
  );
}

export function WorkspaceView({ workspace }: { workspace: string }): ReactNode {
  const query = api.useQuery('get', W, { params: { path: { tenant: useTenant(), workspace } } });
  const [shown, now] = [dataOf(query), useNow()];
  return (
    <Page
      title={workspace}
      trail={[['Workspaces', useLinks().settings()]]}
      badge={shown && <Badge state={concernOf(shown, now).state} />}
      actions={shown && <Actions shown={shown} />}
    >
      <Loaded query={query}>{(one) => <Details shown={one} />}</Loaded>
    </Page>
  );
}
