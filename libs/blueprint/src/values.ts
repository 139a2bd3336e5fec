import { Budget, STEPS_AT_ONCE } from '@plumbline/cel';
import { fields, invalidAll, type JsonObject } from '@plumbline/model';
import type { Blueprint } from './blueprint';
import { at } from './refusal';
import { conform } from './schema/conform';

const VALUES = fields('values');

/** The values with their defaults. `previous` are the checked values that these replace, for `immutable` fields. */
export function checkValues(blueprint: Blueprint, values: JsonObject, previous?: JsonObject): JsonObject {
  const budget = new Budget(STEPS_AT_ONCE, 'checking them');
  const { value, causes } = at(VALUES, () => conform(blueprint.schema, values, previous, VALUES, budget));
  if (causes.length > 0) throw invalidAll(causes);
  return value as JsonObject;
}
