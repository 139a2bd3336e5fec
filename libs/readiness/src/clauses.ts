// The pieces of CEL that the built-in rules are made of.
import type { BuiltInRule } from './rule';

const list = (texts: string[]): string => `[${texts.map((text) => `'${text}'`).join(', ')}]`;

/** A condition that names an older generation says nothing of the present spec. */
const IS_FRESH = '!(has(c.observedGeneration) && c.observedGeneration < metadata.?generation.orValue(0))';

/** `holder` has a condition `c`, of the present spec, for which `test` is true. */
export function hasCondition(holder: string, test: string): string {
  return `${holder}.?conditions.orValue([]).exists(c, ${test} && ${IS_FRESH})`;
}

/** The test for `hasCondition` of a type and status, and of one of `reasons` if there are any. */
export function is(type: string, status: 'True' | 'False', ...reasons: string[]): string {
  const test = `c.type == '${type}' && c.status == '${status}'`;
  return reasons.length > 0 ? `${test} && c.?reason.orValue('') in ${list(reasons)}` : test;
}

export const isTrue = (type: string, ...reasons: string[]): string =>
  hasCondition('status', is(type, 'True', ...reasons));

export const isFalse = (type: string, ...reasons: string[]): string =>
  hasCondition('status', is(type, 'False', ...reasons));

export const fieldIn = (field: string, ...values: string[]): string =>
  `status.?${field}.orValue('') in ${list(values)}`;

export const phaseIn = (...phases: string[]): string => fieldIn('phase', ...phases);

/** The rule for kinds that are ready once all these conditions are True. */
export function allTrue(...types: string[]): Pick<BuiltInRule, 'current' | 'shows'> {
  return { current: types.map((type) => isTrue(type)).join(' && '), shows: { good: types } };
}
