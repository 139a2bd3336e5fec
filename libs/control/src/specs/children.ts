// The children that a spec declares, as far as that can be known without asking a workspace.
import { evaluate } from '@plumbline/blueprint';
import { groupKindOf, isLargePrune, mapPaced, Problem, TARGET_ANNOTATION } from '@plumbline/model';
import type { KubeObject, Spec } from '@plumbline/model';
import { compiledBlueprint } from '@plumbline/planner';
import { listInventory, type Composition } from '@plumbline/store';
import type { CompositionName } from '../lookups';
import type { Call } from '../operation';

export interface Declared {
  children: { object: KubeObject; id?: string }[];
  /** The resources of a blueprint that depend on live objects, so that their children are not known. */
  unknown: string[];
}

/** A blueprint is evaluated as if each child came back exactly as it was sent. */
export async function declaredBy(call: Call, spec: Spec, name: string, uid = ''): Promise<Declared> {
  const blueprint = spec.blueprint && (await compiledBlueprint(call.db, call.tenant.id, spec.blueprint));
  if (!blueprint) return { children: (spec.manifests ?? []).map((object) => ({ object })), unknown: [] };
  const children: Declared['children'] = [];
  try {
    const { waiting } = await evaluate(
      blueprint,
      { name, namespace: spec.namespace, uid, values: spec.values ?? {} },
      {
        child: async ({ id, object }) => {
          children.push({ id, object: object as KubeObject });
          return object as KubeObject;
        },
        external: async () => [],
      },
    );
    return { children, unknown: waiting.map(({ id }) => id) };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    return { children: [], unknown: blueprint.ids }; // It may evaluate with live objects. If not, `Applied` says why.
  }
}

export interface LargePrune {
  children: number;
  dropped: number;
}

/** Set where the step from one spec to the next drops so many children that it needs confirming. */
export async function findLargePrune(
  call: Call,
  current: Pick<Composition, 'id' | 'name' | 'workspace'> & { spec: Spec },
  next: { spec: Spec; declared: Declared },
): Promise<LargePrune | undefined> {
  if (current.spec.mode === 'observe' && next.spec.mode === 'observe') return undefined;
  const before = await declaredBy(call, current.spec, current.name, current.id);
  const droppedWith = async (clusterScoped: Set<string>): Promise<LargePrune | undefined> => {
    const keyIn = ({ namespace }: Spec, object: KubeObject): string => {
      const { annotations, name, namespace: own = namespace } = object.metadata;
      const kind = groupKindOf(object);
      return [annotations?.[TARGET_ANNOTATION] ?? current.workspace, kind, clusterScoped.has(kind) || own, name].join();
    };
    const kept = new Set(await mapPaced(next.declared.children, ({ object }) => keyIn(next.spec, object)));
    const gone = await mapPaced(
      before.children,
      ({ object, id = '' }) => !kept.has(keyIn(current.spec, object)) && !next.declared.unknown.includes(id),
    );
    const counts = { children: gone.length, dropped: gone.filter(Boolean).length };
    return isLargePrune(counts.children, counts.dropped) ? counts : undefined;
  };
  if (!(await droppedWith(new Set()))) return undefined;
  // Another namespace does not drop a cluster-scoped child, and only the inventory knows which kinds are that.
  const inventory = await listInventory(call.db, current.id);
  return droppedWith(new Set(inventory.filter(({ namespace }) => !namespace).map(groupKindOf)));
}

export function needsConfirming({ composition }: CompositionName, { children, dropped }: LargePrune): Problem {
  return new Problem(
    'Conflict',
    `this drops ${dropped} of the ${children} children of "${composition}". If that is meant, pass confirmPrune=true`,
  );
}
