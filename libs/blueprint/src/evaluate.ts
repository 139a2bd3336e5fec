// Walks the graph once: renders what can be rendered, and says what the rest waits for.
import { celOf, excerpt, quoted } from '@plumbline/cel';
import {
  fieldOf,
  fields,
  groupKindOf,
  shortNameOf,
  isForConsumer,
  TARGET_ANNOTATION,
  valueAt,
  type JsonObject,
  type KubeObject,
} from '@plumbline/model';
import type { Blueprint, Resource } from './blueprint';
import { hasFixedNamespace, mayGoToConsumer } from './destinations';
import { variablesOf } from './graph/resource';
import { instanceSchemaOf } from './graph/expression-compiler';
import { at, below, refusal } from './refusal';
import { checkCollectionSize, itemsOf } from './run/collection';
import { NO_LOCALS, Renderer, Wait } from './run/renderer';
import { selectorText } from './run/selector';
import { statusOf } from './run/status';
import type { Evaluation, ExternalRef, Instance, LiveObjects, Written } from './evaluation';

/** The caller's work on each child is charged too, so that a long run of children yields to the event loop. */
const STEPS_PER_CHILD = 300;
const TARGET = fields('metadata', 'annotations', TARGET_ANNOTATION);

type State = 'excluded' | 'waiting' | 'unapplied' | 'unready' | 'ready';

interface Walk {
  instance: Instance;
  liveObjects: LiveObjects;
  renderer: Renderer;
  states: Map<string, State>;
  /** For each child so far, by its identity, the id of the resource that rendered it. */
  renderedBy: Map<string, string>;
  /** The ids that some expression reads. The live objects of the others are not converted. */
  read: Set<string>;
}

const writtenIn = (resource: Resource): Written => ({
  hasFixedNamespace: hasFixedNamespace(resource),
  mayGoToConsumer: mayGoToConsumer(resource),
});

/** Throws a Wait unless each of these resources is ready. Names that are not resources are passed over. */
function requireReady(ids: string[], { states }: Walk): void {
  const late = ids.filter((id) => states.has(id) && states.get(id) !== 'ready');
  if (late.length > 0) throw new Wait(`waits for ${excerpt(late.join(', '))}`);
}

/** A resource is excluded as soon as one condition is false, even if another cannot be evaluated yet. */
async function isIncluded({ dependencies, includeWhen }: Resource, walk: Walk): Promise<boolean> {
  if (dependencies.some((id) => walk.states.get(id) === 'excluded')) return false;
  let wait: Wait | undefined;
  for (const slot of includeWhen) {
    const variables = variablesOf([slot]);
    try {
      requireReady(variables, walk);
      if (!(await walk.renderer.isTrue(slot, NO_LOCALS))) return false;
    } catch (error) {
      if (!(error instanceof Wait)) throw error;
      if (variables.every((name) => name === 'schema')) {
        throw refusal(slot.definitionPath, `${quoted(slot.parts[0])} reads a value that is not set and has no default`);
      }
      wait ??= error;
    }
  }
  if (wait) throw wait;
  return true;
}

/** The name and namespace of a rendered object. As in Kubernetes, an empty namespace counts as none. */
function namesOf(
  resource: Resource,
  { metadata }: JsonObject,
  needsName: boolean,
): { name: string; namespace?: string } {
  const [name, namespace] = [fieldOf(metadata, 'name') ?? '', fieldOf(metadata, 'namespace') ?? ''];
  if (typeof name !== 'string' || typeof namespace !== 'string' || (needsName && !name)) {
    throw refusal(resource.path, 'metadata.name must give a string that is not empty, and metadata.namespace a string');
  }
  return { name, namespace: namespace || undefined };
}

/** Refuses a child that has been rendered already, by this resource or by another. */
function registerChild(resource: Resource, object: JsonObject, { renderedBy, instance }: Walk): void {
  const { name, namespace = instance.namespace } = namesOf(resource, object, true);
  const destination = [valueAt(object, TARGET), isForConsumer(object as KubeObject)];
  const identity = JSON.stringify([destination, groupKindOf(resource), namespace, name]);
  const other = renderedBy.get(identity);
  if (other) {
    const child = excerpt(shortNameOf({ kind: resource.kind, name }));
    throw refusal(
      resource.path,
      other === resource.id ? `renders ${child} twice` : `renders ${child}, and so does ${other}`,
    );
  }
  renderedBy.set(identity, resource.id);
}

/**
 * Hands a resource's children to the caller, and returns the live objects if all of them are applied. Every child is
 * rendered first, so a collection with one bad item hands over nothing.
 */
