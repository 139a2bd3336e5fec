// A path or a child that keeps being edited is a fight with another controller. Reverting it at full speed helps nobody.
import type { Contest } from '@plumbline/model';

interface Limit {
  reverts: number;
  windowMs: number;
}

const FOR_A_PATH: Limit = { reverts: 5, windowMs: 5 * 60_000 };
/** The child has a limit of its own, since a rival may take a new path each time. */
const FOR_THE_CHILD: Limit = { reverts: 10, windowMs: 60_000 };
/** The key of the child's own count. No path is spelled like it. */
const CHILD = '*';

const FIRST_DELAY_MS = 2000;
const MAX_DELAY_MS = 5 * 60_000;
/** How many paths of one child are counted. Reverts of further paths count only for the child as a whole. */
export const MAX_CONTESTED_PATHS = 50;
const MAX_PATH_LENGTH = 1000;

type Contests = Record<string, Contest>;

const limitOf = (key: string): Limit => (key === CHILD ? FOR_THE_CHILD : FOR_A_PATH);

function isRecent(key: string, { times }: Contest, at: number): boolean {
  return at - (times.at(-1) ?? 0) < limitOf(key).windowMs;
}

export function isPathContested(contests: Contests | undefined, path: string): boolean {
  return contests?.[path]?.delayMs !== undefined;
}

/** When an edit of `path` that was found at `detectedAt` may be reverted, or undefined if neither it nor its child is contested. */
export function contestedUntil(contests: Contests | undefined, path: string, detectedAt: number): number | undefined {
  const delayOf = (key: string): number => {
    const contest = contests?.[key];
    return contest && isRecent(key, contest, detectedAt) ? (contest.delayMs ?? 0) : 0;
  };
  // A fight over one path slows that path by its own measure.
  const delayMs = delayOf(path) || delayOf(CHILD);
  return delayMs ? detectedAt + delayMs : undefined;
}

function withRevert(earlier: Contest | undefined, { reverts, windowMs }: Limit, now: number): Contest {
  const times = [...(earlier?.times ?? []).filter((time) => now - time < windowMs), now].slice(-reverts);
  if (earlier?.delayMs) return { times, delayMs: Math.min(earlier.delayMs * 2, MAX_DELAY_MS) };
  return { times, delayMs: times.length === reverts ? FIRST_DELAY_MS : undefined };
}

/** Counts one revert of these paths. */
export function withReverts(
  contests: Contests | undefined,
  paths: readonly string[],
  detectedAt: number,
  now: number,
): Contests {
  const recent = new Map(Object.entries(contests ?? {}).filter(([key, one]) => isRecent(key, one, detectedAt)));
  for (const key of [CHILD, ...paths]) {
    const hasRoom = key === CHILD || (recent.size <= MAX_CONTESTED_PATHS && key.length <= MAX_PATH_LENGTH);
    if (hasRoom || recent.has(key)) recent.set(key, withRevert(recent.get(key), limitOf(key), now));
  }
  return Object.fromEntries(recent);
}
