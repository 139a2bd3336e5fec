// The CustomResourceDefinition of a blueprint's roots.
import { invalid, type JsonObject, type KubeObject } from '@plumbline/model';
import type { Blueprint } from './blueprint';
import { expressionsOf, type Piece } from './graph/template';
import type { Schema } from './schema/schema';

const ANYTHING = { 'x-kubernetes-preserve-unknown-fields': true };
const TEXT = { type: 'string' };
const STATUS_TYPES: Record<string, string> = { string: 'string', int: 'integer', double: 'number', bool: 'boolean' };

const CONDITIONS = {
  type: 'array',
  'x-kubernetes-list-type': 'map',
  'x-kubernetes-list-map-keys': ['type'],
  items: {
    type: 'object',
    required: ['type', 'status'],
    properties: {
      type: TEXT,
      status: TEXT,
      reason: TEXT,
      message: TEXT,
      observedGeneration: { type: 'integer', format: 'int64' },
      lastTransitionTime: { type: 'string', format: 'date-time' },
    },
  },
};

const OVERRIDES = {
  type: 'array',
  description: 'Patches for the children, within the paths that the publication allows',
  maxItems: 200,
  items: {
    type: 'object',
    required: ['target', 'patch'],
    properties: {
      target: { type: 'object', properties: { apiVersion: TEXT, kind: TEXT, namespace: TEXT, name: TEXT, id: TEXT } },
      patch: { type: 'object', ...ANYTHING },
      keys: { type: 'object', additionalProperties: { type: 'array', items: TEXT } },
    },
  },
};

const COLUMNS = [
  { name: 'State', type: 'string', jsonPath: '.status.state' },
  { name: 'Ready', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
  { name: 'Drift', type: 'string', jsonPath: '.status.conditions[?(@.type=="ComponentDrift")].reason' },
  { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
];

function openApiOf(schema: Schema): JsonObject {
  const members = [...(schema.fields ?? [])];
  const required = members.filter(([, member]) => member.required).map(([name]) => name);
  const rules = [
    ...(schema.immutable ? [{ rule: 'self == oldSelf', message: 'field is immutable' }] : []),
    ...(schema.validations ?? []).map(({ source }) => ({ rule: source, message: 'validation failed' })),
  ];
  const isSetOfObjects = schema.listType === 'set' && schema.items?.type === 'object';
  return {
    type: schema.type,
    ...schema.keywords,
    pattern: schema.pattern?.pattern(),
    items: schema.items && { ...openApiOf(schema.items), ...(isSetOfObjects && { 'x-kubernetes-map-type': 'atomic' }) },
    properties: schema.fields && Object.fromEntries(members.map(([name, member]) => [name, openApiOf(member)])),
    additionalProperties: schema.values && openApiOf(schema.values),
    required: required.length > 0 ? required.sort() : undefined,
    ...(schema.type === 'object' && !schema.fields && !schema.values && ANYTHING),
    'x-kubernetes-list-type': schema.listType,
    'x-kubernetes-list-map-keys': schema.listMapKeys,
    'x-kubernetes-validations': rules.length > 0 ? rules : undefined,
  };
}

/** A status field takes any value if its type depends on a child's schema, or if it is secret and so shows the mask. */
function statusSchemaOf(piece: Piece, blueprint: Blueprint): JsonObject {
  if (piece.type === 'map') {
    const properties = piece.entries.map(([name, inner]) => [name, statusSchemaOf(inner, blueprint)]);
    return { type: 'object', properties: Object.fromEntries(properties) };
  }
  if (piece.type !== 'slot' || blueprint.secretSlots.has(piece)) return ANYTHING;
  const type = piece.parts.length > 1 ? 'string' : STATUS_TYPES[expressionsOf(piece)[0]!.type];
  return type ? { type } : ANYTHING;
}

function withProperties(schema: JsonObject, more: JsonObject): JsonObject {
  return { ...schema, properties: { ...(schema.properties as JsonObject), ...more } };
}

export function crdOf(blueprint: Blueprint, { overridable }: { overridable: boolean }): KubeObject {
  const { kind, plural, declaration } = blueprint;
  if (overridable && blueprint.schema.fields?.has('overrides')) {
    throw invalid('.overridable', "the blueprint's schema has a field of its own called overrides");
  }
  const spec = withProperties(openApiOf(blueprint.schema), overridable ? { overrides: OVERRIDES } : {});
  const status = withProperties(statusSchemaOf(blueprint.status.root, blueprint), {
    state: TEXT,
    conditions: CONDITIONS,
  });
  const { shortNames, categories } = declaration;
  const version = {
    name: declaration.apiVersion,
    served: true,
    storage: true,
    subresources: { status: {} },
    additionalPrinterColumns: declaration.additionalPrinterColumns?.length
      ? declaration.additionalPrinterColumns
      : COLUMNS,
    schema: {
      openAPIV3Schema: {
        type: 'object',
        required: spec.required ? ['spec'] : undefined,
        properties: { apiVersion: TEXT, kind: TEXT, metadata: { type: 'object' }, spec, status },
      },
    },
  };
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { ...declaration.metadata, name: `${plural}.${declaration.group}` },
    spec: {
      group: declaration.group,
      scope: declaration.scope,
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), shortNames, categories },
      versions: [version],
    },
  };
  // A copy that shares nothing with the blueprint, and has no undefined fields.
  return JSON.parse(JSON.stringify(crd)) as KubeObject;
}
