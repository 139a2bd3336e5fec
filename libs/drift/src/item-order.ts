// Copies values from one state of an object into another. A list's order can matter, as where the first route that matches wins,
// so an item does not simply go to the end.
import {
  fieldOf,
  groupBy,
  indexIn,
  printPath,
  valueAt,
  withValuesAt,
  type Edit,
  type FieldPath,
  type Json,
  type KubeObject,
  type Scalar,
} from '@plumbline/model';

export interface Copy extends Edit {
  /** The value's path in the source, where that is not `path`. */
  from?: FieldPath;
}

/** `list`, with each of the `added` positions behind the item that it follows in `source`, or else at the start. */
function ordered(list: Json[], added: ReadonlySet<number>, source: Json[], keyNames: string[]): Json[] {
  const behind = new Map<number, Json[]>();
  const moved = new Set<number>();
  let anchor = -1;
  for (const item of source) {
    const keys = Object.fromEntries(keyNames.map((name) => [name, fieldOf(item, name) as Scalar]));
    const position = indexIn(list, { type: 'item', keys });
    if (position < 0 || moved.has(position)) continue;
    if (added.has(position)) {
      if (!behind.has(anchor)) behind.set(anchor, []);
      behind.get(anchor)!.push(list[position]!);
      moved.add(position);
    } else {
      anchor = position;
    }
  }
  const others = list.flatMap((item, position) => (moved.has(position) ? [] : [item, ...(behind.get(position) ?? [])]));
  return [...(behind.get(-1) ?? []), ...others];
}

/** Like `withValuesAt`, for values of `source`. An item that `object` lacks goes where it stands there. */
export function withCopiesFrom(source: KubeObject, object: KubeObject, copies: readonly Copy[]): KubeObject {
  const edited = withValuesAt(object, copies);
  const additions = copies.filter(
    ({ path, value }) => path.at(-1)?.type === 'item' && value !== undefined && valueAt(object, path) === undefined,
  );
  const lists = [...groupBy(additions, ({ path }) => printPath(path.slice(0, -1))).values()].flatMap((items) => {
    const { path, from = path } = items[0]!;
    const step = path.at(-1)!;
    const list = valueAt(edited, path.slice(0, -1));
    const sourceList = valueAt(source, from.slice(0, -1));
    if (step.type !== 'item' || !Array.isArray(list) || !Array.isArray(sourceList)) return [];
    const added = new Set(items.map((one) => indexIn(list, one.path.at(-1)!)));
    return { path: path.slice(0, -1), value: ordered(list, added, sourceList, Object.keys(step.keys)) };
  });
  // An outer list goes first, or it would bring back the old order of a list inside it.
  return withValuesAt(
    edited,
    lists.sort((a, b) => a.path.length - b.path.length),
  );
}
