// Which fields of which variables an expression reads, whichever branch runs.
import type { ASTNode } from '@marcbachmann/cel-js';
import { field, type FieldPath, type Step } from '@plumbline/model';
import { Fault } from '../budget';
import { binderOf, callOf, operandsOf, type Binder } from './syntax';

export interface Read {
  variable: string;
  /** Of fields and `[*]` alone. */
  path: FieldPath;
  /** False where only the keys or the presence of what is there can show in the result. */
  exposes: boolean;
}

export interface Reads {
  reads: Read[];
  /** Set where the expression is that one read and nothing else. */
  verbatim?: Read;
  /** The identifiers that name a type, as in `type(x) == int`. */
  typeNames: Set<ASTNode>;
}

/** A local variable stands for a place in an outer one, or for something computed, whose reads are already noted. */
type Locals = ReadonlyMap<string, Read | undefined>;

export const ANY: Step = { type: 'any' };

const TYPE_NAMES = new Set(['bool', 'bytes', 'double', 'int', 'list', 'map', 'null_type', 'string', 'type', 'uint']);
const KEEP_ITEMS = new Set(['filter', 'sortBy']);
const MAX_PATH_LENGTH = 64;

export function extended(read: Read, steps: FieldPath): Read {
  return { ...read, path: [...read.path, ...steps].slice(0, MAX_PATH_LENGTH) };
}

export function readsOf(root: ASTNode, declared: ReadonlySet<string>): Reads {
  const reads: Read[] = [];
  const typeNames = new Set<ASTNode>();

  const note = (read: Read | undefined, exposes: boolean): void => void (read && reads.push({ ...read, exposes }));
  const visit = (node: ASTNode, locals: Locals): void => note(follow(node, locals), true);

  function visitBinder({ name, range, variables, bodies }: Binder, locals: Locals): void {
    const place = follow(range, locals);
    note(place, KEEP_ITEMS.has(name));
    const item = place && name !== 'cel.bind' ? extended(place, [ANY]) : place;
    const inner = new Map([...locals, ...variables.map((variable) => [variable, item] as const)]);
    for (const body of bodies) visit(body, inner);
  }

  /** The place that `node` names, if it is only a chain of fields and indexes. Any other read in it is noted. */
  function follow(node: ASTNode, locals: Locals): Read | undefined {
    if (node.op === 'id') {
      if (locals.has(node.args)) return locals.get(node.args);
      if (declared.has(node.args)) return { variable: node.args, path: [], exposes: true };
      if (!TYPE_NAMES.has(node.args)) throw new Fault(`unknown variable ${node.args}`);
      typeNames.add(node);
      return undefined;
    }
    if (node.op === '.' || node.op === '.?' || node.op === '[]' || node.op === '[?]') {
      const [holder, key] = node.args;
      const place = follow(holder, locals);
      if (typeof key !== 'string') visit(key, locals);
      const name = typeof key === 'string' ? key : key.op === 'value' && key.args;
      return place && extended(place, [typeof name === 'string' ? field(name) : ANY]);
    }
    const call = callOf(node);
    const binder = call && binderOf(call);
    if (binder) visitBinder(binder, locals);
    else for (const operand of operandsOf(node)) note(follow(operand, locals), call?.name !== 'has');
    return undefined;
  }

  const verbatim = follow(root, new Map());
  note(verbatim, true);
  return { reads, verbatim, typeNames };
}
