import {
  CRD_KIND,
  field,
  groupKindOf,
  invalid,
  isCustomKind,
  Problem,
  refOf,
  shortNameOf,
  type KubeObject,
  type Override,
  type Spec,
} from '@plumbline/model';
import { childKeyOf } from '../manifests/read-manifests';
import {
  aboutOverride,
  applyOverride,
  isTargetOf,
  needsSchema,
  type MergeOptions,
  type Renderable,
} from './apply-overrides';
import { checkDirectives } from './directives';
import { UnkeyedList } from './merge';
import { mergeSchemasOfCrd } from './merge-schema';

/** A small patch with a wide target must not grow into more than a body could hold. */
const MAX_PATCHED_BYTES = 32 * 1024 * 1024;
const MAX_MERGES = 50_000;

/** Refuses an override whose target matches no child, and overrides that are too costly to merge. */
function checkTargets(children: Renderable[], overrides: Override[]): void {
  let merges = 0;
  let bytes = 0;
  overrides.forEach((override, index) => {
    const matches = children.filter((child) => isTargetOf(override, child)).length;
    if (matches === 0)
      throw invalid(`.overrides[${index}].target`, `${JSON.stringify(override.target)} matches no child`);
    merges += matches;
    bytes += matches * JSON.stringify(override.patch).length;
  });
  checkMergeCost(merges, bytes);
}

/** Refuses so many patches, and bytes of patch, counted once for each child that they match. */
export function checkMergeCost(merges: number, bytes: number): void {
  if (merges > MAX_MERGES || bytes > MAX_PATCHED_BYTES) {
    const limits = `${MAX_MERGES} patches or ${MAX_PATCHED_BYTES} bytes`;
    throw new Problem(
      'TooLarge',
      `counted once for each child that they match, the overrides pass the limit of ${limits}`,
    );
  }
}

/** Only now is it known that an object with no namespace is the same as one that names the composition's. */
function checkDistinct(objects: KubeObject[]): void {
  const seen = new Set<string>();
  for (const object of objects) {
    const key = childKeyOf(object);
    if (seen.has(key)) {
      const name = `${shortNameOf(refOf(object))} in namespace ${object.metadata.namespace}`;
      throw invalid('.manifests', `duplicate object ${name}, which one manifest names and another takes by default`);
    }
    seen.add(key);
  }
}

/** Merges as far as is certain without the workspace's schema. */
function tryOverrides(child: Renderable, overrides: Override[], options: MergeOptions): void {
  let { object } = child;
  for (const [index, override] of overrides.entries()) {
    if (!isTargetOf(override, child)) continue;
    if (!options.schema && isCustomKind(object) && needsSchema(child, [override])) return;
    try {
      object = applyOverride(object, override, options);
    } catch (error) {
      if (error instanceof UnkeyedList && !options.schema) return;
      throw aboutOverride(error, index, object);
    }
  }
}

/** Refuses what is wrong whatever the workspace says. With no objects, as for a blueprint, only the directives. */
export function checkOverrides(objects: KubeObject[], spec: Pick<Spec, 'namespace' | 'overrides' | 'keys'>): void {
  const { namespace, overrides = [], keys } = spec;
  const namespaced = objects.map((object) => ({ ...object, metadata: { namespace, ...object.metadata } }));
  checkDistinct(namespaced);
  overrides.forEach(({ patch }, index) =>
    checkDirectives(patch, [field('overrides'), { type: 'index', index }, field('patch')]),
  );
  if (objects.length === 0 || overrides.length === 0) return;

  const children = namespaced.map((object) => ({ object }));
  checkTargets(children, overrides);
  const crds = objects.filter((object) => groupKindOf(object) === CRD_KIND);
  const schemas = new Map(crds.flatMap((crd) => [...mergeSchemasOfCrd(crd)]));
  for (const child of children) {
    tryOverrides(child, overrides, { keys, schema: schemas.get(`${child.object.apiVersion}/${child.object.kind}`) });
  }
}
