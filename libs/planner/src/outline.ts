// Which children a spec declares, and which of them are to be kept, as far as that is known without a workspace.
import { sketch, type Sketch } from '@plumbline/blueprint';
import { eachPaced, identityOf, mapPaced, overlaps, Problem } from '@plumbline/model';
import { asksToStay, PRUNE_MARKS, refOf } from '@plumbline/model';
import type { KubeObject, ObjectRef, Spec, SpecOwner } from '@plumbline/model';
import { hookOf, isChild, runsOnDelete } from '@plumbline/render';
import type { Database } from '@plumbline/store';
import { compiledBlueprint } from './compiled-blueprints';
import { namespaceOf, workspaceOf } from './destination';
import { markedHead, markingParts } from './marking';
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
  hasDeleteHooks: boolean;
}

/** A child's name across specs, inventories and confirmations. */
export const outlineKey = (workspace: string, ref: ObjectRef): string => `${workspace}/${identityOf(ref)}`;

export const resourceKey = (id: string): string => `#${id}`;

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
  const marking = markingParts(spec.overrides);
  const outline: Outline = { children: [], stays: new Map(), isExact: true, hasDeleteHooks: false };

  await eachPaced(heads, async ({ id, head, isNamed = true, isConditional = false, unknown = [] }) => {
    const { name } = head.metadata;
    const namespace = namespaceOf(head, spec, composition.owner);
    const namespaced = { ...head, metadata: { ...head.metadata, namespace, name: isNamed ? name : 'any' } };
    // A child whose name is not known may be any override's target.
    const overrides = marking.map((one) =>
      isNamed ? one : { ...one, target: { ...one.target, name: undefined, namespace: undefined } },
    );
    const marked = await markedHead(namespaced, { id, namespace }, overrides);
    const hook = spec.ordering === 'ignore' ? undefined : hookOf(marked);
    outline.hasDeleteHooks ||= hook?.skip === false && runsOnDelete(hook);
    if (!isChild(marked, spec.ordering ?? 'follow')) return;

    const results: KubeObject[] = [marked, ...(isNamed ? [] : [namespaced])];
    const isMarked = results.some(asksToStay) || unknown.some((path) => PRUNE_MARKS.some((one) => overlaps(one, path)));
    const stays = isMarked || spec.mode === 'observe' || results.some(wouldBeReleased);

    outline.isExact &&= isNamed && !isConditional;
    if (!isNamed) {
      const key = resourceKey(id ?? '');
      outline.stays.set(key, stays || outline.stays.get(key) === true);
      return;
    }
    const workspace = workspaceOf(head, composition.workspace, spec);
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
