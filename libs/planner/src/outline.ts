// Which children a spec declares, and which of them are to be kept, as far as that is known without a workspace.
import { sketch, type Sketch } from '@plumbline/blueprint';
import { eachPaced, fieldOf, identityOf, isObject, mapPaced, matchesTarget, overlaps, Problem } from '@plumbline/model';
import { asksToStay, PRUNE_MARKS, refOf, TARGET_ANNOTATION } from '@plumbline/model';
import type { JsonObject, KubeObject, ObjectRef, Override, Spec, SpecOwner } from '@plumbline/model';
import { applyOverrides, hookOf } from '@plumbline/render';
import type { Database } from '@plumbline/store';
import { compiledBlueprint } from './compiled-blueprints';
import { wouldBeReleased } from './removal';

/** The composition that a spec is for. */
export interface Outlined {
  id: string;
  tenantId: string;
  workspace: string;
  name: string;
  owner?: SpecOwner | null;
}

export interface OutlinedChild {
  /** The id of the blueprint's resource that declares the child. */
  id?: string;
  workspace: string;
  /** It always names a namespace, which counts only if the kind is namespaced. */
  ref: ObjectRef;
  /** Only a workspace knows which kinds have a namespace, so the child has a key for either case. */
  keys: [namespaced: string, clusterScoped: string];
  /** It bears a mark that says to keep it. */
  isMarked: boolean;
  /** It would be released rather than deleted. */
  stays: boolean;
}

export interface Outline {
  children: OutlinedChild[];
  /** Whether a child stays, by each of its keys. A resource whose children have no known names goes by `resourceKey`. */
  stays: Map<string, boolean>;
  /** No live object can change which children there are. */
  isExact: boolean;
}

/** A child's name across specs, inventories and confirmations. */
export const outlineKey = (workspace: string, ref: ObjectRef): string => `${workspace}/${identityOf(ref)}`;

export const resourceKey = (id: string): string => `#${id}`;

function picked(source: JsonObject, names: string[]): JsonObject {
  return Object.fromEntries(names.flatMap((name) => (source[name] === undefined ? [] : [[name, source[name]]])));
}

/** The part of an override that bears on labels and annotations, which needs no schema to merge. */
function markingPart(override: Override): Override[] {
  const metadata = fieldOf(override.patch, 'metadata');
  if (!isObject(metadata)) return [];
  return [{ ...override, patch: { metadata: picked(metadata, ['labels', 'annotations']) } }];
}

async function withOverrides(object: KubeObject, id: string | undefined, overrides: Override[]): Promise<KubeObject> {
  try {
    return overrides.length ? await applyOverrides({ object, id }, overrides, {}) : object;
  } catch (error) {
    if (error instanceof Problem) return object; // A render would refuse these overrides too.
    throw error;
  }
}

type Head = Pick<Sketch, 'head'> & Partial<Sketch>;

async function headsOf(db: Database, composition: Outlined, spec: Spec): Promise<Head[] | undefined> {
  if (!spec.blueprint) {
    return mapPaced(spec.manifests ?? [], ({ apiVersion, kind, metadata }) => ({
      head: { apiVersion, kind, metadata },
    }));
  }
  const blueprint = await compiledBlueprint(db, composition.tenantId, spec.blueprint);
  const { name, uid } =
    composition.owner?.type === 'root' ? composition.owner : { ...composition, uid: composition.id };
  try {
    return blueprint && (await sketch(blueprint, { name, uid, namespace: spec.namespace, values: spec.values ?? {} }));
  } catch (error) {
    if (error instanceof Problem) return undefined; // Its values are too large to evaluate.
    throw error;
  }
}

/** Undefined where nothing is known, as for a blueprint that has been deleted. Where a mark is in doubt, it counts. */
export async function outlineOf(db: Database, composition: Outlined, spec: Spec): Promise<Outline | undefined> {
  const heads = await headsOf(db, composition, spec);
  if (!heads) return undefined;
  const marking = (spec.overrides ?? []).flatMap(markingPart);
  const outline: Outline = { children: [], stays: new Map(), isExact: true };

  await eachPaced(heads, async ({ id, head, isNamed = true, isConditional = false, unknown = [] }) => {
    if (hookOf(head)?.skip) return;
    const { name, namespace = spec.namespace, annotations } = head.metadata;
    const namespaced = { ...head, metadata: { ...head.metadata, namespace, name: isNamed ? name : 'any' } };
    // A child whose name is not known may be any override's target.
    const overrides = marking
      .map((one) => (isNamed ? one : { ...one, target: { ...one.target, name: undefined, namespace: undefined } }))
      .filter(({ target }) => matchesTarget(target, { ...refOf(namespaced), id }));
    const results = [await withOverrides(namespaced, id, overrides), ...(isNamed ? [] : [namespaced])];
    const isMarked = results.some(asksToStay) || unknown.some((path) => PRUNE_MARKS.some((one) => overlaps(one, path)));
    const stays = isMarked || spec.mode === 'observe' || results.some(wouldBeReleased);

    outline.isExact &&= isNamed && !isConditional;
    if (!isNamed) {
      const key = resourceKey(id ?? '');
      outline.stays.set(key, stays || outline.stays.get(key) === true);
      return;
    }
    const workspace = annotations?.[TARGET_ANNOTATION] ?? composition.workspace;
    const ref = refOf(namespaced);
    const keys: OutlinedChild['keys'] = [
      outlineKey(workspace, ref),
      outlineKey(workspace, { ...ref, namespace: undefined }),
    ];
    outline.children.push({ id, workspace, ref, keys, isMarked, stays });
    for (const key of keys) outline.stays.set(key, stays);
  });
  return outline;
}
