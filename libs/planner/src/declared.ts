// The children that a spec declares, as far as that can be known without asking a workspace.
import { evaluate, type ExternalRef, type Instance } from '@plumbline/blueprint';
import { Problem, type KubeObject, type Spec, type SpecOwner } from '@plumbline/model';
import type { Database } from '@plumbline/store';
import { compiledBlueprint } from './compiled-blueprints';

/** A composition, which has no id until it is stored. */
export interface Declarer {
  tenantId: string;
  name: string;
  id?: string;
  owner?: SpecOwner | null;
}

/** What a blueprint's `schema` stands for: the root, where one owns the composition. */
export function instanceOf({ name, id = '', owner }: Declarer, { namespace, values = {} }: Spec): Instance {
  const root = owner?.type === 'root' ? owner : undefined;
  return { name: root?.name ?? name, namespace, uid: root?.uid ?? id, values };
}

export interface Declared {
  children: { object: KubeObject; id?: string }[];
  /** The resources of a blueprint that depend on live objects, so that their children are not known. */
  unknown: string[];
  /** What a blueprint reads. */
  references: ExternalRef[];
}

/** A blueprint is evaluated as if each child came back exactly as it was sent. */
export async function declaredBy(db: Database, declarer: Declarer, spec: Spec): Promise<Declared> {
  const blueprint = spec.blueprint && (await compiledBlueprint(db, declarer.tenantId, spec.blueprint));
  if (!blueprint)
    return { children: (spec.manifests ?? []).map((object) => ({ object })), unknown: [], references: [] };
  const children: Declared['children'] = [];
  const references: ExternalRef[] = [];
  try {
    const { waiting } = await evaluate(blueprint, instanceOf(declarer, spec), {
      child: async ({ id, object }) => {
        children.push({ id, object: object as KubeObject });
        return object as KubeObject;
      },
      external: async (reference) => {
        references.push(reference);
        return [];
      },
    });
    return { children, references, unknown: waiting.map(({ id }) => id) };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    // The blueprint may still evaluate with live objects. If it does not, `Applied` says why.
    return { children: [], references, unknown: blueprint.ids };
  }
}
