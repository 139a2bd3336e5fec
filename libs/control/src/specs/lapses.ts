// An accepted edit lasts until the manifests, or a blueprint's result, change its path. Manifests that are new only in
// values that are set once change nothing: the current ones stay, so no edit lapses, no revision is made and no hook runs.
import type { KubeObject } from '@plumbline/model';
import { isViewer } from '../caller';
import type { Call } from '../operation';
import { declaredBy } from './children';
import { settleSpec, type Draft } from './drafting';
import { changesOnlyKeptValues } from './first-values';
import type { Current } from './submitting';

export async function withLapses(call: Call, draft: Draft, current: Current | undefined): Promise<Draft> {
  // A viewer's current manifests are masked.
  if (current && !isViewer(call) && (await changesOnlyKeptValues(draft, current)))
    return { ...draft, manifests: current.spec.manifests };
  if (!current || !draft.overrides?.some(({ accepted }) => accepted)) return draft;
  const next = await settleSpec(call, { ...draft, overrides: undefined }, current.spec);
  const before = await declaredBy(call, current.spec, current.name, current.id);
  const after = await declaredBy(call, next, current.name, current.id);
  // What depends on live objects cannot be compared here, and counts as unchanged.
  const unknown = before.children.filter(({ id = '' }) => after.unknown.includes(id));
  const names = new Set(draft.overrides.map(({ target }) => target.name));
  const objectsOf = (children: typeof unknown): KubeObject[] =>
    children.map(({ object }) => object).filter(({ metadata }) => names.has(metadata.name));
  const overrides = await call.parser.withoutLapsed(
    draft.overrides,
    { ...current.spec, manifests: objectsOf(before.children) },
    { ...next, manifests: objectsOf([...after.children, ...unknown]) },
    call.tenant.id,
  );
  return { ...draft, overrides };
}
