// Compiles one entry of `resources`, and the status.
import { quoted, type Budget } from '@plumbline/cel';
import {
  covers,
  fieldOf,
  fields,
  isObject,
  overlaps,
  TARGET_ANNOTATION,
  TO_CONSUMER_ANNOTATION,
  type FieldPath,
  type Json,
  type JsonObject,
} from '@plumbline/model';
import type { Resource, WholeSlot } from '../blueprint';
import type { ResourceDefinition } from '../definition';
import { below, refusal } from '../refusal';
import { compileTemplate, expressionsOf, type ExpressionCompiler, type Slot, type Template } from './template';

const NAME = fields('metadata', 'name');
/** The fields that tell one child from another of its kind. */
export const IDENTITY = [
  NAME,
  fields('metadata', 'namespace'),
  ...[TARGET_ANNOTATION, TO_CONSUMER_ANNOTATION].map((key) => fields('metadata', 'annotations', key)),
];
const STATUS = fields('spec', 'schema', 'status');

export interface Context {
  ids: ReadonlySet<string>;
  compile: ExpressionCompiler;
  budget: Budget;
}

/** Whether a slot fills part of a child's identity: its name, its namespace or its target workspace. */
export function isName({ path }: Slot): boolean {
  return IDENTITY.some((identity) => covers(identity, path));
}

export function variablesOf(slots: Iterable<Slot>): string[] {
  return [...new Set([...slots].flatMap(expressionsOf).flatMap(({ variables }) => variables))];
}

function checkSlot(slot: Slot, isVisible: (variable: string) => boolean, mayOmit: boolean): void {
  for (const expression of expressionsOf(slot)) {
    const refuse = (message: string): Error => refusal(slot.definitionPath, `${message}, in ${quoted(expression)}`);
    const hidden = expression.variables.find((variable) => !isVisible(variable));
    if (hidden) throw refuse(`${hidden} cannot be read here`);
    if (expression.usesOmit && !(mayOmit && slot.parts.length === 1)) throw refuse('omit() cannot be used here');
    if (slot.parts.length > 1 && !/^(string|bool|dyn|optional)/.test(expression.type)) {
      throw refuse(`a part of a text must be a string, not ${expression.type}; use string()`);
    }
  }
}

function compileWhole(text: string, definitionPath: FieldPath, type: string, { compile, budget }: Context): WholeSlot {
  const [slot] = compileTemplate(text, definitionPath, compile, budget).slots;
  if (slot?.parts.length !== 1) throw refusal(definitionPath, 'must be one ${...} expression and nothing else');
  const whole = slot as WholeSlot;
  const found = whole.parts[0].type;
  if (found !== type && !/^(dyn|optional)/.test(found))
    throw refusal(definitionPath, `must give a ${type}, not ${found}`);
  return whole;
}

function typeOf(body: JsonObject, definitionPath: FieldPath): Pick<Resource, 'apiVersion' | 'kind'> {
  const constant = (name: string): string => {
    const value = fieldOf(body, name);
    if (typeof value === 'string' && /^[\w./-]+$/.test(value)) return value;
    throw refusal(below(definitionPath, name), 'must be given, and without an expression');
  };
  return { apiVersion: constant('apiVersion'), kind: constant('kind') };
}

export function compileResource(definition: ResourceDefinition, path: FieldPath, context: Context): Resource {
  const { id, externalRef } = definition;
  const body = (definition.template ?? externalRef) as JsonObject;
  const definitionPath = below(path, externalRef ? 'externalRef' : 'template');
  const type = typeOf(body, definitionPath);
  if (!externalRef && !fieldOf(body.metadata, 'name')) {
    throw refusal([...definitionPath, ...NAME], 'is required');
  }
  const template = compileTemplate(body, definitionPath, context.compile, context.budget);

  const iterators = new Map<string, WholeSlot>();
  for (const [index, [name, text]] of (definition.forEach ?? []).flatMap((one) => Object.entries(one)).entries()) {
    const where = below(path, 'forEach', index, name);
    if (iterators.has(name) || context.ids.has(name))
      throw refusal(where, 'has the name of a resource or of another iterator');
    iterators.set(name, compileWhole(text, where, 'list', context));
  }
  const conditions = (key: 'includeWhen' | 'readyWhen'): WholeSlot[] =>
    (definition[key] ?? []).map((text, index) => compileWhole(text, below(path, key, index), 'bool', context));
  const [includeWhen, readyWhen] = [conditions('includeWhen'), conditions('readyWhen')];
  const collection = iterators.size > 0 || externalRef?.metadata.selector !== undefined;

  const isOuter = (variable: string): boolean => variable === 'schema' || context.ids.has(variable);
  // These are evaluated before there is an item, so they cannot read an iterator.
  const outerSlots = [...iterators.values(), ...includeWhen];
  for (const slot of outerSlots) checkSlot(slot, isOuter, false);
  for (const slot of readyWhen)
    checkSlot(slot, (variable) => [collection ? 'each' : id, 'schema'].includes(variable), false);
  for (const slot of template.slots) {
    checkSlot(
      slot,
      (variable) => isOuter(variable) || iterators.has(variable),
      !externalRef && !overlaps(NAME, slot.path),
    );
  }
  const naming = variablesOf(
    template.slots.filter(({ path }) => IDENTITY.some((identity) => overlaps(identity, path))),
  );
  for (const [name, slot] of iterators) {
    if (!naming.includes(name))
      throw refusal(slot.definitionPath, 'must be used in metadata.name, metadata.namespace or the target workspace');
  }

  const dependencies = variablesOf([...outerSlots, ...template.slots]).filter((variable) => context.ids.has(variable));
  const external = Boolean(externalRef);
  return {
    id,
    path,
    ...type,
    external,
    collection,
    template,
    iterators,
    includeWhen,
    readyWhen,
    dependencies,
    depth: 0,
  };
}

function checkStatusLeaves(value: Json | undefined, definitionPath: FieldPath): void {
  if (Array.isArray(value)) value.forEach((item, index) => checkStatusLeaves(item, below(definitionPath, index)));
  else if (isObject(value))
    for (const [key, inner] of Object.entries(value)) checkStatusLeaves(inner, below(definitionPath, key));
  else if (typeof value !== 'string' || !value.includes('${')) throw refusal(definitionPath, 'must hold an expression');
}

export function compileStatus(status: JsonObject, { ids, compile, budget }: Context): Template {
  for (const name of ['state', 'conditions']) {
    if (name in status)
      throw refusal(below(STATUS, name), `is written by Plumbline, and a blueprint's own ${name} is not supported`);
  }
  const template = compileTemplate(status, STATUS, compile, budget);
  checkStatusLeaves(status, STATUS);
  for (const slot of template.slots) checkSlot(slot, (variable) => variable === 'schema' || ids.has(variable), false);
  return template;
}
