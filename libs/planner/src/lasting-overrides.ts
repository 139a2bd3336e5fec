// An accepted edit lasts until the manifests, or a blueprint's result, change its path.
import { Problem, type KubeObject, type Override, type Spec } from '@plumbline/model';
import { cleanObject } from '@plumbline/render';
import type { Database } from '@plumbline/store';
import { declaredBy, type Declared, type Declarer } from './declared';

/** Runs `withoutLapsed`, which the API does in another process. */
type Compare = (overrides: Override[], before: Spec, after: Spec) => Promise<Override[]>;

/** A blueprint's child in the form that an accepted path names: a Secret's `stringData`, for one, is its `data` there. */
function asRendered(object: KubeObject): KubeObject {
  try {
    return cleanObject(object);
  } catch (error) {
    if (error instanceof Problem) return object; // The render will say what is wrong with it.
    throw error;
  }
}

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
    children.flatMap(({ object, id }) =>
      names.has(object.metadata.name) ? [id === undefined ? object : asRendered(object)] : [],
    );
  const lasting = await compare(
    overrides,
    { ...current.spec, manifests: objectsOf(before.children) },
    { ...next, overrides: undefined, manifests: objectsOf([...after.children, ...unknown]) },
  );
  return lasting.length ? lasting : undefined;
}
