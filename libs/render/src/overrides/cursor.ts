// A cursor points at one path of an object, and has all that is known about the lists at and below it.
import {
  covers,
  field,
  invalid,
  isCustomKind,
  parsePath,
  printPath,
  valueAt,
  type FieldPath,
  type Json,
  type KubeObject,
  type ListKeys,
  type Problem,
  type Step,
} from '@plumbline/model';
import { ANY_OBJECT, CONTAINERS, hasPodSpecShape, POD_SPEC } from './known-shapes';
import { schemaOfField, type ListRule, type MergeSchema } from './merge-schema';

export interface Cursor {
  path: FieldPath;
  /** From the workspace or a CRD. */
  schema?: MergeSchema;
  /** From the shape of the values. */
  known?: MergeSchema;
  kind: { isBuiltIn: boolean; hasSchema: boolean; keys: [FieldPath, string[]][] };
}

/** Drift asks for the keys of every list of every child, with the same `keys`. */
const parsedKeys = new WeakMap<ListKeys, [FieldPath, string[]][]>();

function parsed(keys: ListKeys | undefined): [FieldPath, string[]][] {
  if (!keys) return [];
  const entries = parsedKeys.get(keys) ?? Object.entries(keys).map(([path, names]) => [parsePath(path), names]);
  parsedKeys.set(keys, entries);
  return entries;
}

/** Of several `keys`, the first that names a list counts. */
export function rootOf(object: KubeObject, keys: (ListKeys | undefined)[], schema?: MergeSchema): Cursor {
  const kind = { isBuiltIn: !isCustomKind(object), hasSchema: schema !== undefined, keys: keys.flatMap(parsed) };
  return { path: [], schema, known: ANY_OBJECT, kind };
}

/** `maps` are the values at `cursor`, whose shape may tell what the field is. */
export function fieldIn(cursor: Cursor, name: string, ...maps: (Json | undefined)[]): Cursor {
  const known =
    schemaOfField(cursor.known, name) ?? (maps.some(hasPodSpecShape) ? schemaOfField(POD_SPEC, name) : undefined);
  return { path: [...cursor.path, field(name)], schema: schemaOfField(cursor.schema, name), known, kind: cursor.kind };
}

export function itemIn(cursor: Cursor, step: Step): Cursor {
  return { path: [...cursor.path, step], schema: cursor.schema?.items, known: cursor.known?.items, kind: cursor.kind };
}

export function isContainerList(cursor: Cursor): boolean {
  return cursor.known === CONTAINERS;
}

export function refusal(cursor: Cursor, message: string): Problem {
  return invalid(printPath(cursor.path), message);
}

/** `.a.b` names the same lists as `.a[*].b`. */
function givenKeys({ path, kind }: Cursor): string[] | undefined {
  if (kind.keys.length === 0) return undefined;
  const spellings = [path, path.filter((step) => step.type === 'field')];
  const names = (pattern: FieldPath): boolean =>
    spellings.some((spelling) => spelling.length === pattern.length && covers(pattern, spelling));
  return kind.keys.find(([pattern]) => names(pattern))?.[1];
}

/** Undefined where nothing tells how the list merges. */
export function listRuleAt(cursor: Cursor): ListRule | undefined {
  const marked = cursor.schema?.list;
  const keys = givenKeys(cursor);
  const rule: ListRule | undefined = keys ? { type: 'keyed', keys } : (marked ?? cursor.known?.list);
  if (rule?.type !== 'keyed') {
    return rule ?? (cursor.kind.isBuiltIn && cursor.kind.hasSchema ? { type: 'atomic' } : undefined);
  }
  return { ...rule, defaults: { protocol: 'TCP', ...(marked?.type === 'keyed' && marked.defaults) } };
}

export function cursorAt(object: KubeObject, path: FieldPath, keys?: ListKeys, schema?: MergeSchema): Cursor {
  let cursor = rootOf(object, [keys], schema);
  let value: Json | undefined = object;
  for (const step of path) {
    // The path is set once, at the end: a copy for each step would cost the square of the depth.
    cursor = { ...(step.type === 'field' ? fieldIn(cursor, step.name, value) : itemIn(cursor, step)), path: [] };
    value = valueAt(value, [step]);
  }
  return { ...cursor, path };
}

/** The key fields of the list at `path`, from `keys` or from a PodSpec's shape. */
export function listKeysAt(object: KubeObject, path: FieldPath, keys?: ListKeys): string[] | undefined {
  const cursor = cursorAt(object, path, keys);
  const value = valueAt(object, path);
  const rule = listRuleAt(cursor);
  const isNameless = (item: Json): boolean => valueAt(item, [field('name')]) === undefined;
  if (isContainerList(cursor) && !givenKeys(cursor) && Array.isArray(value) && value.some(isNameless)) return undefined;
  return rule?.type === 'keyed' ? rule.keys : undefined;
}
