import type { Spec } from './composition';
import { valueAt } from './field-access';
import { fields } from './field-path';
import { TARGET_ANNOTATION } from './marks';

const TARGET_PATH = fields('metadata', 'annotations', TARGET_ANNOTATION);

/** The workspaces that a spec sends children to. Those that a blueprint names show only when it is evaluated. */
export function targetsOf({ manifests = [], overrides = [], defaultTarget }: Spec): string[] {
  const named = [...manifests, ...overrides.map(({ patch }) => patch)].map((object) => valueAt(object, TARGET_PATH));
  return [...new Set([...named, defaultTarget].filter((name) => typeof name === 'string'))].sort();
}