async function composeChildren(resource: Resource, walk: Walk): Promise<KubeObject[] | undefined> {
  const children = [];
  for (const item of await itemsOf(resource, walk.renderer)) children.push(await walk.renderer.render(resource, item));
  for (const { object } of children) registerChild(resource, object, walk);
  const written = writtenIn(resource);
  const live = [];
  for (const child of children) {
    at(resource.path, () => walk.renderer.budget.spend(STEPS_PER_CHILD));
    await walk.renderer.budget.pause();
    live.push(await walk.liveObjects.child({ id: resource.id, depth: resource.depth, ...child }, written));
  }
  return live.every((object) => object !== undefined) ? live : undefined;
}

async function readFrom(
  liveObjects: LiveObjects,
  resource: Resource,
  which: Omit<ExternalRef, 'apiVersion' | 'kind'>,
): Promise<KubeObject[]> {
  const { apiVersion, kind } = resource;
  const found = await liveObjects.external({ apiVersion, kind, ...which }, writtenIn(resource));
  if (!found) throw new Wait('is outside the composition, and is not read');
  return found;
}

async function readExternal(resource: Resource, { renderer, liveObjects, instance }: Walk): Promise<KubeObject[]> {
  const { kind, collection } = resource;
  const { object } = await renderer.render(resource, NO_LOCALS);
  const { name, namespace } = namesOf(resource, object, !collection);
  if (!collection) {
    const [found] = await readFrom(liveObjects, resource, { name, namespace: namespace ?? instance.namespace });
    if (!found) throw new Wait(`waits for ${excerpt(shortNameOf({ kind, name }))} to exist`);
    return [found];
  }
  const selectorPath = below(resource.path, 'externalRef', 'metadata', 'selector');
  const selector = at(selectorPath, () => selectorText(fieldOf(object.metadata, 'selector') ?? null));
  const found = await readFrom(liveObjects, resource, { namespace, selector });
  checkCollectionSize(resource, found.length);
  // The order of a listing must not change what is rendered.
  const keyOf = ({ metadata }: KubeObject): string => `${metadata.namespace ?? ''} ${metadata.name}`;
  return found.toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
}

async function whyUnready(
  resource: Resource,
  live: KubeObject[],
  values: unknown[],
  walk: Walk,
): Promise<string | undefined> {
  for (const [index, value] of values.entries()) {
    for (const slot of resource.readyWhen) {
      const isReady = await walk.renderer.isTrue(slot, new Map([['each', value]])).catch((error: unknown) => {
        if (error instanceof Wait) return false;
        throw error;
      });
      if (isReady) continue;
      const child = shortNameOf({ kind: resource.kind, name: live[index]!.metadata.name });
      return `${quoted(slot.parts[0])} does not hold for ${child}`;
    }
  }
  return undefined;
}

async function evaluateResource(resource: Resource, walk: Walk): Promise<{ state: State; message?: string }> {
  if (!(await isIncluded(resource, walk))) return { state: 'excluded' };
  requireReady(resource.dependencies, walk);
  const live = await (resource.external ? readExternal : composeChildren)(resource, walk);
  const hasConditions = resource.readyWhen.length > 0;
  if (!live) return hasConditions ? { state: 'unready', message: 'is not applied yet' } : { state: 'unapplied' };
  if (!hasConditions && !walk.read.has(resource.id)) return { state: 'ready' };

  const values = [];
  for (const object of live) values.push(await walk.renderer.celOfLive(resource, object));
  walk.renderer.variables.set(resource.id, resource.collection ? values : values[0]);
  const message = await whyUnready(resource, live, values, walk);
  return { state: message ? 'unready' : 'ready', message };
}

/** `instance.values` come from `checkValues`. Throws an Invalid Problem where waiting would not help. */
export async function evaluate(
  blueprint: Blueprint,
  instance: Instance,
  liveObjects: LiveObjects,
): Promise<Evaluation> {
  const { apiVersion, kind, resources } = blueprint;
  const { name, namespace, uid, values } = instance;
  const renderer = new Renderer(blueprint);
  const metadata = { name, uid, namespace: blueprint.namespaced ? namespace : undefined };
  const schema = instanceSchemaOf(blueprint.schema, blueprint.namespaced);
  const self = at(fields('values'), () => celOf({ apiVersion, kind, metadata, spec: values }, renderer.budget, schema));
  renderer.variables.set('schema', self);

  const read = new Set([
    ...resources.flatMap(({ dependencies }) => dependencies),
    ...variablesOf(blueprint.status.slots),
  ]);
  const walk: Walk = { instance, liveObjects, renderer, read, states: new Map(), renderedBy: new Map() };
  const delays: Omit<Evaluation, 'status'> = { waiting: [], unready: [] };
  for (const resource of resources) {
    const { state, message = '' } = await evaluateResource(resource, walk).catch((error: unknown) => {
      if (error instanceof Wait) return { state: 'waiting' as const, message: error.message };
      throw error;
    });
    walk.states.set(resource.id, state);
    if (state === 'waiting' || state === 'unready') delays[state].push({ id: resource.id, message });
  }
  return { ...delays, status: await statusOf(blueprint, renderer) };
}
