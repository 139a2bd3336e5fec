// The changes that a baseline has taken in: who made them, and what stood there before.
import {
  cached,
  filterPaced,
  jsonEqual,
  mapPaced,
  parsePath,
  PathIndex,
  printPath,
  valueAt,
  withValuesAt,
  type FieldPath,
  type Json,
  type KubeObject,
} from '@plumbline/model';
import type { Baseline, KeptChange } from './baseline';
import type { Finding, Judged } from './finding';
import type { Editor, Ownership } from './ownership';
import type { Policy } from './policy';

/** A kept change's path is stored as text, and parsed once. */
const paths = new WeakMap<KeptChange, FieldPath>();

export function pathOf(kept: KeptChange): FieldPath {
  return cached(paths, kept, () => parsePath(kept.path));
}

export function keptOf({ path, owner }: Pick<Finding, 'path' | 'owner'>, original: Json | undefined): KeptChange {
  const { manager = null, operation, subresource } = owner ?? {};
  const kept = { path: printPath(path), manager, operation, subresource, original };
  paths.set(kept, path);
  return kept;
}

/** Who made the change. Release 0.1.0 stored only the manager's name, so the rest is then taken from the live object. */
export function editorOf(kept: KeptChange, live: Ownership): Editor | undefined {
  const { manager, operation, subresource } = kept;
  if (manager === null) return undefined;
  if (operation) return { manager, operation, subresource };
  return live.ownersOf(pathOf(kept)).find((owner) => owner.manager === manager) ?? { manager };
}

async function indexOf<T>(items: readonly T[], pathOfItem: (item: T) => FieldPath): Promise<PathIndex<T>> {
  const index = new PathIndex<T>([]);
  await mapPaced(items, (item) => index.add(pathOfItem(item), item));
  return index;
}

/** Whether someone other than our apply had set a path when the baseline was taken. */
export async function foreignPaths({ kept }: Baseline, before: Ownership): Promise<(path: FieldPath) => boolean> {
  const index = await indexOf(kept, pathOf);
  return (path) => index.covers(path) || before.ownersOf(path).length > 0;
}

/** `object` as it was before these changes. */
function withOriginals(object: KubeObject, kept: readonly KeptChange[]): KubeObject {
  const edits = kept.map((one) => ({ path: pathOf(one), value: one.original }));
  return withValuesAt(object, edits.reverse());
}

/** Whether the change would be drift if it were made under `policy`. */
export function isRevoked(
  policy: Policy,
  path: FieldPath,
  value: Json | undefined,
  kept: KeptChange,
  live: Ownership,
): boolean {
  if (kept.pinned || policy.allows(path, value, editorOf(kept, live))) return false;
  if (kept.original !== undefined && valueAt(policy.declared, path) !== undefined) return true;
  return value !== undefined && policy.forbidsAddition(path, editorOf(kept, live));
}

/** Takes out of the baseline what the rules no longer allow, so that it shows as drift. */
export async function withoutRevoked(baseline: Baseline, policy: Policy, live: Ownership): Promise<Baseline> {
  const { object, kept } = baseline;
  const revoked = new Set(
    await filterPaced(kept, (one) => isRevoked(policy, pathOf(one), valueAt(object, pathOf(one)), one, live)),
  );
  if (!revoked.size) return baseline;
  return { ...baseline, object: withOriginals(object, [...revoked]), kept: kept.filter((one) => !revoked.has(one)) };
}

/** The baseline's `kept` list after these tolerated changes. Each replaces what was listed at or below its path. */
export async function keptWith(baseline: Baseline, changes: readonly Judged[], policy: Policy): Promise<KeptChange[]> {
  const changed = await indexOf(baseline.kept.length ? changes : [], ({ path }) => path);
  const replaced = await filterPaced(baseline.kept, (one) => changed.covers(pathOf(one)));
  const listed = new Set(replaced.map(({ path }) => path));
  const deferring = new Set(replaced.filter(({ defers }) => defers).map(({ path }) => path));
  const asApplied = withOriginals(baseline.object, replaced);
  // A manager may go on changing a field that was there before our first apply. No rule is involved, so that is not listed.
  const predatesUs = ({ path, expected, found, owner }: Judged): boolean =>
    expected !== undefined && !policy.allows(path, found, owner) && !listed.has(printPath(path));
  const added = await mapPaced(changes, (one) => {
    if (one.verdict !== 'kept' || predatesUs(one)) return undefined;
    const original = replaced.length ? valueAt(asApplied, one.path) : one.expected;
    if (jsonEqual(original, one.found)) return undefined;
    const kept = keptOf(one, original);
    return deferring.has(kept.path) ? { ...kept, defers: true } : kept;
  });
  return [...baseline.kept.filter(({ path }) => !listed.has(path)), ...added.filter((one) => one !== undefined)];
}

/**
 * Pins these paths: from now on, every apply carries the baseline's value there. What is kept below one stays listed,
 * since it must outlast a revision that declares the pinned value.
 */
export function pin(baseline: Baseline, pinned: readonly FieldPath[]): Baseline {
  if (!pinned.length) return baseline;
  const texts = new Set(pinned.map(printPath));
  const earlier = new Map(baseline.kept.map((one) => [one.path, one]));
  const pins = [...texts].map((path) => ({
    path,
    manager: null,
    ...earlier.get(path),
    pinned: true,
  }));
  return { ...baseline, kept: [...baseline.kept.filter(({ path }) => !texts.has(path)), ...pins] };
}
