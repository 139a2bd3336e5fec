// Drift in words, for the condition and the Event. It names paths and managers, never values.
import { storableText, type Change } from '@plumbline/model';

const MAX_PATHS = 3;
const MAX_SUMMARY_LENGTH = 400;
const MAX_MESSAGE_BYTES = 1024;

/** `spec.replicas set by kubectl`. */
export function summaryOf(changes: readonly Change[]): string {
  if (changes.some(({ path }) => path === '.')) return 'its deletion by another manager';
  const managers = new Set(changes.map(({ manager }) => manager));
  const parts = [...managers].map((manager) => {
    const paths = changes.filter((change) => change.manager === manager).map(({ path }) => path.replace(/^\./, ''));
    const more = paths.length > MAX_PATHS ? ` and ${paths.length - MAX_PATHS} more` : '';
    return `${paths.slice(0, MAX_PATHS).join(', ')}${more} set by ${manager ?? 'another manager'}`;
  });
  return storableText(parts.join(' and '), MAX_SUMMARY_LENGTH);
}

/** The allow rule that would end a fight over these changes. */
export function settlingRule(kind: string, name: string, changes: readonly Change[]): string {
  const managers = [...new Set(changes.map(({ manager }) => manager))];
  const paths = changes.slice(0, MAX_PATHS).map(({ path }) => path);
  return JSON.stringify({ target: { kind, name }, managers: managers.includes(null) ? undefined : managers, paths });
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
