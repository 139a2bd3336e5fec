// What managedFields says about who set a path, and about how the server splits an object.
import { FIELD_MANAGER, type FieldPath, type KubeObject, type ManagedFieldsEntry } from '@plumbline/model';
import { fieldsAt, keyOfStep, NO_FIELDS, parseFieldSet, stepOfKey, union, type FieldSet } from './field-set';

/** The server's stand-in for whoever wrote before tracking began. It is nobody's name. */
const UNTRACKED = 'before-first-apply';

export interface Owner {
  manager: string;
  operation: string;
}

export interface ParsedEntry {
  entry: ManagedFieldsEntry;
  fields: FieldSet;
}

/** Our own name with another operation is someone else using it. */
export function isOurs({ manager, operation, subresource }: ManagedFieldsEntry): boolean {
  return manager === FIELD_MANAGER && operation === 'Apply' && !subresource;
}

export function entriesOf(object: KubeObject): ParsedEntry[] {
  return (object.metadata.managedFields ?? []).map((entry) => ({ entry, fields: parseFieldSet(entry.fieldsV1) }));
}

export class Ownership {
  readonly ours: FieldSet;
  private readonly foreign: ParsedEntry[];
  private readonly all: FieldSet;

  /** `earlier` lends its list keys, which a wipe of managedFields takes from the live object. */
  constructor(object: KubeObject, earlier?: Ownership) {
    const entries = entriesOf(object);
    this.ours = entries.find(({ entry }) => isOurs(entry))?.fields ?? NO_FIELDS;
    this.foreign = entries
      .filter(({ entry }) => !isOurs(entry) && entry.manager !== UNTRACKED)
      .sort((a, b) => String(a.entry.time).localeCompare(String(b.entry.time)));
    this.all = entries.reduce((set, { fields }) => union(set, fields), earlier?.all ?? NO_FIELDS);
  }

  /** The names that key the list at `path`, `set` for a set, or undefined where the server holds it whole. */
  listKeysAt(path: FieldPath): string[] | 'set' | undefined {
    const steps = [...(fieldsAt(this.all, path)?.children.keys() ?? [])].map(stepOfKey);
    if (steps[0]?.type === 'member') return 'set';
    const names = new Set(steps.flatMap((step) => (step.type === 'item' ? Object.keys(step.keys) : [])));
    return names.size ? [...names] : undefined;
  }

  /** The part of `path` that has an owner of its own: it ends at a list or map that the server holds whole. */
  unitOf(path: FieldPath): FieldPath {
    let node: FieldSet | undefined = this.all;
    for (const [depth, step] of path.entries()) {
      if (!node) break;
      if (depth > 0 && !node.children.size) return path.slice(0, depth);
      node = node.children.get(keyOfStep(step));
    }
    return path;
  }

  /** Other managers with fields at or below `path`. First is the one that set it; later ones only share it. */
  ownersOf(path: FieldPath): Owner[] {
    const unit = this.unitOf(path);
    return this.foreign
      .map(({ entry, fields }) => ({ entry, node: fieldsAt(fields, unit) }))
      .filter(({ node }) => node)
      .sort((a, b) => Number(b.node?.member) - Number(a.node?.member))
      .map(({ entry }) => ({ manager: entry.manager ?? '', operation: entry.operation ?? 'Update' }));
  }

  weOwn(path: FieldPath): boolean {
    return fieldsAt(this.ours, this.unitOf(path)) !== undefined;
  }
}
