// Turns a root's spec into the newest revision of its composition.
import { checkValues } from '@plumbline/blueprint';
import {
  commonNamespaces,
  compositionNameOf,
  invalid,
  isObject,
  jsonEqual,
  limitOf,
  parseOrRefuse,
  refOf,
  storableText,
  targetNamespaceOf,
  specInputSchema,
  targetsOf,
  withField,
  withoutExpired,
} from '@plumbline/model';
import type { KubeObject, RootConsumer, Scope, Spec } from '@plumbline/model';
import { loadBlueprint, markOf } from '@plumbline/planner';
import { checkOverrides } from '@plumbline/render';
import {
  limitOfHolder,
  publicationFence,
  scopeOfRevision,
  writeRevision,
  type Composition,
  type RevisionOutcome,
} from '@plumbline/store';
import type { Publishing } from './publishing';
import type { RootPlace } from './root-source';

export function consumerOfRoot({ consumer }: RootPlace, { metadata }: KubeObject): RootConsumer | undefined {
  if (!consumer) return undefined;
  return {
    ...consumer,
    targetNamespace: targetNamespaceOf(consumer.export.provider, consumer.cluster, metadata.namespace),
  };
}

async function specOf({ home, publication }: Publishing, root: KubeObject, consumer?: RootConsumer): Promise<Spec> {
  const { version, overridable, drift, defaultTarget } = publication.spec;
  const pinned = { name: publication.blueprint, version };
  const blueprint = await loadBlueprint(home.settings.db, home.workspace.tenantId, pinned);
  const given = isObject(root.spec) ? root.spec : {};
  const written = parseOrRefuse(specInputSchema, { overrides: overridable?.length ? given.overrides : undefined });
  const overrides = withoutExpired(written.overrides, Date.now());
  // The history outlasts the composition, and has nothing else that gives the consumer's path.
  const whose = consumer?.path ? `, for ${storableText(consumer.path, 800)}` : '';
  const spec: Spec = {
    blueprint: pinned,
    values: checkValues(blueprint, overridable?.length ? withField(given, 'overrides', undefined) : given),
    namespace: consumer?.targetNamespace ?? root.metadata.namespace ?? 'default',
    overrides: overrides.length ? overrides : undefined,
    mode: 'revert',
    adopt: false,
    // With the generation here, a publication that changes only what roots may reach or override still makes a revision.
    source: `publication ${publication.blueprint}, generation ${publication.generation}${whose}`,
    drift,
  };
  checkOverrides([], spec);
  if (targetsOf(spec).length) throw invalid('.overrides', "an override cannot change a child's workspace");
  return { ...spec, defaultTarget };
}

/** Someone may have edited the annotation, and a rule may let that stand. So the composition that holds the root has a say too. */
async function limitOfRoot({ home }: Publishing, root: KubeObject): Promise<Scope['namespaces']> {
  const held = await limitOfHolder(home.settings.db, refOf(root), { uid: root.metadata.uid, mark: markOf(root) });
  return commonNamespaces(limitOf(root), held, [root.metadata.namespace ?? '']);
}

/** Throws a `Problem` where the root's spec is refused. */
export async function submitRoot(
  publishing: Publishing,
  root: KubeObject,
  place: RootPlace,
  basis: Composition | undefined,
): Promise<RevisionOutcome> {
  const { home, publication } = publishing;
  const { targets = [], overridable = [] } = publication.spec;
  const consumer = consumerOfRoot(place, root);
  const name = compositionNameOf(refOf(root), consumer?.cluster);
  // A consumer's root has bounds of its own, in namespaces that are not the consumer's.
  const namespaces = consumer ? null : await limitOfRoot(publishing, root);
  const before = basis && !consumer ? await scopeOfRevision(home.settings.db, basis.id, basis.generation) : undefined;
  const outcome = await writeRevision(home.settings.db, {
    // A blueprint's children are counted against the limits when it is rendered.
    tenant: { id: home.workspace.tenantId, limits: {} },
    childCount: basis?.childCount ?? 0,
    workspace: home.workspace.name,
    name,
    basis,
    spec: await specOf(publishing, root, consumer),
    actor: publication.actor,
    actorId: publication.actorId,
    scope: { workspaces: [home.workspace.name, ...targets], namespaces },
    isRevised: before !== undefined && !jsonEqual(before.namespaces, namespaces),
    owner: { type: 'root', ...refOf(root), uid: root.metadata.uid!, overridable, consumer },
    fence: publicationFence(home.lease, publication),
  });
  if (consumer && outcome.result !== 'stale') home.exports.add({ id: outcome.id, name, consumer });
  return outcome;
}
