import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import { api, C, T } from '../../api/client';
import { hasStatus } from '../../api/failures';
import type { DriftRecord, User } from '../../api/types';
import { Changes } from '../../diff/changes';
import { useTenant } from '../../session/caller';
import { childName, childPlace, distinct, sentence, userName } from '../../text/names';
import { visible } from '../../text/values';
import { Badge, toneOf } from '../../ui/badge';
import { Callout } from '../../ui/callout';
import { DialogButton } from '../../ui/dialog';
import { dataOf, Loaded } from '../../ui/loaded';
import { Facts, Page, Section } from '../../ui/page';
import { Time } from '../../ui/time';
import { whyNotAct, whyNotChange } from '../composition/subject';
import { Timeline } from '../history/timeline';
import { Accepting } from './accepting';
import { Allowing } from './allowing';
import { managersOf } from './record-list';

const OUTCOMES: Record<DriftRecord['state'], string> = {
  open: 'This edit stands.',
  contested: 'This edit keeps coming back.',
  blocked: 'This edit stands, since it could not be reverted.',
  reverted: 'Plumbline has reverted this edit.',
  resolved: 'This edit is no longer drift.',
};

function Actions({ record }: { record: DriftRecord }): ReactNode {
  const path = { tenant: useTenant(), workspace: record.workspace, composition: record.composition };
  const query = api.useQuery('get', `${C}/overview`, { params: { path } });
  const shown = dataOf(query);
  const unknown = hasStatus(query.error, 404) ? 'Its composition is gone.' : 'Its composition has not been read yet.';
  const isDeletion = record.changes.some((change) => change.path === '.' && change.change === 'removed');
  const ofRecord = isDeletion ? 'The object was deleted. To keep it so, take it out of the manifests.' : undefined;
  const ofState = record.state === 'resolved' ? 'This edit is resolved, so there is nothing to accept.' : undefined;
  // A fleet's member can accept an edit, though the rest of its spec is the fleet's.
  const whyNotAccept = shown && (shown.owner?.type === 'fleet' ? whyNotAct(shown) : whyNotChange(shown));
  return (
    <>
      <DialogButton
        text="Accept"
        title="Accept this edit"
        look="primary"
        whyNot={shown ? (whyNotAccept ?? ofRecord ?? ofState) : unknown}
      >
        <Accepting record={record} />
      </DialogButton>
      <DialogButton text="Allow" title="Allow such edits" whyNot={shown ? (whyNotChange(shown) ?? ofRecord) : unknown}>
        <Allowing id={record.id} path={path} />
      </DialogButton>
    </>
  );
}

const userText = (user: User): string =>
  userName(user) + (user.impersonatedBy ? `, impersonated by ${user.impersonatedBy}` : '');

function Details({ record }: { record: DriftRecord }): ReactNode {
  const { id, workspace, composition, child, state, message, detectedAt, closedAt, users = [] } = record;
  const links = useLinks();
  // Accepting an edit that has been reverted leaves its record as it is.
  const query = { record: [id], type: ['drift.accepted'], pageSize: 1 };
  const accepting = api.useQuery('get', `${T}/history`, { params: { path: { tenant: useTenant() }, query } }).data
    ?.items[0];
  const facts = {
    Who: visible(distinct(users.map(userText)).join('; ')) || 'Not known',
    With: managersOf(record),
    When: <Time at={detectedAt} isExact />,
    Closed: closedAt && <Time at={closedAt} isExact />,
    Composition: <Link href={links.composition(workspace, composition)}>{composition}</Link>,
    Workspace: <Link href={links.workspace(workspace)}>{workspace}</Link>,
    Namespace: childPlace(child, workspace),
  };
  return (
    <>
      <Callout tone={toneOf(state)}>
        {OUTCOMES[state]} {message && sentence(message)}{' '}
        {accepting &&
          `${accepting.actor} accepted it${state === 'reverted' ? ' afterwards' : ''}, in revision ${accepting.generation}.`}
      </Callout>
      <Facts facts={facts} />
      <Section title="What changed">
        <Changes changes={record.changes} omitted={record.omittedChanges} authors={record.authors} direction="edit" />
      </Section>
      <Section title="What followed">
        <Timeline filter={{ record: [id] }} isWithin />
      </Section>
    </>
  );
}

export function RecordView({ id }: { id: string }): ReactNode {
  const query = api.useQuery('get', `${T}/drift/{id}`, { params: { path: { tenant: useTenant(), id } } });
  const record = dataOf(query);
  return (
    <Page
      title={record ? `Edit of ${childName(record.child)}` : 'Edit'}
      trail={[['Drift', useLinks().drift()]]}
      badge={record && <Badge state={record.state} />}
      actions={record && <Actions record={record} />}
    >
      <Loaded query={query}>{(one) => <Details record={one} />}</Loaded>
    </Page>
  );
}
