// Where a fleet's rollout stands.
import type { Fleet, Member } from '../../api/types';
import { counted, number, sentence } from '../../text/names';

/** The worst comes first. */
export const MEMBER_STATES: Member['state'][] = [
  'stalled',
  'conflict',
  'progressing',
  'deleting',
  'pending',
  'skipped',
  'unmatched',
  'ready',
];

function standingOf({ generation, status: { state, members, soak } }: Fleet): string {
  const stalled = members.filter((member) => member.state === 'stalled');
  const selected = members.filter((member) => member.state !== 'unmatched');
  const ready = `${number(selected.filter((member) => member.state === 'ready').length)} of ${counted(selected.length, 'member')} ready`;
  if (state === 'deleting') return `It is being deleted, and has ${counted(members.length, 'member')} left.`;
  if (stalled[0]) {
    const { workspace, message } = stalled[0];
    const others = stalled.length > 1 ? ` and ${number(stalled.length - 1)} more` : '';
    return sentence(
      `Revision ${generation} ${state === 'halted' ? 'is halted' : 'is stalled'} at ${workspace}${others}${message ? `: ${message}` : ''}`,
    );
  }
  if (!selected.length) return 'Its selector matches no workspace.';
  if (state === 'complete') return `Revision ${generation} is rolled out, with ${ready}.`;
  return `Revision ${generation} ${soak ? `soaks in stage ${soak.stage}` : 'is rolling out'}, with ${ready}.`;
}

/** A caller for some workspaces is told only of those members, and the fleet's state is theirs. */
export function rolloutOf(fleet: Fleet, seesAll: boolean): string {
  return seesAll ? standingOf(fleet) : `In your workspaces: ${standingOf(fleet)} It may have other members.`;
}

export interface Stage {
  name: string | undefined;
  members: Member[];
}

/** In the order of the rollout, in which the service lists the members. Within a stage the worst come first. */
export function stagesOf(members: Member[]): Stage[] {
  const stages = new Map<string | undefined, Member[]>();
  for (const member of members) {
    if (!stages.has(member.stage)) stages.set(member.stage, []);
    stages.get(member.stage)!.push(member);
  }
  const rankOf = ({ state }: Member): number => MEMBER_STATES.indexOf(state);
  return [...stages].map(([name, within]) => ({ name, members: within.sort((a, b) => rankOf(a) - rankOf(b)) }));
}
