// What a new spec would drop from one composition, and what must be stored so that its composer does not ask again.
import { appliedGenerationOf, findLargePrune, groupKindOf, isOnItsWayOut, Problem } from '@plumbline/model';
import type { LargePrune, PlanItem, Spec } from '@plumbline/model';
import { outlineKey, outlineOf, readBaseline, resourceKey } from '@plumbline/planner';
import type { Outline, Outlined, OutlinedChild } from '@plumbline/planner';
import * as store from '@plumbline/store';
import type { Call } from '../operation';
import { isSameSpec } from './same-spec';

export type CurrentComposition = Outlined & Pick<store.Composition, 'generation' | 'status'> & { spec: Spec };

export interface PruneForecast {
  /** Set where the spec drops so many children, beyond those that are confirmed already, that it needs confirming. */
  largePrune?: LargePrune;
  /** False where live objects decide which children there are, so that more may go than is known here. */
  isExact: boolean;
  /** The keys of the children whose prune is confirmed already. */
  confirmed: ReadonlySet<string>;
  /** What to store with the spec. Undefined where there is nothing. */
  guardChange?: store.PruneGuardChange;
}

interface NextSpec {
  spec: Spec;
  confirmPrune?: boolean;
  /** The composition gets a new revision, even if the spec is the same. */
  isRevised?: boolean;
}

type KeyedChild = store.OwnedChild & { key: string };

const UNKNOWN: Outline = { children: [], stays: new Map(), isExact: false, hasDeleteHooks: false };

async function existingChildren({ db }: Call, id: string): Promise<KeyedChild[]> {
  const rows = await store.listOwnedChildren(db, id);
  // A create that has failed has an intent during each further try. If one lands, the composer's own check counts the child.
  const hasNeverExisted = ({ uid, status }: store.OwnedChild): boolean => uid === null && status.failure !== undefined;
  return rows
    .filter((row) => !isOnItsWayOut(row) && !hasNeverExisted(row))
    .map((row) => ({ ...row, key: outlineKey(row.target, store.childRefOf(row)) }));
}

/** The children that the outline is sure not to declare. Only a child's baseline says which resource of a blueprint it comes from. */
async function undeclared({ db }: Call, existing: KeyedChild[], outline: Outline): Promise<KeyedChild[]> {
  if (outline === UNKNOWN) return [];
  const unnamed = existing.filter(({ key }) => !outline.stays.has(key));
  if (outline.isExact) return unnamed;
  const gone: KeyedChild[] = [];
  for (const child of unnamed) {
    const baseline = await readBaseline(db, child.id);
    if (baseline?.origin && !outline.stays.has(resourceKey(baseline.origin.id))) gone.push(child);
  }
  return gone;
}

/** Another namespace does not drop a cluster-scoped child, and only the inventory knows which kinds are that. */
function keyFinder(existing: KeyedChild[]): (child: OutlinedChild) => string {
  const clusterScoped = new Set(existing.filter(({ namespace }) => !namespace).map(groupKindOf));
  return ({ ref, keys: [namespacedKey, clusterScopedKey] }) =>
    clusterScoped.has(groupKindOf(ref)) ? clusterScopedKey : namespacedKey;
}

/** A fleet's or a publication's spec reaches a composition later, and the next one may overtake it. Its marks count now. */
async function marksOf(
  call: Call,
  current: CurrentComposition,
  next: Outline,
): Promise<Pick<store.PruneGuardChange, 'mark' | 'unmark'>> {
  if (!current.owner) return { mark: [], unmark: [] };
  const [newest] = await store.listRevisionsSince(call.db, current.id, current.generation);
  return {
    mark: [...next.stays].flatMap(([key, stays]) => (stays ? [key] : [])),
    unmark: newest?.upcomingMarks.filter((key) => next.stays.get(key) === false) ?? [],
  };
}

/** Only the keep marks of a spec, for a composition that will not get the spec itself. */
export async function forecastMarks(
  call: Call,
  current: CurrentComposition,
  spec: Spec,
): Promise<store.PruneGuardChange> {
  const marks = await marksOf(call, current, (await outlineOf(call.db, current, spec)) ?? UNKNOWN);
  return { compositionId: current.id, isForNext: false, confirm: [], revoke: [], coversAll: false, ...marks };
}

/**
 * The prune is measured twice: from the spec before, and from the children that exist, since the prunes of revisions
 * that are not applied yet add up.
 */
