// Values filed under paths or patterns. A lookup costs the length of its path, however many are filed.
import type { FieldPath, Step } from './field-path';

const ANY = '*';

/** Equal for two steps that match each other, such as `[port=80]` and `[port="80"]`. */
function keyOf(step: Step, itemKeys?: string[]): string {
  switch (step.type) {
    case 'field':
      return `.${step.name}`;
    case 'index':
      return `#${step.index}`;
    case 'member':
      return `=${String(step.value)}`;
    case 'item':
      return JSON.stringify((itemKeys ?? Object.keys(step.keys).sort()).map((name) => [name, String(step.keys[name])]));
    case 'any':
      return ANY;
  }
}

interface Node<T> {
  step?: Step;
  values: T[];
  children?: Map<string, Node<T>>;
  /** Each set of keys by which a child names its item. */
  itemKeys?: Map<string, string[]>;
}

/** The keys under which a node's children match `step`. A pattern may name an item by some of its keys. */
function keysMatching(step: Step, { itemKeys }: Node<unknown>): string[] {
  if (step.type === 'any') return [ANY];
  if (step.type !== 'item') return [ANY, keyOf(step)];
  const known = [...(itemKeys?.values() ?? [])].filter((names) =>
    names.every((name) => Object.hasOwn(step.keys, name)),
  );
  return [ANY, ...known.map((names) => keyOf(step, names))];
}

export class PathIndex<T> {
  private readonly root: Node<T> = { values: [] };

  constructor(entries: Iterable<readonly [FieldPath, T]>) {
    for (const [pattern, value] of entries) this.add(pattern, value);
  }

  static of(patterns: readonly FieldPath[]): PathIndex<FieldPath> {
    return new PathIndex(patterns.map((pattern) => [pattern, pattern]));
  }

  /** The values whose pattern `covers` the path, those of shorter patterns first. */
  covering(path: FieldPath): T[] {
    const found: T[] = [];
    for (const nodes of this.along(path)) for (const { values } of nodes) for (const value of values) found.push(value);
    return found;
  }

  covers(path: FieldPath): boolean {
    return this.along(path).some((nodes) => nodes.some(({ values }) => values.length));
  }

  /** Whether a pattern names something strictly below `path`. */
  reachesInto(path: FieldPath): boolean {
    return this.along(path)[path.length]?.some(({ children }) => children) ?? false;
  }

  /** The steps by which patterns go on below `path`. */
  stepsBelow(path: FieldPath): Step[] {
    const nodes = this.along(path)[path.length] ?? [];
    return nodes.flatMap(({ children }) => [...(children?.values() ?? [])].map(({ step }) => step!));
  }

  add(pattern: FieldPath, value: T): void {
    let node = this.root;
    for (const step of pattern) {
      if (step.type === 'item') {
        const names = Object.keys(step.keys).sort();
        (node.itemKeys ??= new Map()).set(JSON.stringify(names), names);
      }
      const key = keyOf(step);
      const child = (node.children ??= new Map<string, Node<T>>()).get(key) ?? { step, values: [] };
      node.children.set(key, child);
      node = child;
    }
    node.values.push(value);
  }

  /** For each beginning of `path`, the nodes that match it, as far as any does. */
  private along(path: FieldPath): Node<T>[][] {
    const levels = [[this.root]];
    for (const step of path) {
      const next: Node<T>[] = [];
      for (const node of levels.at(-1)!) {
        for (const key of node.children ? keysMatching(step, node) : []) {
          const child = node.children?.get(key);
          if (child) next.push(child);
        }
      }
      if (!next.length) break;
      levels.push(next);
    }
    return levels;
  }
}
