// Whether a revision changes the manifests or values, and so has its hooks run. Rules, the mode and accepted edits do not count.
import { digestOf, mapPaced, refIn, withValuesAt } from '@plumbline/model';
import type { KubeObject, Spec } from '@plumbline/model';
import { hookOf } from '@plumbline/render';
import { SetOnceRules, valuesIn } from '../set-once-paths';

/** A chart gives other values there at each render, and none of them is applied. */
function withoutKept(object: KubeObject, namespace: string, setOnce: SetOnceRules): KubeObject {
  const ref = refIn(object, namespace);
  const kept = valuesIn(object, setOnce.patternsFor(ref));
  return withValuesAt(
    object,
    kept.map(({ path }) => ({ path, value: null })),
  );
}

async function digestOfContent(spec: Spec, setOnce: SetOnceRules): Promise<string> {
  const { manifests = [], blueprint, values, namespace, overrides = [] } = spec;
  // A skipped hook may have a random name, as a chart's tests often do.
  const digests = await mapPaced(manifests, (object) =>
    hookOf(object)?.skip ? [] : digestOf(withoutKept(object, namespace, setOnce)),
  );
  return digestOf([digests.flat().sort(), blueprint, values, namespace, overrides.filter(({ accepted }) => !accepted)]);
}

export async function hasSameContent(earlier: Spec, spec: Spec): Promise<boolean> {
  if (spec.rotate?.length) return false;
  const setOnce = new SetOnceRules(spec.setOnce ?? []);
  return (await digestOfContent(earlier, setOnce)) === (await digestOfContent(spec, setOnce));
}
