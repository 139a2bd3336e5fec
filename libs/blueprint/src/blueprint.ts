import type { Expression } from '@plumbline/cel';
import type { FieldPath } from '@plumbline/model';
import type { SchemaDefinition } from './definition';
import type { Slot, Template } from './graph/template';
import type { Schema } from './schema/schema';

/**
 * A blueprint is compiled once and evaluated often. It contains functions, so it cannot be stored or sent to another
 * process.
 */
export interface Blueprint {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  /** The ids of its resources, in dependency order. */
  ids: string[];
  /** The paths in `values` that reach a Secret. */
  secretValues: string[];

  // The rest is for this library alone.
  declaration: Omit<SchemaDefinition, 'spec' | 'types' | 'status'>;
  schema: Schema;
  resources: Resource[];
  status: Template;
  /** The slots whose result, and whose errors, may show a secret. */
  secretSlots: ReadonlySet<Slot>;
}

/** A slot that is one expression and nothing else. */
export type WholeSlot = Slot & { parts: [Expression] };

export interface Resource {
  id: string;
  /** The resource's path in the definition. */
  path: FieldPath;
  apiVersion: string;
  kind: string;
  external: boolean;
  /** Whether the resource's variable is a list, because it has `forEach` or a selector. */
  collection: boolean;
  /** The template, or the external reference. */
  template: Template;
  iterators: Map<string, WholeSlot>;
  includeWhen: WholeSlot[];
  readyWhen: WholeSlot[];
  /** The ids of the resources that its template, iterators and `includeWhen` read. */
  dependencies: string[];
  depth: number;
}
