// Facets are the keys under which a filter that has no column of its own finds an entry or a record.
import { LRUCache } from 'lru-cache';
import { cached, digestOf, groupBy, parsePath, printPath, storableText } from '@plumbline/model';
import type { Change, FieldPath, HistoryContent, Step } from '@plumbline/model';

const MAX_FACET_LENGTH = 200;
const MAX_SPELLINGS = 32;
/** No filter is longer, even with its values in quotes. */
const MAX_FILTER_LENGTH = 2000;
/** More than the changes of an entry have, unless they lie very deep. */
const MAX_PATH_FACETS = 20_000;

/** Before the name of each workspace that an entry `concerns`. */
export const CONCERN = 'concerns:';

export function facet(filter: 'manager' | 'path' | 'user' | 'record' | 'condition', value: string): string {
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

/** Paths that begin alike, with the spellings of that beginning. */
interface Branch {
  paths: FieldPath[];
  beginnings: string[];
}

function branchesBelow({ paths, beginnings }: Branch, depth: number): Branch[] {
  const longer = paths.filter(({ length }) => length > depth);
  return [...groupBy(longer, (path) => printStep(path[depth]!)).values()].map((alike) => {
    const spellings = spellingsOf(alike[0]![depth]!);
    const all = beginnings.flatMap((start) => spellings.map((next) => start + next));
    return {
      paths: alike,
      beginnings: all.filter(({ length }) => length <= MAX_FILTER_LENGTH).slice(0, MAX_SPELLINGS),
    };
  });
}

/** The filters that cover any of the paths: each beginning, in each spelling. The shortest come first. */
function filtersCovering(paths: FieldPath[]): Set<string> {
  const filters = new Set(paths.length ? ['.'] : []);
  let branches: Branch[] = [{ paths, beginnings: [''] }];
  for (let depth = 0; branches.length > 0; depth++) {
    branches = branches.flatMap((branch) => branchesBelow(branch, depth)).filter(({ beginnings }) => beginnings.length);
    for (const filter of branches.flatMap(({ beginnings }) => beginnings)) {
      if (filters.add(filter).size === MAX_PATH_FACETS) return filters;
    }
  }
  return filters;
}

export function managerFacet(manager: string): string {
  return facet('manager', manager);
}

export function pathFacet(path: string): string {
  return facet('path', parsePath(path).map(printStep).join('') || '.');
}

/** Edits keep coming to the same few paths, and a revert waits for their facets. */
const recent = new LRUCache<string, string[]>({
  maxSize: 1024 * 1024,
  sizeCalculation: (facets, key) => facets.reduce((sum, { length }) => sum + length, key.length),
});

function pathFacetsOf(paths: string[]): string[] {
  const key = JSON.stringify(paths);
  const facets = recent.get(key) ?? [...filtersCovering(paths.map(parsePath))].map((path) => facet('path', path));
  recent.set(key, facets);
  return facets;
}

/** A drift record and its entries list the same changes. */
const known = new WeakMap<readonly Change[], readonly string[]>();

export function facetsOf(changes: readonly Change[]): readonly string[] {
  if (!changes.length) return [];
  return cached(known, changes, () => {
    const managers = new Set(changes.flatMap(({ manager }) => manager ?? []));
    return [...[...managers].map(managerFacet), ...pathFacetsOf(changes.map(({ path }) => path))];
  });
}

export function facetsOfEntry({ changes = [], users = [], record, condition }: HistoryContent): string[] {
  const conditions = condition ? [condition.type, `${condition.type}=${condition.status}`] : [];
  return [
    ...facetsOf(changes),
    ...new Set(users.map(({ name }) => facet('user', name))),
    ...(record ? [facet('record', record)] : []),
    ...conditions.map((text) => facet('condition', text)),
  ];
}
