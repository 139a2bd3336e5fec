// The forms of a parsed expression that both the rewriting and the search for reads need to recognise.
import type { ASTNode } from '@marcbachmann/cel-js';
import { Fault } from './budget';
import { LIBRARY_NAMES, OWN_NAMES } from './environment';

export interface Call {
  /** The function's name with its namespace, as in `base64.encode`. */
  name: string;
  receiver?: ASTNode;
  args: ASTNode[];
}

/** A macro that binds variables: a comprehension over `range`, or `cel.bind` of its value. */
export interface Binder {
  name: string;
  range: ASTNode;
  variables: string[];
  bodies: ASTNode[];
}

/** For each comprehension and each number of arguments that it takes, how many of those are variables. */
const COMPREHENSIONS = new Map<string, Record<number, number>>([
  ['all', { 2: 1, 3: 2 }],
  ['exists', { 2: 1, 3: 2 }],
  ['exists_one', { 2: 1, 3: 2 }],
  ['existsOne', { 2: 1, 3: 2 }],
  ['filter', { 2: 1 }],
  ['map', { 2: 1, 3: 1 }],
  ['sortBy', { 2: 1 }],
  ['transformList', { 3: 2, 4: 2 }],
  ['transformMap', { 3: 2, 4: 2 }],
  ['transformMapEntry', { 3: 2, 4: 2 }],
]);

const KNOWN = new Set([...OWN_NAMES, ...LIBRARY_NAMES, 'cel.bind', 'has']);
const NAMESPACES = new Set([...KNOWN].filter((name) => name.includes('.')).map((name) => name.split('.')[0]));
for (const unsupported of ['runtime', 'math', 'sets', 'regex', 'ip']) NAMESPACES.add(unsupported);

/** Refuses a function that expressions do not have. */
export function callOf(node: ASTNode): Call | undefined {
  const call = writtenCallOf(node);
  if (!call || KNOWN.has(call.name) || COMPREHENSIONS.has(call.name)) return call;
  throw new Fault(`the function ${call.name}() is not supported`);
}

function writtenCallOf(node: ASTNode): Call | undefined {
  if (node.op === 'call') return { name: node.args[0], args: node.args[1] };
  if (node.op !== 'rcall') return undefined;
  const [name, receiver, args] = node.args;
  const namespace = receiver.op === 'id' && NAMESPACES.has(receiver.args) ? receiver.args : undefined;
  // A variable may be called `hash` or `ip`, and has methods like any other.
  const isMethod = !namespace || (!KNOWN.has(`${namespace}.${name}`) && (KNOWN.has(name) || COMPREHENSIONS.has(name)));
  return isMethod ? { name, receiver, args } : { name: `${namespace}.${name}`, args };
}

export function binderOf({ name, receiver, args }: Call): Binder | undefined {
  const variableOf = (node: ASTNode): string => {
    if (node.op !== 'id') throw new Fault(`${name}() needs the name of a variable first`);
    return node.args;
  };
  if (name === 'cel.bind' && args.length === 3) {
    return { name, range: args[1]!, variables: [variableOf(args[0]!)], bodies: args.slice(2) };
  }
  const forms = COMPREHENSIONS.get(name);
  if (!forms || !receiver) return undefined;
  const count = forms[args.length];
  if (!count) throw new Fault(`${name}() takes ${Object.keys(forms).join(' or ')} arguments`);
  return { name, range: receiver, variables: args.slice(0, count).map(variableOf), bodies: args.slice(count) };
}

export function operandsOf(node: ASTNode): ASTNode[] {
  switch (node.op) {
    case 'value':
    case 'id':
      return [];
    case '.':
    case '.?':
      return [node.args[0]];
    case '!_':
    case '-_':
      return [node.args];
    case 'map':
      return node.args.flat();
    case 'call':
    case 'rcall': {
      const { receiver, args } = callOf(node)!;
      return receiver ? [receiver, ...args] : args;
    }
    default:
      return node.args;
  }
}
