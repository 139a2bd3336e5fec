// A newly accepted edit takes the place of what earlier ones said at its paths.
import {
  identityOfTarget,
  parsePath,
  PathIndex,
  type FieldPath,
  type Override,
  type ObjectMatcher,
} from '@plumbline/model';
import { withoutPaths } from './accepted';
import { deletesItem, setsOrder } from './accepted-patch';

const mayMatch = ({ kind, name = '*' }: ObjectMatcher, child: ObjectMatcher): boolean =>
  (kind ?? child.kind) === child.kind && (name.includes('*') || name === child.name);

/** Whether `later` leaves no effect of what `earlier` says at `path`, given that `over` is that path or one above it. */
function hides(later: Override, over: FieldPath, earlier: Override, path: FieldPath): boolean {
  const isSame = over.length === path.length;
  if (setsOrder(later.patch, over)) return isSame && setsOrder(earlier.patch, path);
  // An item that is removed and added again has moved to the end of its list.
  return !isSame || !deletesItem(earlier.patch, path) || deletesItem(later.patch, over);
}

/** The overrides without the accepted paths that `later` replaces, and without one that has none left. */
export function withoutSuperseded(overrides: Override[], later: Override): Override[] {
  const laterPaths = PathIndex.of(later.accepted?.paths.map(parsePath) ?? []);
  // An override that was written by hand may build on those before it.
  const lastWritten = overrides.findLastIndex(({ accepted, target }) => !accepted && mayMatch(target, later.target));
  return overrides.flatMap((earlier, at) => {
    const { accepted, target } = earlier;
    if (!accepted || at < lastWritten || identityOfTarget(target) !== identityOfTarget(later.target)) return [earlier];
    const isHidden = (path: FieldPath): boolean =>
      laterPaths.covering(path).some((over) => hides(later, over, earlier, path));
    return withoutPaths(earlier, (path) => isHidden(parsePath(path)));
  });
}
