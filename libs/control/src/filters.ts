import { driftStateSchema, pathSchema, textSchema, timeSchema } from '@plumbline/model';
import { z } from 'zod';

const MAX_VALUES = 50;

/** A repeated filter means "or". */
function anyOf<Value extends z.ZodType>(value: Value): z.ZodOptional<z.ZodArray<Value>> {
  return z.array(value).min(1).max(MAX_VALUES).optional();
}

const text = textSchema(600).min(1);

/** Nothing is recorded outside these years, and the database's client cannot write every year that RFC 3339 can. */
const clamped = (value: string): Date => new Date(Math.min(Math.max(Date.parse(value), 0), Date.UTC(9999, 0)));
const time = timeSchema.transform(clamped).optional();

export const driftFilters = {
  workspace: anyOf(text).describe("The composition's home workspace"),
  composition: anyOf(text),
  state: anyOf(driftStateSchema),
  kind: anyOf(text),
  namespace: anyOf(text),
  name: anyOf(text),
  manager: anyOf(text),
  path: anyOf(pathSchema).describe('Covers what is below it'),
  since: time,
  until: time.describe('Exclusive'),
};

export const historyFilters = { ...driftFilters, type: anyOf(text), actor: anyOf(text) };
