// An accepted edit lasts until the manifests, or a blueprint's result, change its path.
import type { KubeObject, Override, Spec } from '@plumbline/model';
import type { Database } from '@plumbline/store';
import { declaredBy, type Declared, type Declarer } from './declared';

/** Runs `withoutLapsed`, which the API does in another process. */
type Compare = (overrides: Override[], before: Spec, after: Spec) => Promise<Override[]>;

/** The overrides of `next`, without the accepted paths that lapse. */
export async function lastingOverrides(
  db: Database,
  current: Declarer & { spec: Spec },
  next: Spec,
  compare: Compare,
): Promise<Override[] | undefined> {
  const { overrides } = next;
  if (!overrides?.some(({ accepted }) => accepted)) return overrides?.length ? overrides : undefined;
  const before = await declaredBy(db, current, current.spec);
  const after = await declaredBy(db, current, next);
  // What depends on live objects cannot be compared here, and counts as unchanged.
  const unknown = before.children.filter(({ id = '' }) => after.unknown.includes(id));
  const names = new Set(overrides.map(({ target }) => target.name));
  const objectsOf = (children: Declared['children']): KubeObject[] =>
    children.map(({ object }) => object).filter(({ metadata }) => names.has(metadata.name));
  const lasting = await compare(
    overrides,
    { ...current.spec, manifests: objectsOf(before.children) },
    { ...next, overrides: undefined, manifests: objectsOf([...after.children, ...unknown]) },
  );
  return lasting.length ? lasting : undefined;
}
