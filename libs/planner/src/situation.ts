import { Rules } from '@plumbline/drift';
import type { Spec } from '@plumbline/model';
import { listKeysAt } from '@plumbline/render';
import { scaleTargetOf } from './autoscaling';
import type { Desired } from './context';

export function rulesOf({ drift, keys, overrides = [] }: Spec, handTools: string[]): Rules {
  const allKeys = Object.assign({}, ...overrides.map((override) => override.keys), keys) as Spec['keys'];
  return new Rules(drift, handTools, (object, path) => listKeysAt(object, path, allKeys));
}

export function scaleTargetsOf(children: Iterable<Desired>): Set<string> {
  const targets = new Set<string>();
  for (const { target, object } of children) {
    const scaled = scaleTargetOf(object);
    if (scaled) targets.add(`${target.id}/${scaled}`);
  }
  return targets;
}
