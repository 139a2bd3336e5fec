// The waves, dependencies and hooks of one render.
import {
  eachPaced,
  firstFew,
  groupBy,
  identityOf,
  Problem,
  refOf,
  shortNameOf,
  TARGET_ANNOTATION,
} from '@plumbline/model';
import type { KubeObject, ObjectRef, Place, Spec } from '@plumbline/model';
import { placementOf, type Placement } from '@plumbline/render';
import { placesOf, positionOf } from '@plumbline/schedule';
import type { StoredChild } from '@plumbline/store';
import { markedHead, markingParts } from '../marking';
import type { RenderFault, Rendering } from '../rendering';
import { isForInstall, withLaterRuns } from './lasting-hooks';
import { firstPhaseOf, isHook, type RenderedHook } from './turns';

const MOST_NAMED = 3;
/** They run one after another, and each step looks at them all. */
const MAX_HOOKS = 500;

export interface Order {
  /** Some object has a wave, or is a hook. Otherwise no child waits for the readiness of one that it does not name. */
  readonly hasWaves: boolean;
  /** By child key. A child whose annotations say nothing has none. */
  readonly places: ReadonlyMap<string, Place>;
  /** What each child waits for, by key. An object that could not be rendered goes by the key that `faults` gives it. */
  readonly dependencies: ReadonlyMap<string, readonly string[]>;
  readonly faults: ReadonlyMap<RenderFault, { key: string; wave: number }>;
  readonly hooks: readonly RenderedHook[];
  /** What a plan says of the references that have no effect, by child key. */
  readonly notes: ReadonlyMap<string, string>;
}

export const NO_ORDER: Order = {
  hasWaves: false,
  places: new Map(),
  dependencies: new Map(),
  faults: new Map(),
  hooks: [],
  notes: new Map(),
};

interface Member {
  readonly key: string;
  readonly workspace: string;
  readonly ref: ObjectRef;
  /** It may be of a kind with no namespace, whatever `ref` says. */
  readonly isScopeUnknown: boolean;
  readonly placement?: Placement;
}

/** A reference names no workspace, so it means the child in the same one, or else any. */
function finderAmong(members: readonly Member[]): (reference: ObjectRef, workspace: string) => Member | undefined {
  const entries = members.flatMap((member) => {
    const refs = member.isScopeUnknown ? [member.ref, { ...member.ref, namespace: undefined }] : [member.ref];
    return refs.map((ref) => ({ identity: identityOf(ref), member }));
  });
  const byIdentity = groupBy(entries, ({ identity }) => identity);
  return (reference, workspace) => {
    const named = byIdentity.get(identityOf(reference)) ?? [];
    return (named.find(({ member }) => member.workspace === workspace) ?? named[0])?.member;
  };
}

/** Throws an Invalid Problem for a cycle. */
function arrange(all: readonly Member[]): Pick<Order, 'places' | 'dependencies' | 'notes'> {
  const members = all.filter(({ placement }) => !placement?.hook);
  const find = finderAmong(members.some(({ placement }) => placement?.dependsOn) ? members : []);
  const dependencies = new Map<string, string[]>();
  const notes = new Map<string, string>();
  for (const { key, workspace, placement } of members) {
    if (!placement?.dependsOn) continue;
    const keys = placement.dependsOn.map((reference) => find(reference, workspace)?.key);
    dependencies.set(key, [...new Set(keys.filter((one) => one !== undefined))]);
    const outside = placement.dependsOn.filter((_, index) => !keys[index]);
    const names = firstFew(outside, MOST_NAMED, shortNameOf);
    if (names) notes.set(key, `its dependency on ${names} has no effect: that is a hook, or outside the composition`);
  }

  const places = placesOf(
    members.map(({ key, ref, placement }) => ({
      id: key,
      name: shortNameOf(ref),
      tier: positionOf(ref).tier,
      wave: placement?.wave,
      dependencies: dependencies.get(key) ?? [],
    })),
  );
  for (const [key, { wave, depth }] of places) if (wave === undefined && !depth) places.delete(key);
  for (const { key, placement: { wave, hook } = {} } of all)
    if (hook) places.set(key, { wave, hook: firstPhaseOf(hook), isForInstall: isForInstall(hook) || undefined });
  return { places, dependencies, notes };
}

/** A cycle becomes a fault of the whole render, which then has no children. Only a blueprint's gets this far. */
export function orderOf(rendering: Rendering, spec: Spec, inventory: Iterable<StoredChild> = []): Order {
  const rendered = [...rendering.children, ...rendering.awaitedHooks];
  const isPlaced = ({ placement }: { placement?: Placement }): boolean => placement !== undefined;
  if (!rendered.some(([, desired]) => isPlaced(desired)) && !rendering.faults.some(isPlaced)) return NO_ORDER;

  const faulted = rendering.faults.map((fault, index) => ({
    ...fault,
    key: `fault ${index}`,
    ref: { ...fault.ref, namespace: fault.ref.namespace ?? spec.namespace },
    isScopeUnknown: true,
    fault,
  }));
  const members: Member[] = [
    ...rendered.map(([key, { target, ref, placement }]) => ({
      key,
      workspace: target.name,
      ref,
      placement,
      isScopeUnknown: false,
    })),
    ...faulted,
  ];
  try {
    const arranged = arrange(members);
    const hooks = rendered.flatMap(([key, desired]) => (isHook(desired) ? { ...desired, key } : []));
    const waveOf = ({ key, ref }: Member): number => positionOf(ref, { place: arranged.places.get(key) }).wave;
    return {
      ...arranged,
      hasWaves: members.some(({ placement }) => (placement?.wave ?? placement?.hook) !== undefined),
      faults: new Map(faulted.map((member) => [member.fault, { key: member.key, wave: waveOf(member) }])),
      hooks: withLaterRuns(hooks, spec, inventory),
    };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    rendering.children.clear();
    rendering.fail(rendering.failureOf(error));
    return NO_ORDER;
  }
}

/** Refuses malformed annotations and cycles, as far as that needs no workspace. */
export async function checkOrder(objects: readonly { object: KubeObject; id?: string }[], spec: Spec): Promise<void> {
  const { namespace, ordering = 'follow' } = spec;
  const marking = markingParts(spec.overrides);
  if (!marking.length && !objects.some(({ object }) => object.metadata.annotations)) return;
  const members: Member[] = [];
  await eachPaced(objects, async ({ object, id }) => {
    const head = await markedHead(object, { id, namespace }, marking);
    const placement = placementOf(head, ordering);
    if (placement?.skip) return;
    const workspace = head.metadata.annotations?.[TARGET_ANNOTATION] ?? '';
    members.push({ key: String(members.length), workspace, ref: refOf(head), isScopeUnknown: true, placement });
  });
  if (members.filter(({ placement }) => placement?.hook).length > MAX_HOOKS)
    throw new Problem('TooLarge', `more than the limit of ${MAX_HOOKS} hooks in a composition`);
  if (members.some(({ placement }) => placement?.dependsOn)) arrange(members);
}
