// Facets are the keys under which the `manager` and `path` filters find a list of changes.
import { digestOf, parsePath, printPath, storableText, type Change, type Step } from '@plumbline/model';

const MAX_FACET_LENGTH = 200;
const MAX_SPELLINGS = 32;

function facet(filter: 'manager' | 'path', value: string): string {
  return storableText(value, MAX_FACET_LENGTH) === value ? `${filter}:${value}` : `${filter}#${digestOf(value)}`;
}

/** One text for `[port=80]` and `[port="80"]`. */
function printStep(step: Step): string {
  if (step.type === 'member') return printPath([{ ...step, value: String(step.value) }]);
  if (step.type !== 'item') return printPath([step]);
  const keys = Object.fromEntries(Object.entries(step.keys).map(([name, value]) => [name, String(value)]));
  return printPath([{ ...step, keys }]);
}

/** A filter may name a list item in full, by one of its keys, or as `[*]`. */
function spellingsOf(step: Step): string[] {
  if (step.type === 'field') return [printStep(step)];
  const keys = step.type === 'item' ? Object.entries(step.keys) : [];
  const byOneKey = keys.map(([name, value]) => printStep({ type: 'item', keys: { [name]: value } }));
  return [...new Set([printStep(step), '[*]', ...byOneKey])];
}

/** The filters that cover `path`: each of its beginnings, in each spelling. */
function filtersCovering(path: string): string[] {
  const filters = ['.'];
  let beginnings = [''];
  for (const step of parsePath(path)) {
    const spellings = spellingsOf(step);
    beginnings = beginnings.flatMap((start) => spellings.map((next) => start + next)).slice(0, MAX_SPELLINGS);
    filters.push(...beginnings);
  }
  return filters;
}

export function managerFacet(manager: string): string {
  return facet('manager', manager);
}

export function pathFacet(path: string): string {
  return facet('path', parsePath(path).map(printStep).join('') || '.');
}

export function facetsOf(changes: readonly Change[]): string[] {
  const paths = new Set(changes.flatMap(({ path }) => filtersCovering(path)));
  const managers = new Set(changes.flatMap(({ manager }) => manager ?? []));
  return [...[...managers].map(managerFacet), ...[...paths].map((path) => facet('path', path))];
}
