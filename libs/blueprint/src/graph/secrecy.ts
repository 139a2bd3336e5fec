// Follows secrets through a blueprint without running it: back to the values that reach a Secret, and on to every
// slot that reads a Secret or one of those values. It errs on the side of secrecy.
import { ANY, extended, type Budget, type Read } from '@plumbline/cel';
import { fields, printPath, secretPathsOf, type FieldPath } from '@plumbline/model';
import type { Resource } from '../blueprint';
import { refusal } from '../refusal';
import type { Schema } from '../schema/schema';
import { isName } from './resource';
import { expressionsOf, type Slot, type Template } from './template';

const SPEC = fields('spec');
const SECRET_VALUES = [fields('data'), fields('stringData')];

/** For each variable, the paths in it that contain a secret. */
type SecretPaths = Map<string, FieldPath[]>;

export interface Secrecy {
  secretValues: string[];
  secretSlots: Set<Slot>;
}

/** Whether one path may be at or below the other. An index or a computed key is taken to match every step. */
function mayOverlap(a: FieldPath, b: FieldPath): boolean {
  return a.every((step, i) => {
    const other = b[i];
    return step.type !== 'field' || other?.type !== 'field' || step.name === other.name;
  });
}

/** A read through an iterator is a read of the list that it runs over. */
function throughIterators(read: Read, resource?: Resource): Read[] {
  if (resource && read.variable === 'each') return [{ ...read, variable: resource.id, path: [ANY, ...read.path] }];
  const list = resource?.iterators.get(read.variable)?.parts[0];
  if (!list) return [read];
  return list.reads.map((one) => (one.path === list.verbatim?.path ? extended(one, [ANY, ...read.path]) : one));
}

/** The reads whose values can show in a slot's result. */
function exposedBy(slot: Slot, budget: Budget, resource?: Resource): Read[] {
  const reads = expressionsOf(slot).flatMap(({ reads }) => reads.filter(({ exposes }) => exposes));
  const resolved = reads.flatMap((read) => {
    const through = throughIterators(read, resource);
    budget.spend(through.length);
    return through;
  });
  return resolved.filter(({ exposes }) => exposes);
}

/** Where a field of a resource's object is found in its variable. */
function inVariable({ collection }: Resource, path: FieldPath): FieldPath {
  return collection ? [ANY, ...path] : path;
}

function mayReadSecret(secretPaths: SecretPaths, variable: string, path: FieldPath, budget: Budget): boolean {
  const secrets = secretPaths.get(variable) ?? [];
  budget.spend(1 + secrets.length);
  return secrets.some((secret) => mayOverlap(secret, path));
}

function add(secretPaths: SecretPaths, variable: string, path: FieldPath): void {
  const known = secretPaths.get(variable);
  if (known) known.push(path);
  else secretPaths.set(variable, [path]);
}

/** The reads of `schema` that end up in a Secret's data, directly or through other children. */
function readsReachingSecrets(resources: Resource[], budget: Budget): FieldPath[] {
  const secretPaths: SecretPaths = new Map();
  for (const resource of resources.toReversed().filter(({ external }) => !external)) {
    if (resource.kind === 'Secret')
      for (const path of SECRET_VALUES) add(secretPaths, resource.id, inVariable(resource, path));
    for (const slot of resource.template.slots) {
      if (isName(slot) || !mayReadSecret(secretPaths, resource.id, inVariable(resource, slot.path), budget)) continue;
      for (const { variable, path } of exposedBy(slot, budget, resource)) add(secretPaths, variable, path);
    }
  }
  return secretPaths.get('schema') ?? [];
}

/** A value that is spelled out in a child's name is no secret, even if it is in a Secret too. */
function publicReads(resources: Resource[]): Set<string> {
  const reads = resources.flatMap((resource) =>
    resource.template.slots
      .filter(isName)
      .flatMap(expressionsOf)
      .flatMap(({ verbatim }) => (verbatim ? [verbatim] : []))
      .filter(({ variable }) => resource.iterators.get(variable)?.parts[0].verbatim ?? variable === 'schema')
      .flatMap((read) => throughIterators(read, resource)),
  );
  return new Set(reads.filter(({ variable }) => variable === 'schema').map(({ path }) => printPath(path)));
}

/** Redaction understands `[*]` only for a list. Anywhere else the path is cut before it, so the whole parent is masked. */
function redactable(path: FieldPath, values: Schema): FieldPath {
  let schema: Schema | undefined = values;
  for (const [index, step] of path.entries()) {
    if (step.type !== 'field' && !schema?.items) return path.slice(0, index);
    schema = step.type === 'field' ? (schema?.fields?.get(step.name) ?? schema?.values) : schema?.items;
  }
  return path;
}

/** The slots that read a Secret, one of the secret `values`, or a field that such a slot has filled. */
function secretSlotsOf(resources: Resource[], status: Template, values: FieldPath[], budget: Budget): Set<Slot> {
  const secretPaths: SecretPaths = new Map([['schema', values.map((path) => [...SPEC, ...path])]]);
  const secret = new Set<Slot>();
  const mark = (slot: Slot, resource?: Resource): boolean => {
    const isSecret = exposedBy(slot, budget, resource).some(({ variable, path }) =>
      mayReadSecret(secretPaths, variable, path, budget),
    );
    if (isSecret) secret.add(slot);
    return isSecret;
  };
  for (const resource of resources) {
    const own = resource.template.slots.filter((slot) => mark(slot, resource) && !isName(slot)).map(({ path }) => path);
    // Tools such as kubectl copy the whole object into an annotation, which is secret as soon as any field is.
    const given = resource.kind === 'Secret' || own.length > 0 ? secretPathsOf(resource) : [];
    for (const path of [...given, ...own]) add(secretPaths, resource.id, inVariable(resource, path));
    for (const slot of [...resource.iterators.values(), ...resource.includeWhen, ...resource.readyWhen])
      mark(slot, resource);
  }
  for (const slot of status.slots) mark(slot);
  return secret;
}

/** `resources` are in dependency order. */
export function traceSecrets(resources: Resource[], status: Template, values: Schema, budget: Budget): Secrecy {
  const fromSecrets = secretSlotsOf(resources, status, [], budget);
  const exposed = resources
    .flatMap(({ external, template }) => template.slots.filter((slot) => external || isName(slot)))
    .find((slot) => fromSecrets.has(slot));
  if (exposed)
    throw refusal(exposed.definitionPath, 'is read from a Secret, and a name or a selector cannot be kept secret');

  const isPublic = publicReads(resources);
  const paths = readsReachingSecrets(resources, budget)
    .filter((path) => mayOverlap(SPEC, path) && !isPublic.has(printPath(path)))
    .map((path) => redactable(path.slice(1), values));
  const distinct = new Map(paths.map((path) => [printPath(path), path]));
  return {
    secretValues: [...distinct.keys()],
    secretSlots: secretSlotsOf(resources, status, [...distinct.values()], budget),
  };
}
