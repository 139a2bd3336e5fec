// Whether one difference is drift.
import {
  covers,
  indexIn,
  jsonEqual,
  parsePath,
  printPath,
  valueAt,
  withValueAt,
  type FieldPath,
  type Step,
} from '@plumbline/model';
import type { Baseline } from './baseline';
import { kindOfChange, split, type Difference, type ListKeying } from './compare';
import type { Finding } from './finding';
import type { Owner, Ownership } from './ownership';
import type { Policy } from './policy';

/** `kept` is remembered, so that it outlasts revisions; `harmless` just joins the baseline. */
export type Verdict = 'drift' | 'kept' | 'harmless';

export interface Judged extends Finding {
  verdict: Verdict;
}

export interface Court {
  policy: Policy;
  baseline: Baseline;
  before: Ownership;
  now: Ownership;
  keying: ListKeying;
}

/** The other manager that had set `path` when the baseline was taken, if any. `null` is one whose name is unknown. */
export function earlierManager(
  { baseline, before }: Pick<Court, 'baseline' | 'before'>,
  path: FieldPath,
): string | null | undefined {
  const kept = baseline.kept.findLast((one) => covers(parsePath(one.path), path));
  return kept ? kept.manager : before.ownersOf(path)[0]?.manager;
}

/** Only the order of the declared items is ours to guard. */
function movesDeclaredItems({ policy }: Court, { path, reorder }: Difference): boolean {
  const declared = valueAt(policy.declared, path);
  if (!reorder || !Array.isArray(declared)) return false;
  const order = (steps: Step[]): number[] => steps.map((step) => indexIn(declared, step)).filter((index) => index >= 0);
  const found = order(reorder.found);
  return !jsonEqual(found, order(reorder.expected)) && found.some((index, i) => index < (found[i - 1] ?? -1));
}

function verdictOf(court: Court, difference: Difference, manager: string | undefined): Verdict {
  const { policy, now } = court;
  const { path, found } = difference;
  const change = kindOfChange(difference);
  const declared = valueAt(policy.declared, path);
  if (difference.reorder && !movesDeclaredItems(court, difference)) return 'harmless';
  if (declared !== undefined && jsonEqual(declared, found)) return 'harmless';
  if (policy.allows(path, change, manager)) return 'kept';
  if (change === 'added') {
    // Someone applied under our name: left there, our next apply would drop it unrecorded.
    const posesAsUs = manager === undefined && now.weOwn(path);
    return posesAsUs || policy.mindsAddition(path, manager) ? 'drift' : 'kept';
  }
  if (declared !== undefined) return 'drift';

  const earlier = earlierManager(court, path);
  if (earlier === undefined) return policy.isInContent(path) || policy.isHandTool(manager) ? 'drift' : 'harmless';
  // What another manager added is its own to change, and anyone's to remove.
  if (change === 'removed' || (manager === earlier && !policy.isHandTool(manager))) return 'kept';
  return policy.mindsAddition(path, manager) ? 'drift' : 'kept';
}

/** A subtree that came or went stays one difference, unless only part of it is drift. */
export function judge(court: Court, difference: Difference, ownerAbove?: Owner): Judged[] {
  const { path } = difference;
  const change = kindOfChange(difference);
  const owners = change === 'removed' || difference.reorder ? [] : court.now.ownersOf(path);
  const owner = owners[0] ?? ownerAbove;
  const whole: Judged = { ...difference, owner, verdict: verdictOf(court, difference, owner?.manager) };

  // A rule about the image of any container does not allow a new container.
  const isBarredItem = whole.verdict === 'drift' && path.at(-1)?.type !== 'field';
  const mayBeMixed = change !== 'changed' && !isBarredItem && (owners.length > 1 || court.policy.looksInto(path));
  const parts = (mayBeMixed ? (split(difference, court.keying) ?? []) : []).flatMap((part) =>
    judge(court, part, owner),
  );
  if (!parts.length) return [whole];
  if (parts.every(({ verdict }) => verdict === 'drift'))
    return [{ ...whole, owner: parts[0]?.owner, verdict: 'drift' }];
  // An allowed item is kept whole, so that its parts always have an item to stand in.
  const isAllowedItem = path.at(-1)?.type !== 'field';
  return isAllowedItem ? [{ ...whole, found: withoutDrift(whole, parts) }, ...parts.filter(isDrift)] : parts;
}

const isDrift = ({ verdict }: Judged): boolean => verdict === 'drift';

function withoutDrift({ path, found }: Judged, parts: Judged[]): Judged['found'] {
  if (found === undefined) return undefined;
  return parts
    .filter(isDrift)
    .reduce((rest, part) => withValueAt(rest, part.path.slice(path.length), undefined), found);
}

/** Positions are no part of a finding's name: a list without keys is reported whole, unless part of it is allowed. */
export function joinPositions(judged: Judged[], wholeAt: (path: FieldPath) => Difference): Judged[] {
  const listOf = ({ path }: Judged): FieldPath | undefined => {
    const depth = path.findIndex(({ type }) => type === 'index');
    return depth < 0 ? undefined : path.slice(0, depth);
  };
  const joined = new Map<string, Judged>();
  for (const one of judged) {
    const list = listOf(one);
    const isWhole = list && judged.every((other) => isDrift(other) || !covers(list, other.path));
    if (isWhole) joined.set(printPath(list), { ...one, ...wholeAt(list) });
    else joined.set(printPath(one.path) + one.verdict, one);
  }
  return [...joined.values()];
}
