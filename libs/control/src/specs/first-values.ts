// What `setOnce` and `rotate` mean for a submission. The render keeps the values: see `set-once.ts` in the planner.
import {
  canonicalJson,
  invalid,
  jsonEqual,
  mapPaced,
  namesChild,
  parsePath,
  refIn,
  type FieldPath,
  type KubeObject,
  type SetOnce,
  type Spec,
} from '@plumbline/model';
import { SetOnceRules, valuesIn, withValuesFrom } from '@plumbline/planner';

const NOT_VALUES = ['apiVersion', 'kind', 'status'];

function namesValues([first, second]: FieldPath): boolean {
  if (first?.type !== 'field' || NOT_VALUES.includes(first.name)) return false;
  return first.name !== 'metadata' || (second?.type === 'field' && ['labels', 'annotations'].includes(second.name));
}

export async function checkFirstValues({ setOnce = [], rotate = [], manifests, namespace }: Spec): Promise<void> {
  for (const [index, { paths }] of setOnce.entries()) {
    const at = paths.findIndex((path) => !namesValues(parsePath(path)));
    if (at < 0) continue;
    const allowed = 'a label, an annotation, or a field outside apiVersion, kind, metadata and status';
    throw invalid(`.setOnce[${index}].paths[${at}]`, `must name ${allowed}`);
  }
  // Only a render tells a blueprint's children.
  if (!manifests || !(setOnce.length || rotate.length)) return;
  const rules = new SetOnceRules(setOnce);
  const unmatched = new Set(rotate);
  await mapPaced(manifests, (object) => {
    const ref = refIn(object, namespace);
    if (!valuesIn(object, rules.patternsFor(ref)).length) return;
    for (const name of unmatched) if (namesChild(name, ref)) unmatched.delete(name);
  });
  for (const name of unmatched)
    throw invalid(`.rotate[${rotate.indexOf(name)}]`, `${name} is no child with a value that is set once`);
}

/** An old revision holds generated values that were never applied, so what is set once now stays so in a rollback. */
export function setOnceOfRollback(earlier: Spec, current: Spec): SetOnce[] | undefined {
  const all = [...(earlier.setOnce ?? []), ...(current.setOnce ?? [])];
  return all.length ? [...new Map(all.map((entry) => [canonicalJson(entry), entry])).values()] : undefined;
}

/**
 * Whether the manifests differ from the current ones only in values that would be ignored. That is known once the
 * current ones are applied in full: before that, a child may still be waiting for a first value that the server takes.
 */
export async function changesOnlyKeptValues(
  next: Partial<Pick<Spec, 'manifests' | 'namespace' | 'setOnce' | 'rotate'>>,
  { spec, isApplied }: { spec: Spec; isApplied: boolean },
): Promise<boolean> {
  const { manifests, setOnce, rotate } = next;
  if (!setOnce?.length || rotate?.length || !manifests || manifests.length !== spec.manifests?.length) return false;
  if (!isApplied || (next.namespace ?? 'default') !== spec.namespace) return false;
  const rules = new SetOnceRules(setOnce);
  const isAsBefore = (object: KubeObject, index: number): boolean => {
    const before = spec.manifests![index]!;
    const patterns = rules.patternsFor(refIn(object, spec.namespace));
    // Both ways, so that a field which the manifest drops is dropped from the spec too.
    const becomes = (from: KubeObject, to: KubeObject): boolean => jsonEqual(withValuesFrom(from, to, patterns), to);
    return becomes(object, before) && becomes(before, object);
  };
  return (await mapPaced(manifests, isAsBefore)).every(Boolean);
}
