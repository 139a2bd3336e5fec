import { Fault } from '@plumbline/cel';
import type { Json } from '@plumbline/model';
import { z } from 'zod';

// A comma or a bracket in a key or a value would change what the text selects.
const key = z.string().regex(/^([a-z0-9.-]{1,253}\/)?[\w.-]{1,63}$/);
const value = z.string().regex(/^[\w.-]{0,63}$/);

const selectorSchema = z.strictObject({
  matchLabels: z.record(key, value).nullish(),
  matchExpressions: z
    .array(
      z.union([
        z.strictObject({ key, operator: z.enum(['In', 'NotIn']), values: z.array(value).min(1) }),
        z.strictObject({ key, operator: z.enum(['Exists', 'DoesNotExist']), values: z.array(value).max(0).nullish() }),
      ]),
    )
    .nullish(),
});

/** A LabelSelector as the text of a `labelSelector` parameter. */
export function selectorText(selector: Json): string {
  const { data } = selectorSchema.safeParse(selector);
  if (!data) throw new Fault('is not a label selector: check its keys, values and operators');
  const labels = Object.entries(data.matchLabels ?? {}).map(([name, text]) => `${name}=${text}`);
  const expressions = (data.matchExpressions ?? []).map(({ key, operator, values }) => {
    if (operator === 'Exists') return key;
    return operator === 'DoesNotExist' ? `!${key}` : `${key} ${operator.toLowerCase()} (${values?.join(',')})`;
  });
  return [...labels, ...expressions].join(',');
}
