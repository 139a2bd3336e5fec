// A place in an object, with all that is known about the lists at and below it.
import {
  covers,
  field,
  invalid,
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
import { ANY_OBJECT, CONTAINERS, hasPodSpecShape, isBuiltIn, POD_SPEC } from './known-shapes';
import { schemaOfField, type ListRule, type MergeSchema } from './merge-schema';

export interface Place {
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
export function rootOf(object: KubeObject, keys: (ListKeys | undefined)[], schema?: MergeSchema): Place {
  const kind = { isBuiltIn: isBuiltIn(object), hasSchema: schema !== undefined, keys: keys.flatMap(parsed) };
  return { path: [], schema, known: ANY_OBJECT, kind };
}

/** `maps` are the values at `place`, whose shape may tell what the field is. */
export function fieldIn(place: Place, name: string, ...maps: (Json | undefined)[]): Place {
  const known =
    schemaOfField(place.known, name) ?? (maps.some(hasPodSpecShape) ? schemaOfField(POD_SPEC, name) : undefined);
  return { path: [...place.path, field(name)], schema: schemaOfField(place.schema, name), known, kind: place.kind };
}

export function itemIn(place: Place, step: Step): Place {
  return { path: [...place.path, step], schema: place.schema?.items, known: place.known?.items, kind: place.kind };
}

export function holdsContainers(place: Place): boolean {
  return place.known === CONTAINERS;
}

export function refusal(place: Place, message: string): Problem {
  return invalid(printPath(place.path), message);
}

/** `.a.b` names the same lists as `.a[*].b`. */
function givenKeys({ path, kind }: Place): string[] | undefined {
  if (kind.keys.length === 0) return undefined;
  const spellings = [path, path.filter((step) => step.type === 'field')];
  const names = (pattern: FieldPath): boolean =>
    spellings.some((spelling) => spelling.length === pattern.length && covers(pattern, spelling));
  return kind.keys.find(([pattern]) => names(pattern))?.[1];
}

/** Undefined where nothing tells how the list merges. */
export function listRuleAt(place: Place): ListRule | undefined {
  const marked = place.schema?.list;
  const keys = givenKeys(place);
  const rule: ListRule | undefined = keys ? { type: 'keyed', keys } : (marked ?? place.known?.list);
  if (rule?.type !== 'keyed') {
    return rule ?? (place.kind.isBuiltIn && place.kind.hasSchema ? { type: 'atomic' } : undefined);
  }
  return { ...rule, defaults: { protocol: 'TCP', ...(marked?.type === 'keyed' && marked.defaults) } };
}

export function placeAt(object: KubeObject, path: FieldPath, keys?: ListKeys, schema?: MergeSchema): Place {
  let place = rootOf(object, [keys], schema);
  let value: Json | undefined = object;
  for (const step of path) {
    // The path is set once, at the end: a copy for each step would cost the square of the depth.
    place = { ...(step.type === 'field' ? fieldIn(place, step.name, value) : itemIn(place, step)), path: [] };
    value = valueAt(value, [step]);
  }
  return { ...place, path };
}

/** The key fields of the list at `path`, from `keys` or from a PodSpec's shape. */
export function listKeysAt(object: KubeObject, path: FieldPath, keys?: ListKeys): string[] | undefined {
  const [place, value] = [placeAt(object, path, keys), valueAt(object, path)];
  const rule = listRuleAt(place);
  const isNameless = (item: Json): boolean => valueAt(item, [field('name')]) === undefined;
  if (holdsContainers(place) && !givenKeys(place) && Array.isArray(value) && value.some(isNameless)) return undefined;
  return rule?.type === 'keyed' ? rule.keys : undefined;
}
