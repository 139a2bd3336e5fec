// Walks the graph once: renders what can be rendered, and says what the rest waits for.
import {
  fieldOf,
  fields,
  groupKindOf,
  shortNameOf,
  TARGET_ANNOTATION,
  valueAt,
  type JsonObject,
  type KubeObject,
} from '@plumbline/model';
import type { Blueprint, Resource } from './blueprint';
import { quoted } from './cel/expression';
import { celOf } from './cel/value';
import { variablesOf } from './graph/resource';
import { instanceSchemaOf } from './graph/scope';
import { at, below, excerpt, refusal } from './place';
import { checkCollectionSize, itemsOf } from './run/collection';
import { NO_LOCALS, Renderer, Wait } from './run/renderer';
import { selectorText } from './run/selector';
import { statusOf } from './run/status';
import type { Evaluation, ExternalRef, Instance, World } from './world';

/** For what the caller does with a child, so that it gets its pauses too. */
const STEPS_PER_CHILD = 300;
const TARGET = fields('metadata', 'annotations', TARGET_ANNOTATION);

type State = 'excluded' | 'waiting' | 'unapplied' | 'unready' | 'ready';

interface Walk {
  instance: Instance;
  world: World;
  renderer: Renderer;
  states: Map<string, State>;
  /** The id that rendered each child so far. */
  claimed: Map<string, string>;
  /** The ids that some expression reads. The live objects of the others are not converted. */
  read: Set<string>;
}

function awaitReady(ids: string[], { states }: Walk): void {
  const late = ids.filter((id) => states.has(id) && states.get(id) !== 'ready');
  if (late.length > 0) throw new Wait(`waits for ${excerpt(late.join(', '))}`);
}

/** One false condition decides, even while another waits. */
async function isIncluded({ dependencies, includeWhen }: Resource, walk: Walk): Promise<boolean> {
  if (dependencies.some((id) => walk.states.get(id) === 'excluded')) return false;
  let wait: Wait | undefined;
  for (const slot of includeWhen) {
    const variables = variablesOf([slot]);
    try {
      awaitReady(variables, walk);
      if (!(await walk.renderer.holds(slot, NO_LOCALS))) return false;
    } catch (error) {
      if (!(error instanceof Wait)) throw error;
      if (variables.every((name) => name === 'schema')) {
        throw refusal(slot.place, `${quoted(slot.parts[0])} reads a value that is not set and has no default`);
      }
      wait ??= error;
    }
  }
  if (wait) throw wait;
  return true;
}

/** An empty namespace is none, as in Kubernetes. */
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

function claim(resource: Resource, object: JsonObject, { claimed, instance }: Walk): void {
  const { name, namespace = instance.namespace } = namesOf(resource, object, true);
  const identity = JSON.stringify([valueAt(object, TARGET), groupKindOf(resource), namespace, name]);
  const other = claimed.get(identity);
  if (other) {
    const child = excerpt(shortNameOf({ kind: resource.kind, name }));
    throw refusal(
      resource.path,
      other === resource.id ? `renders ${child} twice` : `renders ${child}, and so does ${other}`,
    );
  }
  claimed.set(identity, resource.id);
}

/** A collection is rendered whole before any of it is handed over. */
async function composeChildren(resource: Resource, walk: Walk): Promise<KubeObject[] | undefined> {
  const children = [];
  for (const item of await itemsOf(resource, walk.renderer)) children.push(await walk.renderer.render(resource, item));
  for (const { object } of children) claim(resource, object, walk);
  const live = [];
  for (const child of children) {
    at(resource.path, () => walk.renderer.budget.spend(STEPS_PER_CHILD));
    await walk.renderer.budget.pause();
    live.push(await walk.world.child({ id: resource.id, depth: resource.depth, ...child }));
  }
  return live.every((object) => object !== undefined) ? live : undefined;
}

async function readFrom(world: World, ref: ExternalRef): Promise<KubeObject[]> {
  const found = await world.external(ref);
  if (!found) throw new Wait('is outside the composition, and is not read');
  return found;
}

async function readExternal(resource: Resource, { renderer, world, instance }: Walk): Promise<KubeObject[]> {
  const { apiVersion, kind, collection } = resource;
  const { object } = await renderer.render(resource, NO_LOCALS);
  const { name, namespace } = namesOf(resource, object, !collection);
  if (!collection) {
    const [found] = await readFrom(world, { apiVersion, kind, name, namespace: namespace ?? instance.namespace });
    if (!found) throw new Wait(`waits for ${excerpt(shortNameOf({ kind, name }))} to exist`);
    return [found];
  }
  const place = below(resource.path, 'externalRef', 'metadata', 'selector');
  const selector = at(place, () => selectorText(fieldOf(object.metadata, 'selector') ?? null));
  const found = await readFrom(world, { apiVersion, kind, namespace, selector });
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
      const holds = await walk.renderer.holds(slot, new Map([['each', value]])).catch((error: unknown) => {
        if (error instanceof Wait) return false;
        throw error;
      });
      if (holds) continue;
      const child = shortNameOf({ kind: resource.kind, name: live[index]!.metadata.name });
      return `${quoted(slot.parts[0])} does not hold for ${child}`;
    }
  }
  return undefined;
}

async function visit(resource: Resource, walk: Walk): Promise<{ state: State; message?: string }> {
  if (!(await isIncluded(resource, walk))) return { state: 'excluded' };
  awaitReady(resource.dependencies, walk);
  const live = await (resource.external ? readExternal : composeChildren)(resource, walk);
  const hasConditions = resource.readyWhen.length > 0;
  if (!live) return hasConditions ? { state: 'unready', message: 'is not applied yet' } : { state: 'unapplied' };
  if (!hasConditions && !walk.read.has(resource.id)) return { state: 'ready' };

  const values = [];
  for (const object of live) values.push(await walk.renderer.admit(resource, object));
  walk.renderer.variables.set(resource.id, resource.collection ? values : values[0]);
  const message = await whyUnready(resource, live, values, walk);
  return { state: message ? 'unready' : 'ready', message };
}

/** `instance.values` come from `checkValues`. Throws an Invalid Problem where waiting would not help. */
export async function evaluate(blueprint: Blueprint, instance: Instance, world: World): Promise<Evaluation> {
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
  const walk: Walk = { instance, world, renderer, read, states: new Map(), claimed: new Map() };
  const delays: Omit<Evaluation, 'status'> = { waiting: [], unready: [] };
  for (const resource of resources) {
    const { state, message = '' } = await visit(resource, walk).catch((error: unknown) => {
      if (error instanceof Wait) return { state: 'waiting' as const, message: error.message };
      throw error;
    });
    walk.states.set(resource.id, state);
    if (state === 'waiting' || state === 'unready') delays[state].push({ id: resource.id, message });
  }
  return { ...delays, status: await statusOf(blueprint, renderer) };
}
