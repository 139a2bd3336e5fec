// Which fields of which variables an expression reads, whichever branch runs.
import type { ASTNode } from '@marcbachmann/cel-js';
import { field, type FieldPath, type Step } from '@plumbline/model';
import { Fault } from './budget';
import { binderOf, callOf, operandsOf, type Binder } from './syntax';

export interface Read {
  variable: string;
  /** The path has only fields and `[*]`, which stands for any index or computed key. */
  path: FieldPath;
  /** Whether the value can show in the result. False if only its keys or its presence can, as in `has()`. */
  exposes: boolean;
}

export interface Reads {
  reads: Read[];
  /** Set if the whole expression is one read, such as `schema.spec.name`. */
  verbatim?: Read;
  /** The identifiers that name a type, as in `type(x) == int`. */
  typeNames: Set<ASTNode>;
}

/**
 * The path that each variable of a macro stands for. It is undefined for a computed value, whose reads are noted
 * already.
 */
type Locals = ReadonlyMap<string, Read | undefined>;

/** The variables that exist. */
export type Declared = Pick<ReadonlySet<string>, 'has'>;

export const ANY: Step = { type: 'any' };

export const TYPE_NAMES: ReadonlySet<string> = new Set(
  'bool bytes double int list map null_type string type uint'.split(' '),
);

const KEEP_ITEMS = new Set(['filter', 'sortBy']);
const MAX_PATH_LENGTH = 64;

export function extended(read: Read, steps: FieldPath): Read {
  return { ...read, path: [...read.path, ...steps].slice(0, MAX_PATH_LENGTH) };
}

export function readsOf(root: ASTNode, declared: Declared): Reads {
  const reads: Read[] = [];
  const typeNames = new Set<ASTNode>();

  const note = (read: Read | undefined, exposes: boolean): void => void (read && reads.push({ ...read, exposes }));
  const visit = (node: ASTNode, locals: Locals): void => note(follow(node, locals), true);

  function visitBinder({ name, range, variables, bodies }: Binder, locals: Locals): void {
    const read = follow(range, locals);
    note(read, KEEP_ITEMS.has(name));
    const item = read && name !== 'cel.bind' ? extended(read, [ANY]) : read;
    const inner = new Map([...locals, ...variables.map((variable) => [variable, item] as const)]);
    for (const body of bodies) visit(body, inner);
  }

  /** Returns the read that `node` is, if it is only a chain of fields and indexes. Notes every other read inside it. */
  function follow(node: ASTNode, locals: Locals): Read | undefined {
    if (node.op === 'id') {
      if (locals.has(node.args)) return locals.get(node.args);
      if (declared.has(node.args)) return { variable: node.args, path: [], exposes: true };
      if (!TYPE_NAMES.has(node.args)) throw new Fault(`unknown variable ${node.args}`);
      typeNames.add(node);
      return undefined;
    }
    if (node.op === '.' || node.op === '.?' || node.op === '[]' || node.op === '[?]') {
      const [parent, key] = node.args;
      const read = follow(parent, locals);
      if (typeof key !== 'string') visit(key, locals);
      const name = typeof key === 'string' ? key : key.op === 'value' && key.args;
      return read && extended(read, [typeof name === 'string' ? field(name) : ANY]);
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
