// Drift in words, for the condition and the Event. It names paths and managers, never values.
import { firstFew, groupBy, MASK, parsePath, printPath, shownPathOf, storableText } from '@plumbline/model';
import type { AllowRule, ChildStatus, ExactChange, ObjectMatcher } from '@plumbline/model';
import { isPathContested } from './contest';

const MAX_PATHS = 3;
const MAX_SUMMARY_LENGTH = 400;
const MAX_MESSAGE_BYTES = 1024;

/** `spec.replicas set by kubectl`. */
export function summaryOf(changes: readonly ExactChange[]): string {
  if (changes.some(({ path }) => path === '.')) return 'its deletion by another manager';
  const parts = [...groupBy(changes, ({ manager }) => manager)].map(([manager, its]) => {
    const paths = firstFew(its, MAX_PATHS, (change) => shownPathOf(change).replace(/^\./, ''));
    return `${paths} set by ${manager ?? 'another manager'}`;
  });
  return storableText(parts.join(' and '), MAX_SUMMARY_LENGTH);
}

/** The allow rule for these changes. In a fight with a rival that takes a new key each time, it names their parent. */
export function settlingRule(
  target: ObjectMatcher,
  changes: readonly ExactChange[],
  fight?: Pick<ChildStatus, 'contests'>,
): AllowRule {
  const managers = [...new Set(changes.map(({ manager }) => manager))];
  const paths = changes.map((one) => {
    const path = shownPathOf(one);
    const takesNewKeys = fight && one.change === 'added' && !isPathContested(fight.contests, path);
    return withoutMasks(takesNewKeys ? parentOf(path) : path);
  });
  const areNamed = managers.every((manager) => manager !== null);
  return { target, managers: areNamed ? managers : undefined, paths: [...new Set(paths)] };
}

/** A rule is no place for a password, and a masked step would match nothing. */
function withoutMasks(text: string): string {
  return printPath(parsePath(text).map((step) => (printPath([step]).includes(MASK) ? { type: 'any' } : step)));
}

function parentOf(text: string): string {
  const path = parsePath(text);
  return path.length > 1 ? printPath(path.slice(0, -1)) : text;
}

/** Sorted and joined, and cut short past a kilobyte. */
export function joinParts(parts: readonly string[]): string {
  const shown: string[] = [];
  let bytes = 0;
  for (const part of parts.toSorted()) {
    bytes += Buffer.byteLength(part) + 2;
    if (bytes > MAX_MESSAGE_BYTES && shown.length) break;
    shown.push(part);
  }
  return shown.join('; ') + (shown.length < parts.length ? `; and ${parts.length - shown.length} more` : '');
}
