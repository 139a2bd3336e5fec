// What is true of all children of a composition: its drift rules, and what its autoscalers scale.
import { Rules, type Policy } from '@plumbline/drift';
import type { Spec } from '@plumbline/model';
import { listKeysAt } from '@plumbline/render';
import { scaleTargetOf } from './autoscaling';
import type { Desired, StoredBaseline } from './context';
import type { Situation } from './decision';

export function rulesOf({ drift, keys, overrides = [] }: Spec, handTools: string[]): Rules {
  const allKeys = Object.assign({}, ...overrides.map((override) => override.keys), keys) as Spec['keys'];
  return new Rules(drift, handTools, (object, path) => listKeysAt(object, path, allKeys));
}

/** The rules for a child under the manifest that was last applied. */
export function policyOf({ rules }: Situation, baseline: StoredBaseline): Policy {
  return rules.policyFor(baseline.declared, baseline.origin?.id);
}

export function scaleTargetsOf(children: Iterable<Desired>): Set<string> {
  const targets = new Set<string>();
  for (const { target, object } of children) {
    const scaled = scaleTargetOf(object);
    if (scaled) targets.add(`${target.id}/${scaled}`);
  }
  return targets;
}
