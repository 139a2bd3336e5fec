// `--wait` for a fleet: following its rollout to the end.
import { firstFew } from '@plumbline/model';
import type { Fleet, FleetMember } from '../api/replies';
import { EXIT, Failure } from '../failure';
import { counted } from '../output/cells';
import type { Session } from '../session';
import { waitFor, type WaitState } from './wait';

const namesOf = (members: FleetMember[]): string => firstFew(members, 5, ({ workspace }) => workspace);

export function soakText({ stage, until }: NonNullable<Fleet['status']['soak']>): string {
  return `stage ${stage} soaks ${until ? `until ${until}` : "once its members are Ready on the fleet's spec"}`;
}

/** Throws where waiting for this generation can no longer succeed. */
export function judgeFleet({ name, generation: newest, status }: Fleet, generation: number): WaitState {
  const { state, members, soak } = status;
  const inState = (...states: string[]): FleetMember[] => members.filter((member) => states.includes(member.state));
  if (state === 'deleting') throw new Failure(EXIT.unfinished, `Fleet ${name} is being deleted.`);
  if (newest > generation) {
    const advice = `See who submitted it with \`plumbline fleet revisions ${name}\`.`;
    throw new Failure(EXIT.unfinished, `Generation ${generation} of fleet ${name} is superseded by ${newest}.`, advice);
  }
  const stalled = inState('stalled');
  if (stalled[0]) {
    const advice =
      generation > 1 ? `\`plumbline fleet revisions ${name}\` shows which were complete, for a rollback.` : undefined;
    throw new Failure(EXIT.stalled, `Fleet ${name} is halted by ${namesOf(stalled)}: ${stalled[0].message}`, advice);
  }
  const kept = members.filter(({ keptBy }) => keptBy);
  if (kept[0]) {
    const advice = `The revision stands. See \`plumbline get fleets ${name}\`, and \`plumbline status ${name} -w ${kept[0].workspace}\`.`;
    throw new Failure(
      EXIT.unfinished,
      `Fleet ${name} is not ready: a ${kept[0].keptBy} keeps ${namesOf(kept)} from its spec.`,
      advice,
    );
  }
  const [ready, passedOver] = [inState('ready'), inState('conflict', 'skipped')];
  const [unready] = inState('progressing', 'deleting');
  if (state === 'complete' && !unready) {
    if (!ready.length)
      throw new Failure(
        EXIT.unfinished,
        `Fleet ${name} has reached no workspace.`,
        'The revision stands. Check its selector.',
      );
    const remark = passedOver.length ? ` It has passed over ${namesOf(passedOver)}.` : '';
    return { done: `Fleet ${name} is ready in ${counted(ready.length, 'workspace')}.${remark}` };
  }
  const untried = soak && !soak.until ? passedOver.find(({ stage }) => stage === soak.stage) : undefined;
  const blocker = unready ?? ready.find(({ message }) => message) ?? untried;
  const cause = blocker ? `${blocker.workspace}: ${blocker.message ?? blocker.state}` : soak && soakText(soak);
  return { waiting: [`${ready.length} ready, ${inState('pending').length} pending`, cause].filter(Boolean).join('; ') };
}

export function waitForFleet(session: Session, { name, generation }: Fleet, timeoutMs: number): Promise<void> {
  return waitFor({ name: `fleet ${name}`, status: `plumbline get fleets ${name}` }, timeoutMs, async (signal) => {
    const fleet = await session.api.find<Fleet>(session.fleet(name), { query: { spec: false }, signal });
    if (!fleet) throw new Failure(EXIT.unfinished, `Fleet ${name} was deleted meanwhile.`);
    return judgeFleet(fleet, generation);
  });
}