export async function forecastPrune(
  call: Call,
  current: CurrentComposition,
  { spec, confirmPrune, isRevised }: NextSpec,
): Promise<PruneForecast> {
  const isSame = !isRevised && (await isSameSpec(current.spec, spec));
  const before = (await outlineOf(call.db, current, current.spec)) ?? UNKNOWN;
  const next = isSame ? before : ((await outlineOf(call.db, current, spec)) ?? UNKNOWN);
  const isDropped = ({ id = '' }: OutlinedChild, key: string): boolean =>
    next !== UNKNOWN && !next.stays.has(key) && !next.stays.has(resourceKey(id));

  // Where the last spec is applied and has plain manifests, it names all children, and the inventory need not be read.
  const isSettled = !current.spec.blueprint && appliedGenerationOf(current.status) === current.generation;
  const dropsNothing = isSettled && !before.children.some((child) => isDropped(child, child.keys[0]));
  const existing = dropsNothing ? [] : await existingChildren(call, current.id);

  // A confirmation that covers all that the current generation drops ends with that generation. Its children inherit it by name.
  const guard = await store.readPruneGuard(call.db, current.id);
  const isAllConfirmed = guard.coversAll && guard.generation === current.generation;
  const inherited = isAllConfirmed ? (await undeclared(call, existing, before)).map(({ key }) => key) : [];
  const confirmed = new Set([...guard.confirmed, ...inherited]);

  const keyOf = keyFinder(existing);
  const declared = before.children.filter((child) => !confirmed.has(keyOf(child)));
  const droppedFromSpec = declared.filter((child) => isDropped(child, keyOf(child)));
  // A child that never existed, as in a revision that stalled, is not lost. Until a pass has ended, any may be about to exist.
  const isObserved = current.status.observedGeneration === current.generation;
  const existingKeys = new Set(existing.map(({ key }) => key));
  const countExisting = (children: OutlinedChild[]): number =>
    children.filter((child) => !isObserved || existingKeys.has(keyOf(child))).length;
  // Children whose prune already waits for a confirmation are not counted again.
  const counted = existing.filter(({ key, status }) => !confirmed.has(key) && !status.awaitsConfirmation);
  const droppedFromInventory = await undeclared(call, counted, next);
  const waiting = current.owner ? [] : existing.filter(({ status }) => status.awaitsConfirmation);

  const onlyObserves = current.spec.mode === 'observe' && spec.mode === 'observe';
  const largePrune = onlyObserves
    ? undefined
    : (findLargePrune({ present: countExisting(declared), dropped: countExisting(droppedFromSpec) }) ??
      findLargePrune({ present: counted.length, dropped: droppedFromInventory.length, basis: guard.basis }));
  const agreed = confirmPrune
    ? [...droppedFromSpec.flatMap(({ keys }) => keys), ...[...droppedFromInventory, ...waiting].map(({ key }) => key)]
    : [];
  const guardChange: store.PruneGuardChange = {
    compositionId: current.id,
    isForNext: !isSame,
    confirm: [...inherited.filter((key) => !next.stays.has(key)), ...agreed],
    revoke: guard.confirmed.filter((key) => next.stays.has(key)),
    coversAll: isSame ? isAllConfirmed : Boolean(confirmPrune) && !next.isExact,
    ...(await marksOf(call, current, next)),
  };
  const { confirm, revoke, mark, unmark, coversAll } = guardChange;
  const changesGuard = [confirm, revoke, mark, unmark].some(({ length }) => length) || coversAll || guard.coversAll;
  return { largePrune, isExact: next.isExact, confirmed, guardChange: changesGuard ? guardChange : undefined };
}

/** A plan has read the live objects, so it also shows the prune that would wait in the composer. */
export function isLargeByPlan({ largePrune, isExact, confirmed }: PruneForecast, items: PlanItem[]): boolean {
  if (largePrune || isExact) return largePrune !== undefined;
  const open = items.filter(({ child }) => !confirmed.has(outlineKey(child.workspace, child)));
  const count = (...actions: PlanItem['action'][]): number =>
    open.filter(({ action }) => actions.includes(action)).length;
  const dropped = count('prune', 'release');
  return findLargePrune({ present: dropped + count('update', 'unchanged'), dropped }) !== undefined;
}

export const describePrune = (composition: string, { children, dropped }: LargePrune): string =>
  `${dropped} of the ${children} children of "${composition}"`;

export function needsConfirming(composition: string, prune: LargePrune, where = ''): Problem {
  const detail = `this drops ${describePrune(composition, prune)}${where}`;
  return new Problem('Conflict', `${detail}. If that is meant, pass confirmPrune=true`);
}
