// What a merge needs of a kind's schema: how the items of each list are told apart. The rest is let go.
import { fieldOf, fields, isObject, valueAt, type Json, type JsonObject, type KubeObject } from '@plumbline/model';

export type ListRule = { type: 'keyed'; keys: string[]; defaults?: JsonObject } | { type: 'set' } | { type: 'atomic' };

export interface MergeSchema {
  fields?: Record<string, MergeSchema>;
  /** For the values of a map. */
  values?: MergeSchema;
  items?: MergeSchema;
  list?: ListRule;
}

/** Deeper than any real schema. A workspace's documents are not trusted. */
const MAX_DEPTH = 100;

export function schemaOfField(schema: MergeSchema | undefined, name: string): MergeSchema | undefined {
  return schema?.fields && Object.hasOwn(schema.fields, name) ? schema.fields[name] : schema?.values;
}

function listAt(node: Json | undefined, name: string): Json[] {
  const list = fieldOf(node, name);
  return Array.isArray(list) ? list : [];
}

/** Returns a function that reduces a schema, following its references into `definitions`. */
function reducer(definitions: Json | undefined): (node: Json | undefined) => MergeSchema | undefined {
  const reduced = new Map<string, MergeSchema | undefined>();

  const referenceOf = (node: Json | undefined): string | undefined => {
    const reference = fieldOf(node, '$ref') ?? fieldOf(listAt(node, 'allOf')[0], '$ref');
    return typeof reference === 'string' ? reference.slice(reference.lastIndexOf('/') + 1) : undefined;
  };

  const keyed = (keys: string[], items: Json | undefined): ListRule => {
    const reference = referenceOf(items);
    const properties = fieldOf(reference ? fieldOf(definitions, reference) : items, 'properties');
    const defaults = keys
      .map((key) => [key, fieldOf(fieldOf(properties, key), 'default')] as const)
      // Built-in types give Go's zero value as the default of a required field.
      .filter(([, value]) => (reference ? value : value !== undefined));
    return { type: 'keyed', keys, ...(defaults.length > 0 && { defaults: Object.fromEntries(defaults) }) };
  };

  const ruleOf = (node: JsonObject): ListRule | undefined => {
    const type = node['x-kubernetes-list-type'];
    const mapKeys = listAt(node, 'x-kubernetes-list-map-keys').filter((key) => typeof key === 'string');
    const mergeKey = node['x-kubernetes-patch-merge-key'];
    if (type === 'map' && mapKeys.length > 0) return keyed(mapKeys, node.items);
    if (typeof mergeKey === 'string') return keyed([mergeKey], node.items);
    return type === 'set' || type === 'atomic' ? { type } : undefined;
  };

  const reduce = (node: Json | undefined, depth: number): MergeSchema | undefined => {
    if (!isObject(node) || depth > MAX_DEPTH) return undefined;
    const reference = referenceOf(node);
    if (reference !== undefined) {
      if (!reduced.has(reference)) {
        reduced.set(reference, undefined); // A type that holds itself ends here.
        reduced.set(reference, reduce(fieldOf(definitions, reference), depth + 1));
      }
      return reduced.get(reference);
    }
    const properties = Object.entries(isObject(node.properties) ? node.properties : {})
      .map(([name, property]) => [name, reduce(property, depth + 1)] as const)
      .filter(([, schema]) => schema);
    const parts = Object.entries({
      fields: properties.length > 0 ? Object.fromEntries(properties) : undefined,
      values: reduce(node.additionalProperties, depth + 1),
      items: reduce(node.items, depth + 1),
      list: ruleOf(node),
    }).filter(([, part]) => part);
    return parts.length > 0 ? Object.fromEntries(parts) : undefined;
  };

  return (node) => reduce(node, 0);
}

function kindKey(group: Json | undefined, version: Json | undefined, kind: Json | undefined): string {
  return [group, version, kind].filter((part) => typeof part === 'string' && part).join('/');
}

/** The schemas of one `/openapi/v3/...` document, by `${apiVersion}/${kind}`. */
export function mergeSchemasOfOpenApi(document: JsonObject): Map<string, MergeSchema> {
  const definitions = valueAt(document, fields('components', 'schemas'));
  const reduce = reducer(definitions);
  const schemas = new Map<string, MergeSchema>();
  for (const [name, definition] of Object.entries(isObject(definitions) ? definitions : {})) {
    for (const type of listAt(definition, 'x-kubernetes-group-version-kind').filter(isObject)) {
      schemas.set(kindKey(type.group, type.version, type.kind), reduce({ $ref: name }) ?? {});
    }
  }
  return schemas;
}

/** The schemas of a CRD's versions, by `${apiVersion}/${kind}`. */
export function mergeSchemasOfCrd({ spec }: KubeObject): Map<string, MergeSchema> {
  const reduce = reducer(undefined);
  return new Map(
    listAt(spec, 'versions').map((version) => [
      kindKey(fieldOf(spec, 'group'), fieldOf(version, 'name'), valueAt(spec, fields('names', 'kind'))),
      reduce(valueAt(version, fields('schema', 'openAPIV3Schema'))) ?? {},
    ]),
  );
}
