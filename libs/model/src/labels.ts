// The labels of workspaces, and the selectors that choose among them.
import { z } from 'zod';

const NAME = '[A-Za-z0-9](?:[\\w.-]{0,61}[A-Za-z0-9])?';

const keySchema = z.string().regex(new RegExp(`^(?:[a-z0-9.-]{1,253}/)?${NAME}$`), 'must be a Kubernetes label key');
const valueSchema = z.string().regex(new RegExp(`^(?:${NAME})?$`), 'must be a Kubernetes label value');

export const labelsSchema = z
  .record(keySchema, valueSchema, {
    error: ({ code }) => (code === 'invalid_key' ? 'must be a Kubernetes label key' : undefined),
  })
  .refine((labels) => Object.keys(labels).length <= 100, 'at most 100 labels');
export type Labels = z.infer<typeof labelsSchema>;

const requirementSchema = z
  .strictObject({
    key: keySchema,
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
    values: z.array(valueSchema).max(1000).optional(),
  })
  .refine(
    ({ operator, values = [] }) => operator.endsWith('In') === values.length > 0,
    'In and NotIn need values, and Exists and DoesNotExist take none',
  );

export const selectorSchema = z.strictObject({
  matchLabels: labelsSchema.optional(),
  matchExpressions: z.array(requirementSchema).max(100).optional(),
});
export type Selector = z.infer<typeof selectorSchema>;

/** As in Kubernetes: all parts must hold, so an empty selector matches everything. */
export function selects({ matchLabels = {}, matchExpressions = [] }: Selector, labels: Labels): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const isPresent = Object.hasOwn(labels, key) && (!values?.length || values.includes(labels[key]!));
      return isPresent === (operator === 'In' || operator === 'Exists');
    })
  );
}
