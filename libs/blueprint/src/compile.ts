import { Budget, spendOnJson, STEPS_AT_ONCE } from '@plumbline/cel';
import { fields, parseOrRefuse, type Json } from '@plumbline/model';
import { inDependencyOrder } from '@plumbline/schedule';
import pluralize from 'pluralize';
import type { Blueprint, Resource } from './blueprint';
import { definitionSchema, type ResourceDefinition } from './definition';
import { compileResource, compileStatus } from './graph/resource';
import { expressionCompiler, instanceSchemaOf } from './graph/expression-compiler';
import { traceSecrets } from './graph/secrecy';
import { at, below, refusal } from './refusal';
import { compileSchema } from './schema/simple-schema';

const RESOURCES = fields('spec', 'resources');

function idsOf(resources: ResourceDefinition[]): Set<string> {
  const ids = new Set<string>();
  for (const [index, { id }] of resources.entries()) {
    if (ids.has(id)) throw refusal(below(RESOURCES, index, 'id'), `another resource is also called ${id}`);
    ids.add(id);
  }
  return ids;
}

function ordered(resources: Resource[]): Resource[] {
  const order = inDependencyOrder(resources);
  if (order.type === 'ordered') return order.items;
  const cycle = order.members.map(({ id }) => id).join(' -> ');
  throw refusal(order.members[0]!.path, `the resources form a cycle: ${cycle}`);
}

/** Compiles a ResourceGraphDefinition, or refuses it as Invalid with the path of its fault. */
export function compileBlueprint(definition: Json): Blueprint {
  const budget = new Budget(STEPS_AT_ONCE, 'compiling the blueprint');
  at([], () => spendOnJson(definition, budget));
  const parsed = parseOrRefuse(definitionSchema, definition).spec;
  const { spec, types, status: statusFields, ...declaration } = parsed.schema;
  const entries = parsed.resources ?? [];
  const namespaced = declaration.scope === 'Namespaced';
  const schema = compileSchema(spec ?? {}, types ?? {}, budget);

  const ids = idsOf(entries);
  const iterators = entries.flatMap(({ forEach }) => forEach ?? []).flatMap((one) => Object.keys(one));
  const declared = new Set(['schema', 'each', ...ids, ...iterators]);
  const context = { ids, budget, compile: expressionCompiler(instanceSchemaOf(schema, namespaced), declared, budget) };
  const resources = ordered(entries.map((entry, i) => compileResource(entry, below(RESOURCES, i), context)));
  const status = compileStatus(statusFields ?? {}, context);

  return {
    apiVersion: `${declaration.group}/${declaration.apiVersion}`,
    kind: declaration.kind,
    plural: pluralize(declaration.kind.toLowerCase()),
    namespaced,
    ids: resources.map(({ id }) => id),
    declaration,
    schema,
    resources,
    status,
    ...at(RESOURCES, () => traceSecrets(resources, status, schema, budget)),
  };
}
