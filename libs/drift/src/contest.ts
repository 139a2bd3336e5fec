// A path that keeps being edited is a fight with another controller. Reverting it at full speed helps nobody.
import type { Contest } from '@plumbline/model';

const WINDOW_MS = 5 * 60_000;
const REVERTS_TO_CONTEST = 5;
const FIRST_DELAY_MS = 2000;
const MAX_DELAY_MS = 5 * 60_000;
const MAX_PATHS = 50;

type Contests = Record<string, Contest>;

const isRecent = (contest: Contest, at: number): boolean => at - (contest.times.at(-1) ?? 0) < WINDOW_MS;

/** When an edit of `path` that was found at `detectedAt` may be reverted, or undefined if the path is not contested. */
export function contestedUntil(contests: Contests | undefined, path: string, detectedAt: number): number | undefined {
  const contest = contests?.[path];
  return contest?.delayMs && isRecent(contest, detectedAt) ? detectedAt + contest.delayMs : undefined;
}

export function withReverts(
  contests: Contests | undefined,
  paths: readonly string[],
  detectedAt: number,
  now: number,
): Contests {
  const recent = new Map(Object.entries(contests ?? {}).filter(([, contest]) => isRecent(contest, detectedAt)));
  for (const path of paths) {
    const earlier = recent.get(path);
    const times = [...(earlier?.times ?? []).filter((time) => now - time < WINDOW_MS), now].slice(-REVERTS_TO_CONTEST);
    const first = times.length === REVERTS_TO_CONTEST ? FIRST_DELAY_MS : undefined;
    recent.set(path, { times, delayMs: earlier?.delayMs ? Math.min(earlier.delayMs * 2, MAX_DELAY_MS) : first });
  }
  return Object.fromEntries([...recent].slice(0, MAX_PATHS));
}
