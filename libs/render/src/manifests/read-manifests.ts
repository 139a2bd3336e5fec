import {
  fieldOf,
  identityOf,
  isExport,
  isObject,
  Problem,
  refOf,
  shortNameOf,
  TARGET_ANNOTATION,
  type Json,
  type JsonObject,
  type KubeObject,
} from '@plumbline/model';
import { locationOf, refusalAt, tooManyChildren, type Document, type InputLimits } from '../text/document';
import { parseDocuments } from '../text/parse-documents';
import { cleanObject } from './clean-object';
import { withoutClusterMade, withoutGenerated } from './exports';

/** A value, and how a refusal names where it is. */
interface Entry {
  value: Json;
  location: string;
  locationOfItem?: (index: number) => string | undefined;
}

function isDocument(input: JsonObject | Document): input is Document {
  return 'value' in input && !('kind' in input) && typeof input.document === 'number' && typeof input.line === 'number';
}

function entryOf(input: JsonObject | Document, index: number): Entry {
  if (!isDocument(input)) return { value: input, location: `manifests[${index}]` };
  const { value, document, itemLines } = input;
  const locationOfItem = (item: number): string | undefined => {
    const line = itemLines?.[item];
    return line === undefined ? undefined : locationOf({ document, line });
  };
  return { value, location: locationOf(input), locationOfItem };
}

/** Undefined for what is not a list. A custom kind may end in `List` too, but it has a name and holds no objects. */
function itemsOf(value: Json): Json[] | undefined {
  if (Array.isArray(value)) return value;
  if (!isObject(value) || typeof value.kind !== 'string' || !value.kind.endsWith('List')) return undefined;
  const items = value.items === null ? [] : value.items;
  if (!Array.isArray(items)) return undefined;
  if (value.kind === 'List') return items;
  if (fieldOf(value.metadata, 'name') && !fieldOf(items[0], 'metadata')) return undefined;
  // The API server leaves the type out of a typed list's items.
  const type = { apiVersion: value.apiVersion, kind: value.kind.slice(0, -'List'.length) };
  return items.map((item) => (isObject(item) ? { ...type, ...item } : item));
}

function* unwrapped(entry: Entry): Generator<Entry> {
  const items = itemsOf(entry.value);
  if (!items) return yield entry;
  for (const [index, value] of items.entries()) {
    if (value === null) continue;
    yield* unwrapped({ value, location: entry.locationOfItem?.(index) ?? `${entry.location}, item ${index + 1}` });
  }
}

function cleaned({ value, location }: Entry, volumes: ReadonlySet<unknown>): KubeObject {
  if (!isObject(value)) {
    throw refusalAt(location, 'Invalid', 'this is not a Kubernetes object, with an apiVersion, a kind and a name');
  }
  try {
    const clean = cleanObject(value);
    const given = value as KubeObject;
    return isExport(given) ? withoutGenerated(clean, given, volumes) : clean;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const causes = error.errors.map(({ path, message }) => ({ path, message: `${location}: ${message}` }));
    throw new Problem(error.code, `${location}: ${error.message}`, causes);
  }
}

/** Objects with the same key are one object. */
export function childKeyOf(object: KubeObject): string {
  const workspace = object.metadata.annotations?.[TARGET_ANNOTATION] ?? '';
  return `${workspace}/${identityOf(refOf(object))}`;
}

/** The objects of a composition, in the order written: lists unwrapped, each checked and cleaned, none twice. */
export function readManifests(input: string | JsonObject[] | Document[], limits: InputLimits): KubeObject[] {
  const entries = (typeof input === 'string' ? parseDocuments(input, limits) : input).map(entryOf);
  const found: Entry[] = [];
  for (const entry of entries) {
    for (const one of unwrapped(entry)) {
      if (found.push(one) > limits.maxChildren) throw refusalAt(one.location, 'TooLarge', tooManyChildren(limits));
    }
  }

  const isVolume = ({ value }: Entry): boolean => fieldOf(value, 'kind') === 'PersistentVolume';
  const volumes = new Set(found.filter(isVolume).map(({ value }) => fieldOf(fieldOf(value, 'metadata'), 'name')));
  const locations = new Map<string, string>();
  const manifests = found.map((entry) => {
    const object = cleaned(entry, volumes);
    const key = childKeyOf(object);
    const first = locations.get(key);
    if (first) {
      const message = `duplicate object ${shortNameOf(refOf(object))}, which is also at ${first}`;
      throw refusalAt(entry.location, 'Invalid', message, '.metadata.name');
    }
    locations.set(key, entry.location);
    return { given: entry.value as KubeObject, clean: object };
  });

  const objects = withoutClusterMade(manifests);
  if (objects.length === 0) {
    const held = found.length ? 'only what a cluster makes by itself' : 'no object';
    const message = `the manifests hold ${held}; to remove every child, delete the composition`;
    throw new Problem('Invalid', message, [{ path: '.manifests', message }]);
  }
  return objects;
}
