import type { ReactNode } from 'react';
import { Link } from 'wouter';
import { useLinks } from '../../addresses/links';
import { useAddress } from '../../addresses/use-address';
import type { Fleet, Member } from '../../api/types';
import { number } from '../../text/names';
import { Badge, toneOf } from '../../ui/badge';
import { SearchBox } from '../../ui/filters';
import { InSteps } from '../../ui/in-steps';
import { Empty } from '../../ui/loaded';
import { Section } from '../../ui/page';
import { Time } from '../../ui/time';
import { MEMBER_STATES, stagesOf } from './rollout';

/** With fewer members, all are in sight and need no search. */
const MANY = 24;

function Cell({ fleet, member: { workspace, state, message, keptBy } }: { fleet: string; member: Member }): ReactNode {
  const links = useLinks();
  // A member that has not had its turn may have no composition yet.
  const href =
    state === 'pending' || state === 'skipped' ? links.workspace(workspace) : links.composition(workspace, fleet);
  return (
    <li className={`member tone-${toneOf(state)}`}>
      <Link href={href}>{workspace}</Link>
      <Badge state={state} />
      {keptBy && <small>Kept from the spec by a {keptBy}</small>}
      {message && state !== 'ready' && <small className="clamped">{message}</small>}
    </li>
  );
}

function countsOf(members: Member[]): string {
  const counts = MEMBER_STATES.map((state) => ({
    state,
    count: members.filter((member) => member.state === state).length,
  }));
  return counts.flatMap(({ state, count }) => (count ? `${number(count)} ${state}` : [])).join(' · ');
}

export function StageGrid({ fleet: { name, status } }: { fleet: Fleet }): ReactNode {
  const q = useAddress().one('q')?.toLowerCase() ?? '';
  const { members, soak } = status;
  const hasStages = members.some(({ stage }) => stage);
  const stages = stagesOf(members.filter(({ workspace }) => workspace.includes(q)));
  return (
    <>
      {(members.length > MANY || q) && (
        <div className="toolbar">
          <SearchBox label="Search the members" />
        </div>
      )}
      {!stages.length && <Empty title={q ? 'No member matches' : 'It has no member'} />}
      {stages.map((stage) => (
        <Section
          key={stage.name ?? ''}
          title={stage.name ? `Stage ${stage.name}` : hasStages ? 'The rest' : 'Members'}
          aside={
            <span className="muted">
              {countsOf(stage.members)}
              {soak?.until && soak.stage === stage.name && (
                <>
                  {' · the soak ends '}
                  <Time at={soak.until} />
                </>
              )}
            </span>
          }
        >
          <InSteps items={stage.members} step={60}>
            {(shown) => (
              <ul className="members">
                {shown.map((member) => (
                  <Cell key={member.workspace} fleet={name} member={member} />
                ))}
              </ul>
            )}
          </InSteps>
        </Section>
      ))}
    </>
  );
}
