import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import { api, C, T } from '../../api/client';
import { hasStatus } from '../../api/failures';
import type { Change, CompositionPath, DriftRecord, User } from '../../api/types';
import { Changes } from '../../diff/changes';
import { useTenant } from '../../session/caller';
import { childKey, childName, childPlace, distinct, sentence, userName } from '../../text/names';
import { shortName, visible } from '../../text/values';
import { Badge, toneOf } from '../../ui/badge';
import { Callout } from '../../ui/callout';
import { DialogButton } from '../../ui/dialog';
import { FieldPath } from '../../ui/field-path';
import { dataOf, Loaded } from '../../ui/loaded';
import { Facts, Page, Section } from '../../ui/page';
import { Time } from '../../ui/time';
import { PauseNotes } from '../composition/pause-notes';
import { whyNotAmend, whyNotChange, type Subject } from '../composition/subject';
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

/** Why no dialog could succeed, whoever asks. */
function obstaclesOf({ state, child, changes }: DriftRecord): { accept?: string; allow?: string } {
  if (changes.some(({ path, change }) => path === '.' && change === 'removed')) {
    const why = 'The whole object was missing. To keep it so, take it out of the manifests.';
    return { accept: why, allow: why };
  }
  if (state === 'resolved') return { accept: 'This edit is resolved, so there is nothing to accept.' };
  const isSecret = ({ path, change }: Change): boolean =>
    child.kind === 'Secret' && path.startsWith('.data') && change !== 'removed';
  if (state === 'reverted' && changes.every(isSecret))
    return { accept: "A Secret's value is not kept, so it cannot be brought back." };
  return {};
}

function useComposition(record: DriftRecord): { path: CompositionPath; shown?: Subject['shown']; isGone: boolean } {
  const path = { tenant: useTenant(), workspace: record.workspace, composition: record.composition };
  const query = api.useQuery('get', `${C}/overview`, { params: { path } });
  // Another composition may have taken the name.
  const shown = dataOf(query)?.uid === record.compositionUid ? query.data : undefined;
  return { path, shown, isGone: !shown && (query.data !== undefined || hasStatus(query.error, 404)) };
}

function Hold({ path, child }: { path: CompositionPath; child: DriftRecord['child'] }): ReactNode {
  const query = { q: child.name, order: 'worst' as const };
  const children = api.useQuery('get', `${C}/children`, { params: { path, query } }).data?.items;
  const heldUntil = children?.find((one) => childKey(one) === childKey(child))?.heldUntil;
  if (!heldUntil) return null;
  return (
    <Callout tone="quiet">
      It is held until <Time at={heldUntil} isExact />.
    </Callout>
  );
}

/** What keeps an open edit from its revert, and until when. */
function Reprieves({ record }: { record: DriftRecord }): ReactNode {
  const { path, shown } = useComposition(record);
  if (!shown) return null;
  return (
    <>
      <PauseNotes shown={shown} subject="Its composition is paused" />
      <Hold path={path} child={record.child} />
    </>
  );
}

function Actions({ record }: { record: DriftRecord }): ReactNode {
  const { path, shown, isGone } = useComposition(record);
  const unknown = isGone ? 'Its composition is gone.' : 'Its composition has not been read yet.';
  const obstacles = obstaclesOf(record);
  return (
    <>
      <DialogButton
        text="Accept"
        title="Accept this edit"
        look="primary"
        whyNot={shown ? (whyNotAmend(shown) ?? obstacles.accept) : unknown}
      >
        <Accepting record={record} />
      </DialogButton>
      <DialogButton
        text="Allow"
        title="Allow such edits"
        whyNot={shown ? (whyNotChange(shown) ?? obstacles.allow) : unknown}
      >
        <Allowing record={record} path={path} />
      </DialogButton>
    </>
  );
}

const userText = (user: User): string =>
  userName(user) + (user.impersonatedBy ? `, impersonated by ${user.impersonatedBy}` : '');

/** Accepting leaves a reverted record as it is, and takes the accepted changes out of one that stands. */
function Acceptances({ record: { id, workspace, composition } }: { record: DriftRecord }): ReactNode {
  const query = { record: [id], type: ['drift.accepted'], pageSize: 5 };
  const entries = api.useQuery('get', `${T}/history`, { params: { path: { tenant: useTenant() }, query } }).data?.items;
  const accepted = useLinks().composition(workspace, composition, { tab: 'accepted' });
  if (!entries?.length) return null;
  return (
    <Callout tone="info">
      {entries.map(({ seq, actor, generation, changes = [] }) => (
        <p key={seq}>
          {actor} accepted <FieldPath path={changes.map(({ path }) => path).join(', ')} length={300} /> in revision{' '}
          {generation}.
        </p>
      ))}
      <Link href={accepted}>See what is accepted now</Link>
    </Callout>
  );
}

function Details({ record }: { record: DriftRecord }): ReactNode {
  const { id, workspace, composition, child, state, message, detectedAt, closedAt, users = [] } = record;
  const links = useLinks();
  const facts = {
    Who: visible(distinct(users.map(userText)).join('; ')) || 'Not known',
    With: managersOf(record),
    When: <Time at={detectedAt} isExact />,
    Closed: closedAt && <Time at={closedAt} isExact />,
    Composition: <Link href={links.composition(workspace, composition)}>{composition}</Link>,
    Workspace: <Link href={links.workspace(workspace)}>{workspace}</Link>,
    Child: childName(child).length > 80 && childName(child),
    Namespace: childPlace(child, workspace),
  };
  return (
    <>
      <Callout tone={toneOf(state)}>
        {OUTCOMES[state]} {message && sentence(message)}
      </Callout>
      {state === 'open' && <Reprieves record={record} />}
      <Acceptances record={record} />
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
      title={record ? `Edit of ${shortName(childName(record.child), 80)}` : 'Edit'}
      trail={[['Drift', useLinks().drift()]]}
      badge={record && <Badge state={record.state} />}
      actions={record && <Actions record={record} />}
    >
      <Loaded query={query}>{(one) => <Details record={one} />}</Loaded>
    </Page>
  );
}
