// Gives members of a fleet its spec, each as a revision of its composition.
import { checkValues } from '@plumbline/blueprint';
import { fatesOf, inTurn, memberSpecOf, Problem, storableText, withAcceptedOf, UNLIMITED } from '@plumbline/model';
import type { FleetSpec, Member, Spec } from '@plumbline/model';
import { lastingOverrides, loadBlueprint } from '@plumbline/planner';
import { withoutLapsed } from '@plumbline/render';
import * as store from '@plumbline/store';
import type { ComposerSettings } from '../settings';

export interface Turn {
  settings: ComposerSettings;
  fleet: store.FleetTurn;
  /** On the monotonic clock. */
  endsAt: number;
}

async function withCheckedValues({ settings, fleet }: Turn, spec: Spec, before: Spec | undefined): Promise<Spec> {
  if (!spec.blueprint) return spec;
  const previous = before?.blueprint?.name === spec.blueprint.name ? before.values : undefined;
  const blueprint = await loadBlueprint(settings.db, fleet.tenantId, spec.blueprint);
  return { ...spec, values: checkValues(blueprint, spec.values ?? {}, previous) };
}

/** The fleet's spec for the member, with the edits that were accepted there and do not lapse. */
async function revisionFor(
  turn: Turn,
  fleetSpec: FleetSpec,
  { composition, entries }: Member,
): Promise<Pick<store.RevisionDraft, 'spec' | 'basis' | 'fates'>> {
  const { db } = turn.settings;
  const given = memberSpecOf(fleetSpec, entries);
  if (!composition) return { spec: await withCheckedValues(turn, given, undefined) };
  const basis = { ...composition, spec: (await store.readRevision(db, composition.id, composition.generation)).spec };
  const sent = {
    ...(await withCheckedValues(turn, given, basis.spec)),
    overrides: withAcceptedOf(basis.spec, given.overrides),
  };
  const current = { ...basis, tenantId: turn.fleet.tenantId, name: turn.fleet.name };
  const overrides = await lastingOverrides(db, current, sent, (...specs) => inTurn(() => withoutLapsed(...specs)));
  const spec = { ...sent, overrides };
  return { spec, basis, fates: fatesOf(basis.spec, sent, spec) };
}

/**
 * Writes one member's revision, and then records the delivery. After a crash between the two, the next turn writes an
 * equal spec, which makes no revision. Returns false where what this turn has read is out of date.
 */
async function deliver(turn: Turn, { spec: fleetSpec, cause }: store.FleetRevision, member: Member): Promise<boolean> {
  const { settings, fleet } = turn;
  const { workspace, workspaceId, variant, composition } = member;
  const record = (delivery: Partial<NonNullable<Member['delivery']>>): Promise<boolean> =>
    store.recordDeliveries(settings.db, fleet, [
      { workspaceId, variant, revision: composition?.generation, passed: false, ...delivery },
    ]);
  try {
    const revision = await revisionFor(turn, fleetSpec, member);
    const outcome = await store.writeRevision(settings.db, {
      ...revision,
      tenant: { id: fleet.tenantId, limits: fleet.limits },
      workspace,
      name: fleet.name,
      // A blueprint's children are counted when it is rendered.
      childCount: revision.spec.manifests?.length ?? composition?.childCount ?? 0,
      actor: fleet.actor,
      actorId: fleet.actorId,
      scope: UNLIMITED,
      cause: cause === 'rollback' ? 'rollback' : 'change',
      retriesHooks: true,
      owner: { type: 'fleet', name: fleet.name },
      fence: store.fleetFence(fleet),
      entry: { message: `generation ${fleet.generation} of its fleet` },
    });
    if (outcome.result === 'stale') return false;
    if (outcome.result === 'written') {
      settings.queues.enqueue(workspaceId, outcome.id);
      return await record({ revision: (composition?.generation ?? 0) + 1 });
    }
    // A member that had this spec already has been soaking it since it passed.
    const { passed = false, passedAt, revision: passedIn } = member.delivery ?? {};
    return await record(composition!.deployedGeneration <= (passedIn ?? 0) ? { passed, passedAt } : {});
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return record({ refusal: storableText(error.message, 1000) });
  }
}

export async function deliverAll(turn: Turn, members: Member[]): Promise<void> {
  const revision = members.length ? await store.findFleetRevision(turn.settings.db, turn.fleet) : undefined;
  if (!revision) return;
  for (const member of members) {
    const isCurrent = await deliver(turn, revision, member);
    if (!isCurrent || performance.now() > turn.endsAt) return;
  }
}
