import { evaluate, type Evaluation, type ExternalRef, type LiveObjects } from '@plumbline/blueprint';
import { listObjects, type Connection, type Selection } from '@plumbline/kube';
import { eachPaced, invalid, type Failure, type KubeObject, type Scope, type Spec } from '@plumbline/model';
import { cleanObject } from '@plumbline/render';
import { readRootKinds } from '@plumbline/store';
import { instanceOf } from './declared';
import { loadBlueprint } from './compiled-blueprints';
import { boundedReference, isHiddenFrom } from './destination';
import { Rendering } from './rendering';
import { FirstValues, type Added } from './set-once';
import type { CompositionContext, Desired, Target } from './context';
import type { Viewer } from './viewer-plan';

const MAX_EXTERNALS = 1000;

/** Where a blueprint's expressions get live objects. */
export interface LiveSource {
  /** The live object, once it is applied as `desired` says. */
  child(desired: Desired): Promise<KubeObject | undefined>;
  /** Undefined where the caller may not read them. */
  external(target: Target, selection: Selection): Promise<KubeObject[] | undefined>;
}

export interface RenderRequest {
  spec: Spec;
  scope: Scope;
  live: LiveSource;
  /** The last render's failure, so that retries back off. */
  earlier?: Failure;
  /** Set for a viewer's plan, which may depend on no stored secret. */
  viewer?: Viewer;
}

export interface Rendered {
  rendering: Rendering;
  evaluation?: Evaluation;
}

export async function listExternals(connection: Connection, selection: Selection): Promise<KubeObject[]> {
  const objects = await listObjects(connection, selection, MAX_EXTERNALS + 1);
  if (objects.length > MAX_EXTERNALS)
    throw invalid('.', `an external reference selects more than the limit of ${MAX_EXTERNALS} objects`);
  return objects;
}

function selectionOf({ apiVersion, kind, namespace, name, selector }: ExternalRef): Selection {
  const fieldSelector = name === undefined ? undefined : `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
  return { apiVersion, kind, namespace, labelSelector: selector, fieldSelector };
}

/** A hook's Job or Pod is made anew for each run, and so has no first values. */
const isChild = ({ placement }: Desired): boolean => !placement?.hook?.isAwaited;

async function renderBlueprint(
  context: CompositionContext,
  { spec, live }: RenderRequest,
  rendering: Rendering,
  firstValues: FirstValues | undefined,
): Promise<Evaluation> {
  const blueprint = await loadBlueprint(context.db, context.tenantId, spec.blueprint!);
  const liveObjects: LiveObjects = {
    async child({ object: rendered, ...origin }, written) {
      const object = cleanObject(rendered);
      rendering.define(object);
      const added = await rendering.add(object, origin, written);
      const desired =
        added && firstValues && isChild(added) ? await firstValues.keepIn({ given: object, desired: added }) : added;
      return desired && live.child(desired);
    },
    async external(ref, written) {
      const bounded = boundedReference(context.owner, ref, written);
      const found = await live.external(await rendering.targetOfReference(bounded), selectionOf(bounded));
      return found?.filter((object) => !isHiddenFrom(context.owner, object));
    },
  };
  const evaluation = await evaluate(blueprint, instanceOf(context, spec), liveObjects);

  // An override that names its resource by id may wait for an `includeWhen`.
  const unused = spec.overrides?.find(
    (override) =>
      !rendering.overriding.used.has(override) &&
      !override.accepted &&
      !blueprint.ids.includes(override.target.id ?? ''),
  );
  if (unused && !evaluation.waiting.length && !rendering.faults.length) {
    throw invalid('.overrides', `the target ${JSON.stringify(unused.target)} matches no child`);
  }
  return evaluation;
}

async function renderManifests(
  manifests: KubeObject[],
  rendering: Rendering,
  firstValues: FirstValues | undefined,
): Promise<void> {
  for (const object of manifests) rendering.define(object);
  if (!firstValues) return eachPaced(manifests, (object) => rendering.add(object));
  const added: Added[] = [];
  await eachPaced(manifests, async (given) => {
    const desired = await rendering.add(given);
    if (desired && isChild(desired)) added.push({ given, desired });
  });
  try {
    await firstValues.keepInAll(added);
  } catch (error) {
    // Some children may still have the revision's own values, so none may be written.
    rendering.children.clear();
    rendering.fail(rendering.failureOf(error));
  }
}

export async function renderSpec(context: CompositionContext, request: RenderRequest): Promise<Rendered> {
  const { spec, scope, earlier, viewer } = request;
  const rootKinds = scope.namespaces ? await readRootKinds(context.db, context.tenantId) : new Set<string>();
  const rendering = new Rendering(context, spec, scope, rootKinds, earlier);
  const firstValues = spec.setOnce?.length ? new FirstValues(context, spec, rendering, viewer) : undefined;
  if (spec.manifests) {
    await renderManifests(spec.manifests, rendering, firstValues);
    return { rendering };
  }
  try {
    return { rendering, evaluation: await renderBlueprint(context, request, rendering, firstValues) };
  } catch (error) {
    rendering.fail(rendering.failureOf(error));
    return { rendering };
  }
}
