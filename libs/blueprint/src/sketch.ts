// What the values alone tell of a blueprint's children: their names, labels and annotations. No live object is read.
import { celOf } from '@plumbline/cel';
import { covers, fieldOf, fields, isObject, overlaps, Problem } from '@plumbline/model';
import type { FieldPath, Json, KubeObject } from '@plumbline/model';
import type { Blueprint, Resource } from './blueprint';
import { instanceSchemaOf } from './graph/expression-compiler';
import { IDENTITY } from './graph/resource';
import { expressionsOf, fillTemplate, type Slot } from './graph/template';
import { at } from './refusal';
import { itemsOf } from './run/collection';
import { NO_LOCALS, Renderer, Wait, type Locals } from './run/renderer';
import type { Instance } from './evaluation';

const METADATA = fields('metadata');
const NAME = fields('metadata', 'name');
const UNKNOWN = Symbol('unknown');

/** What is known of one child before anything is applied. */
export interface Sketch {
  id: string;
  /** The child's apiVersion, kind and metadata, and nothing else. */
  head: KubeObject;
  /** False if the name depends on live objects. The sketch then stands for any child of its resource. */
  isNamed: boolean;
  /** Whether an `includeWhen`, its own or a dependency's, depends on live objects. */
  isConditional: boolean;
  /** The paths in the child's metadata whose values depend on live objects. */
  unknown: FieldPath[];
}

function textsOf(map: Json | undefined): Record<string, string> {
  const entries = Object.entries(isObject(map) ? map : {});
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string'));
}

function headOf({ apiVersion, kind }: Resource, metadata: Json | undefined): KubeObject {
  const { name = '', namespace } = textsOf(metadata);
  const [labels, annotations] = [textsOf(fieldOf(metadata, 'labels')), textsOf(fieldOf(metadata, 'annotations'))];
  return { apiVersion, kind, metadata: { name, ...(namespace && { namespace }), labels, annotations } };
}

class Sketcher {
  private readonly excluded = new Set<string>();
  private readonly conditional = new Set<string>();

  constructor(private readonly renderer: Renderer) {}

  async sketchesOf(resource: Resource): Promise<Sketch[]> {
    await this.settleInclusion(resource);
    if (resource.external || this.excluded.has(resource.id)) return [];
    const items = await this.attempt([...resource.iterators.values()], NO_LOCALS, () =>
      itemsOf(resource, this.renderer),
    );
    // Each iterator is part of a child's identity. If the lists are unknown, one unnamed sketch stands for them all.
    const sketches: Sketch[] = [];
    for (const item of items === UNKNOWN ? [NO_LOCALS] : items) sketches.push(await this.sketchOf(resource, item));
    if (!resource.collection && sketches[0]?.isNamed) {
      const metadata = new Map([['name', sketches[0].head.metadata.name]]);
      this.renderer.variables.set(resource.id, new Map([['metadata', metadata]]));
    }
    return sketches;
  }

  private async settleInclusion({ id, dependencies, includeWhen }: Resource): Promise<void> {
    if (dependencies.some((other) => this.excluded.has(other))) this.excluded.add(id);
    if (dependencies.some((other) => this.conditional.has(other))) this.conditional.add(id);
    for (const slot of includeWhen) {
      const isIncluded = await this.attempt([slot], NO_LOCALS, () => this.renderer.isTrue(slot, NO_LOCALS));
      if (isIncluded === UNKNOWN) this.conditional.add(id);
      else if (!isIncluded) this.excluded.add(id);
    }
  }

  private async sketchOf(resource: Resource, item: Locals): Promise<Sketch> {
    const { id, template } = resource;
    const results = new Map<Slot, Json | undefined>();
    const unknown: FieldPath[] = [];
    for (const slot of template.slots.filter(({ path }) => covers(METADATA, path))) {
      const value = await this.attempt([slot], item, () => this.renderer.value(slot, item));
      if (value === UNKNOWN) unknown.push(slot.path);
      else results.set(slot, value);
    }
    const { root } = template;
    const metadata = root.type === 'map' ? root.entries.find(([name]) => name === 'metadata')?.[1] : undefined;
    const head = headOf(resource, metadata && fillTemplate({ ...template, root: metadata }, results));
    const isNamed = head.metadata.name !== '' && !unknown.some((path) => IDENTITY.some((one) => overlaps(one, path)));
    return { id, head, isNamed, isConditional: this.conditional.has(id), unknown };
  }

  /**
   * Calls `run` if the slots read only the values, iterators and the names of other resources. No other field
   * of a resource is known here, so even `has()` of one could give the wrong answer.
   */
  private async attempt<T>(slots: Slot[], item: Locals, run: () => Promise<T>): Promise<T | typeof UNKNOWN> {
    const isKnown = slots
      .flatMap(expressionsOf)
      .flatMap(({ reads }) => reads)
      .every(
        ({ variable, path }) =>
          variable === 'schema' || item.has(variable) || (this.renderer.variables.has(variable) && covers(NAME, path)),
      );
    if (!isKnown) return UNKNOWN;
    try {
      return await run();
    } catch (error) {
      if (error instanceof Wait || error instanceof Problem) return UNKNOWN;
      throw error;
    }
  }
}

/** `instance.values` come from `checkValues`. What cannot be evaluated is unknown, and never an error. */
export async function sketch(blueprint: Blueprint, { name, namespace, uid, values }: Instance): Promise<Sketch[]> {
  const { apiVersion, kind, namespaced } = blueprint;
  const renderer = new Renderer(blueprint);
  const self = {
    apiVersion,
    kind,
    metadata: { name, uid, namespace: namespaced ? namespace : undefined },
    spec: values,
  };
  const schema = instanceSchemaOf(blueprint.schema, namespaced);
  renderer.variables.set(
    'schema',
    at(fields('values'), () => celOf(self, renderer.budget, schema)),
  );
  const sketcher = new Sketcher(renderer);
  const sketches: Sketch[] = [];
  for (const resource of blueprint.resources) sketches.push(...(await sketcher.sketchesOf(resource)));
  return sketches;
}
