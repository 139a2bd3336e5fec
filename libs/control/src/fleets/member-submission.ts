// A fleet's spec as a submission to one member, for a plan. The rollout itself is the composers' work.
import {
  memberSpecOf,
  Problem,
  withAcceptedOf,
  type AcceptedFate,
  type FleetSpec,
  type Member,
} from '@plumbline/model';
import type { Call } from '../operation';
import { showFates } from '../specs/accepted-view';
import { prepare, type Derive, type Submission } from '../specs/submitting';

export function submissionTo(name: string, spec: FleetSpec, { workspace, entries }: Member): [Submission, Derive] {
  const given = memberSpecOf(spec, entries);
  return [
    { workspace, composition: name, isFromFleet: true },
    (current) => ({ ...given, overrides: withAcceptedOf(current?.spec, given.overrides) }),
  ];
}

/** What the spec will do with the edits that its members have accepted. One that cannot take it will say so in its state. */
export async function fatesIn(call: Call, name: string, spec: FleetSpec, members: Member[]): Promise<AcceptedFate[]> {
  const all: AcceptedFate[] = [];
  for (const member of members.filter(({ state, composition }) => state === 'pending' && composition?.hasAccepted)) {
    try {
      const { current, fates } = await prepare(call, ...submissionTo(name, spec, member));
      if (current) all.push(...(await showFates(call, current, fates)));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
    }
  }
  return all;
}
