// An object's labels and annotations with the overrides applied, which needs no workspace and no schema.
import { fieldOf, isObject, matchesTarget, Problem, refOf } from '@plumbline/model';
import type { JsonObject, KubeObject, Override } from '@plumbline/model';
import { applyOverrides } from '@plumbline/render';

function picked(source: JsonObject, names: string[]): JsonObject {
  return Object.fromEntries(names.flatMap((name) => (source[name] === undefined ? [] : [[name, source[name]]])));
}

/** The parts of the overrides that bear on labels and annotations. */
export function markingParts(overrides: readonly Override[] = []): Override[] {
  return overrides.flatMap((override) => {
    const metadata = fieldOf(override.patch, 'metadata');
    return isObject(metadata) ? { ...override, patch: { metadata: picked(metadata, ['labels', 'annotations']) } } : [];
  });
}

/** The object's head, in `namespace` if it names none. */
export async function markedHead(
  { apiVersion, kind, metadata }: KubeObject,
  { id, namespace }: { id?: string; namespace: string },
  marking: readonly Override[],
): Promise<KubeObject> {
  // A blueprint may give an annotation that is no text, which its render then refuses.
  const texts = Object.entries(metadata.annotations ?? {}).filter(([, value]) => typeof value === 'string');
  const object = { apiVersion, kind, metadata: { namespace, ...metadata, annotations: Object.fromEntries(texts) } };
  const overrides = marking.filter(({ target }) => matchesTarget(target, { ...refOf(object), id }));
  try {
    return overrides.length ? await applyOverrides({ object, id }, overrides, {}) : object;
  } catch (error) {
    if (error instanceof Problem) return object; // A render would refuse these overrides too.
    throw error;
  }
}
