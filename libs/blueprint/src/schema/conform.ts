// Defaults and checks values as an API server does with a CRD. No message quotes a value: it may be a secret.
import {
  celOf,
  excerpt,
  Fault,
  hasMatch,
  OverBudget,
  runExpression,
  spendOnJson,
  type Budget,
  type Expression,
} from '@plumbline/cel';
import {
  canonicalJson,
  counted,
  fieldOf,
  isObject,
  jsonEqual,
  printPath,
  type Cause,
  type FieldPath,
  type Json,
  type JsonObject,
} from '@plumbline/model';
import { below } from '../refusal';
import type { Schema } from './schema';

const STEPS_PER_VALUE = 5;
const STEPS_PER_CAUSE = 50;

const TYPES: Record<Schema['type'], [words: string, test: (value: Json) => boolean]> = {
  string: ['a string', (value) => typeof value === 'string'],
  integer: ['an integer', Number.isSafeInteger],
  number: ['a number', Number.isFinite],
  boolean: ['true or false', (value) => typeof value === 'boolean'],
  array: ['a list', Array.isArray],
  object: ['an object', isObject],
};

export const isOfType = ({ type }: Schema, value: Json): boolean => TYPES[type][1](value);

function itemKeyOf({ listMapKeys }: Schema, item: Json): string {
  return canonicalJson(listMapKeys ? listMapKeys.map((name) => fieldOf(item, name)) : item);
}

function* limitFaults(schema: Schema, value: Json, budget: Budget): Generator<string> {
  const { enum: members, minimum, maximum, minLength, maxLength, minItems, maxItems } = schema.keywords;
  budget.spend((members?.length ?? 0) / 4);
  if (members && !members.includes(value as string)) yield `must be one of ${excerpt(members.join(', '))}`;
  if (typeof value === 'number') {
    if (value < (minimum ?? value)) yield `must be at least ${minimum}`;
    if (value > (maximum ?? value)) yield `must be at most ${maximum}`;
  } else if (typeof value === 'string') {
    budget.spendOnText(value.length);
    const length = minLength === undefined && maxLength === undefined ? 0 : [...value].length;
    if (length < (minLength ?? length)) yield `must have at least ${counted(minLength!, 'character')}`;
    if (length > (maxLength ?? length)) yield `must have at most ${counted(maxLength!, 'character')}`;
    if (schema.pattern && !hasMatch(schema.pattern, value, budget)) yield `must match ${schema.pattern.pattern()}`;
  } else if (Array.isArray(value)) {
    if (value.length < (minItems ?? 0)) yield `must have at least ${counted(minItems!, 'item')}`;
    if (value.length > (maxItems ?? Infinity)) yield `must have at most ${counted(maxItems!, 'item')}`;
    if ((schema.listType ?? 'atomic') === 'atomic') return;
    spendOnJson(value, budget);
    if (new Set(value.map((item) => itemKeyOf(schema, item))).size === value.length) return;
    yield `must not hold two items ${schema.listMapKeys ? `with the same ${schema.listMapKeys.join(' and ')}` : 'that are equal'}`;
  }
}

function passesRule(
  rule: Expression,
  schema: Schema,
  value: Json,
  previous: Json | undefined,
  budget: Budget,
): boolean {
  if (previous === undefined && rule.variables.includes('oldSelf')) return true;
  try {
    const valueOf = (name: string): unknown => celOf(name === 'self' ? value : previous!, budget, schema);
    return runExpression(rule, valueOf, budget, (result) => result === true);
  } catch (error) {
    if (error instanceof Fault && !(error instanceof OverBudget)) return false;
    throw error;
  }
}

/** `old` is the value that this one replaces, for `immutable` and `oldSelf`. */
export function conform(
  root: Schema,
  input: Json,
  old: Json | undefined,
  rootPath: FieldPath,
  budget: Budget,
): { value: Json; causes: Cause[] } {
  const causes: Cause[] = [];
  const refuse = (path: FieldPath, message: string): void => {
    budget.spend(STEPS_PER_CAUSE);
    causes.push({ path: printPath(path), message });
  };

  function visitObject(schema: Schema, value: JsonObject, previous: Json | undefined, path: FieldPath): JsonObject {
    const entries: [string, Json][] = [];
    for (const name of new Set([...(schema.fields?.keys() ?? []), ...Object.keys(value)])) {
      budget.spendOnText(name.length);
      const member = schema.fields?.get(name) ?? schema.values;
      const given = fieldOf(value, name) ?? (schema.fields && member?.keywords.default);
      if (!member) refuse(below(path, excerpt(name)), "is not in the blueprint's schema");
      else if (given !== undefined)
        entries.push([name, visit(member, given, fieldOf(previous, name), below(path, name))]);
      else if (schema.fields && member.required) refuse(below(path, name), 'is required');
    }
    return Object.fromEntries(entries);
  }

  function visitList(schema: Schema, list: Json[], previous: Json | undefined, path: FieldPath): Json[] {
    const keyed = schema.listMapKeys && Array.isArray(previous) ? previous : [];
    const before = new Map(keyed.map((item) => [itemKeyOf(schema, item), item]));
    return list.map((item, index) =>
      visit(schema.items!, item, before.size ? before.get(itemKeyOf(schema, item)) : undefined, below(path, index)),
    );
  }

  function visit(schema: Schema, given: Json, previous: Json | undefined, path: FieldPath): Json {
    budget.spend(STEPS_PER_VALUE);
    if (!isOfType(schema, given)) {
      refuse(path, `must be ${TYPES[schema.type][0]}`);
      return given;
    }
    let value = given;
    if (Array.isArray(given)) value = visitList(schema, given, previous, path);
    else if (isObject(given) && (schema.fields ?? schema.values)) value = visitObject(schema, given, previous, path);
    else if (isObject(given)) spendOnJson(given, budget, path.length);
    for (const message of limitFaults(schema, value, budget)) refuse(path, message);
    if (schema.immutable && previous !== undefined && !jsonEqual(value, previous)) refuse(path, 'is immutable');
    for (const rule of schema.validations ?? []) {
      if (!passesRule(rule, schema, value, previous, budget)) refuse(path, `must satisfy ${excerpt(rule.source)}`);
    }
    return value;
  }

  return { value: visit(root, input, old, rootPath), causes };
}
