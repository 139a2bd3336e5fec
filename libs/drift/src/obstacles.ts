// After the server has called an apply invalid: which fields of the live object clash with it, and must be claimed too.
import { field, isObject, valueAt, type FieldPath, type KubeObject, type Step } from '@plumbline/model';
import { droppedPaths } from './dropped';
import { Ownership } from './ownership';
import { isRevised, type WriteGoal } from './write-steps';

/** Only so many of a refusal's causes are read, since each costs a look at all the fields beside it. */
const MAX_CAUSES = 100;

/** Parses a path as a validation error spells it: `spec.containers[0].env`. It ends early at a list without keys. */
function pathOfCause(text: string, live: KubeObject, ownership: Ownership): FieldPath {
  const path: Step[] = [];
  for (const [, name, index] of text.matchAll(/([^.[\]]+)|\[(\d+)\]/g)) {
    if (name !== undefined) {
      path.push(field(name));
      continue;
    }
    const keys = ownership.listKeysAt(path);
    const item = valueAt(live, [...path, { type: 'index', index: Number(index) }]);
    if (!Array.isArray(keys) || !isObject(item)) break;
    path.push({ type: 'item', keys: Object.fromEntries(keys.map((key) => [key, item[key] as string])) });
  }
  return path;
}

/** `refusedFields` are the fields that the server has called forbidden or invalid in its reply to `body`. */
export function obstaclesIn(
  goal: WriteGoal,
  live: KubeObject,
  body: KubeObject,
  refusedFields: readonly string[],
): FieldPath[] {
  const { policy, baseline } = goal;
  const before = new Ownership(baseline.object);
  const now = new Ownership(live, before);
  const refused = refusedFields.slice(0, MAX_CAUSES).map((text) => pathOfCause(text, live, now));

  const isLive = (path: FieldPath): boolean => valueAt(live, path) !== undefined;
  const isLeftover = (path: FieldPath): boolean => isLive(path) && valueAt(body, path) === undefined;
  const hasOtherOwner = (path: FieldPath): boolean => now.ownersOf(path).length > 0;
  const liveFieldsOf = (parent: FieldPath): FieldPath[] => {
    const value = valueAt(live, parent);
    return Object.keys(isObject(value) ? value : {}).map((name) => [...parent, field(name)]);
  };

  // Another manager's value, even an allowed one, gives way to a revision that changes what is beside it, as one member of
  // a union does to another. The server may name either the old member or our new one.
  const displaced = refused.flatMap((path) => {
    const parent = path.slice(0, -1);
    if (parent.length < 2 || !isRevised(goal, parent)) return [];
    const candidates = isLive(path) ? [path] : liveFieldsOf(parent);
    return candidates.filter((one) => isLeftover(one) && hasOtherOwner(one));
  });

  // The server may name our new field in an item, and not the default that it clashes with: a volume's `emptyDir`.
  const defaultsBeside = refused.flatMap((path) => {
    const parent = path.slice(0, -1);
    if (parent.at(-1)?.type !== 'item' || isLive(path)) return [];
    return liveFieldsOf(parent).filter((one) => !hasOtherOwner(one));
  });
  // Such a default, or a refused field, may go if it has no owner, or only hand tools that no rule allows to set it.
  const isExpendable = (path: FieldPath): boolean =>
    now.ownersOf(path).every((owner) => policy.isHandTool(owner) && !policy.allows(path, valueAt(live, path), owner));
  const expendable = [...refused, ...defaultsBeside].filter((path) => isLeftover(path) && isExpendable(path));

  // A parent that the revision drops goes whole, with what other managers have put below it.
  const droppedParents = droppedPaths(before.parseOurs(), body, 'tops').filter(
    (path) => isLeftover(path) && hasOtherOwner(path),
  );

  return [...displaced, ...expendable, ...droppedParents];
}
