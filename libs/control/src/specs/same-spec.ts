// A spec may have thousands of manifests, so two are compared in slices.
import { jsonEqual, mapPaced, type Json, type JsonObject, type Spec } from '@plumbline/model';

export async function isSameSpec(one: Spec, other: Spec): Promise<boolean> {
  const partsOf = ({ manifests = [], ...rest }: Spec): Json[] => [rest as JsonObject, ...manifests];
  const parts = partsOf(one);
  const others = partsOf(other);
  if (parts.length !== others.length) return false;
  return !(await mapPaced(parts, (part, index) => jsonEqual(part, others[index]))).includes(false);
}
