// What becomes of a root's values when another version of its blueprint is published.
import { fieldOf, fields, isObject, jsonEqual, printPath } from '@plumbline/model';
import type { FieldPath, Json, JsonObject } from '@plumbline/model';
import type { Blueprint } from './blueprint';
import { below } from './refusal';
import { isOfType } from './schema/conform';
import type { Schema } from './schema/schema';

export interface CarriedValues {
  /** The values without the fields that the version drops, as the API server will show them. */
  values: JsonObject;
  /** The fields that are set and that the version drops or retypes, as `.spec.ports[*].name is dropped`. */
  breaks: string[];
}

const memberOf = (schema: Schema | undefined, name: string): Schema | undefined =>
  schema?.fields ? schema.fields.get(name) : schema?.values;

/** The API server fills defaults into a root, so a value that equals its default need not be the root's own. */
function isDefault(schema: Schema | undefined, value: Json): boolean {
  if (!schema) return false;
  const { default: standard } = schema.keywords;
  if (standard !== undefined && jsonEqual(standard, value)) return true;
  if (!schema.fields || !isObject(value)) return false;
  const isGiven = (name: string): boolean =>
    fieldOf(standard, name) !== undefined && jsonEqual(fieldOf(standard, name), value[name]);
  return Object.keys(value).every((name) => isGiven(name) || isDefault(schema.fields?.get(name), value[name] ?? null));
}

/** Carries a root's values over to the version `next`. `before` is the version that they were written for, if known. */
export function carryValues(before: Blueprint | undefined, next: Blueprint, values: JsonObject): CarriedValues {
  const breaks = new Set<string>();

  function carry(old: Schema | undefined, schema: Schema | undefined, value: Json, path: FieldPath): Json | undefined {
    if (!schema) {
      if (!isDefault(old, value)) breaks.add(`${printPath(path)} is dropped`);
      return undefined;
    }
    if (value === null) return value;
    // A default is stored with the root, so it must fit the new type like any other value.
    if (!isOfType(schema, value) || (old && old.type !== schema.type && !isDefault(old, value))) {
      breaks.add(`${printPath(path)} changes its type`);
      return value;
    }
    if (Array.isArray(value))
      return value.map((item) => carry(old?.items, schema.items, item, [...path, { type: 'any' }]) ?? null);
    if (!isObject(value) || !(schema.fields ?? schema.values)) return value;
    const members = Object.entries(value).map(([name, member = null]) => {
      // A break names a field of the schema. The keys of a map are the root's own data, so they show as `[*]`.
      const memberPath: FieldPath = schema.values ? [...path, { type: 'any' }] : below(path, name);
      return [name, carry(memberOf(old, name), memberOf(schema, name), member, memberPath)];
    });
    return Object.fromEntries(members.filter(([, member]) => member !== undefined)) as JsonObject;
  }

  return { values: carry(before?.schema, next.schema, values, fields('spec')) as JsonObject, breaks: [...breaks] };
}
