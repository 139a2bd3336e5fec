import { driftStateSchema, pathSchema, textSchema, timeSchema } from '@plumbline/model';
import { z } from 'zod';

const MAX_VALUES = 50;

/** A repeated filter means "or". */
export function anyOf<Value extends z.ZodType>(value: Value): z.ZodOptional<z.ZodArray<Value>> {
  return z.array(value).min(1).max(MAX_VALUES).optional();
}

const text = textSchema(600).min(1);

/** Nothing is recorded outside these years, and the database's client cannot write every year that RFC 3339 can. */
const clamped = (value: string): Date => new Date(Math.min(Math.max(Date.parse(value), 0), Date.UTC(9999, 0)));
export const optionalTime = timeSchema.transform(clamped).optional();

export const driftFilters = {
  workspace: anyOf(text).describe("The composition's home workspace"),
  composition: anyOf(text),
  state: anyOf(driftStateSchema),
  kind: anyOf(text).describe('In any letter case'),
  namespace: anyOf(text),
  name: anyOf(text),
  manager: anyOf(text),
  path: anyOf(pathSchema).describe('Covers what is below it'),
  user: anyOf(text).describe('The name of a user who is known to have made the edit'),
  since: optionalTime,
  until: optionalTime.describe('Exclusive'),
};

const condition = text.regex(/^[A-Z][A-Za-z]*(=(True|False|Unknown))?$/, 'must be such as Stalled, or Stalled=True');

export const historyFilters = {
  ...driftFilters,
  type: anyOf(text),
  actor: anyOf(text),
  record: anyOf(z.guid('must be the whole id of a drift record').toLowerCase()),
  condition: anyOf(condition).describe('Such as `Stalled`, or `Stalled=True`'),
};
