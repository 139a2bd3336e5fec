// A composition's drift rules.
import { Rules, type Policy } from '@plumbline/drift';
import type { Spec } from '@plumbline/model';
import { listKeysAt } from '@plumbline/render';
import type { StoredBaseline } from './context';
import type { Situation, Subject } from './decision';

export function rulesOf({ drift, keys, overrides = [] }: Spec, handTools: string[]): Rules {
  const allKeys = Object.assign({}, ...overrides.map((override) => override.keys), keys) as Spec['keys'];
  return new Rules(drift, handTools, (object, path) => listKeysAt(object, path, allKeys));
}

/** The part of a situation that the spec alone gives. */
export function termsOf(spec: Spec, handTools: string[]): Pick<Situation, 'rules' | 'mode' | 'adopt' | 'runsHooks'> {
  return { rules: rulesOf(spec, handTools), mode: spec.mode, adopt: spec.adopt, runsHooks: spec.ordering !== 'ignore' };
}

/** The rules for the subject under the manifest that was last applied. */
export function policyOf(
  { rules }: Pick<Situation, 'rules'>,
  { referrers }: Subject,
  baseline: StoredBaseline,
): Policy {
  return rules.policyFor(baseline.declared, baseline.origin?.id, referrers);
}
