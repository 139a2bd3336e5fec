// Writes a parsed expression out again so that the library runs it at a counted cost, with kro's functions and macros.
import type { ASTNode } from '@marcbachmann/cel-js';
import { Fault } from './budget';
import { compileRegex } from './regex';
import { OWN_NAMES, OWN_PREFIX } from './environment';
import { budget, ERROR_STEPS } from './meter';
import { binderOf, callOf, type Binder, type Call } from './syntax';

/** Keeps users' variables apart from ours and from the library's constants. */
export const VARIABLE_PREFIX = 'var_';

const MAX_DEPTH = 100;
const STEPS_TO_COMPILE_A_NODE = 40;
const STEPS_TO_RUN_A_NODE = 2;
const PATTERN_FUNCTIONS = new Set(['matches', 'find', 'findAll']);

export class Rewriter {
  usesOmit = false;
  private steps = 0;
  private depth = 0;

  constructor(
    private readonly source: string,
    private readonly typeNames: ReadonlySet<ASTNode>,
  ) {}

  /** Writes `node` inside `_steps`, which charges for its nodes each time that it runs. */
  counted(node: ASTNode): string {
    const outer = this.steps;
    this.steps = STEPS_TO_RUN_A_NODE;
    const text = `_steps(${this.write(node)}, ${this.steps})`;
    this.steps = outer;
    return text;
  }

  private write(node: ASTNode): string {
    if (++this.depth > MAX_DEPTH) throw new Fault(`an expression is nested at most ${MAX_DEPTH} levels deep`);
    budget().spend(STEPS_TO_COMPILE_A_NODE);
    this.steps += STEPS_TO_RUN_A_NODE;
    const text = this.textOf(node);
    this.depth--;
    return text;
  }

  /** Writes `node` inside `_size`, which charges for the size of its value. */
  private sized(node: ASTNode): string {
    const text = this.write(node);
    return text.startsWith('_size(') && text.endsWith(')') ? text : `_size(${text})`;
  }

  private textOf(node: ASTNode): string {
    switch (node.op) {
      case 'value':
        if (typeof node.args === 'bigint' && node.args > 2n ** 63n) throw new Fault('an integer is too large');
        return `(${this.source.slice(node.start, node.end)})`;
      case 'id':
        return this.typeNames.has(node) ? node.args : VARIABLE_PREFIX + node.args;
      case '.':
      case '.?':
        return `${this.write(node.args[0])}${node.op}${node.args[1]}`;
      case '[]':
        return `${this.write(node.args[0])}[${this.sized(node.args[1])}]`;
      case '[?]':
        this.steps += ERROR_STEPS / 2;
        return `${this.write(node.args[0])}[?${this.sized(node.args[1])}]`;
      case 'list':
        return `_size([${node.args.map((item) => this.write(item)).join(', ')}])`;
      case 'map': {
        const entries = node.args.map(([key, value]) => `[${this.write(key)}, ${this.write(value)}]`);
        return `${OWN_PREFIX}mapOf([${entries.join(', ')}])`;
      }
      case 'call':
      case 'rcall':
        return `_size(${this.call(callOf(node)!)})`;
      case '!_':
      case '-_':
        return `(${node.op[0]}${this.write(node.args)})`;
      case '?:':
        return `(${this.write(node.args[0])} ? ${this.counted(node.args[1])} : ${this.counted(node.args[2])})`;
      case '||':
      case '&&':
        return `(${this.counted(node.args[0])} ${node.op} ${this.counted(node.args[1])})`;
      case '==':
      case '!=':
        return `(_whole(${this.write(node.args[0])}) ${node.op} _whole(${this.write(node.args[1])}))`;
      case 'in':
        return `(_whole(${this.write(node.args[0])}) in _items(${this.write(node.args[1])}))`;
      case '+':
        return `_size(${this.write(node.args[0])} + ${this.write(node.args[1])})`;
      default:
        return `(${this.sized(node.args[0])} ${node.op} ${this.sized(node.args[1])})`;
    }
  }

  private call(call: Call): string {
    budget().spend(2 * STEPS_TO_COMPILE_A_NODE);
    const binder = binderOf(call);
    if (binder) return this.bind(binder);
    const { name, receiver, args } = call;
    const [first, last] = [args[0], args.at(receiver ? 0 : -1)];
    this.steps += 4 * STEPS_TO_RUN_A_NODE;
    if (name === 'has' && !receiver) {
      if (first?.op !== '.' || args.length > 1) throw new Fault('has() takes one field, as in has(a.b)');
      return `${OWN_PREFIX}has(${this.write(first.args[0])}, "${first.args[1]}")`;
    }
    if (name.startsWith('get') && first) throw new Fault(`${name}() with a time zone is not supported`);
    if (PATTERN_FUNCTIONS.has(name) && typeof last?.args === 'string' && last.op === 'value') {
      compileRegex(last.args, budget());
    }
    this.usesOmit ||= name === 'omit';
    const written = args.map((arg) => this.sized(arg)).join(', ');
    if (name === 'duration') return `duration(${OWN_PREFIX}durationText(${written}))`;
    const callee = OWN_NAMES.has(name) ? OWN_PREFIX + name.replace('.', '_') : name;
    return `${receiver ? `${this.sized(receiver)}.` : ''}${callee}(${written})`;
  }

  /**
   * Writes a macro that binds variables. The library has only those with one variable, so the others are built from
   * them.
   */
  private bind({ name, range, variables, bodies }: Binder): string {
    const [first, second] = variables.map((variable) => VARIABLE_PREFIX + variable);
    const written = bodies.map((body) => this.counted(body));
    if (name === 'cel.bind') return `cel.bind(${first}, ${this.write(range)}, ${written[0]})`;
    const source = `_range(${this.write(range)})`;
    if (name === 'sortBy') return `${OWN_PREFIX}sortPairs(${source}.map(${first}, [${written[0]}, ${first}]))`;
    const macro = name === 'existsOne' ? 'exists_one' : name.replace(/^transform.*/, 'map');
    if (!second) return `${source}.${macro}(${first}, ${written.join(', ')})`;

    if (name === 'transformMap') written.push(`[${first}, ${written.pop()}]`);
    const bound = written.map((body) => `cel.bind(${first}, pair[0], cel.bind(${second}, pair[1], ${body}))`);
    const result = `${OWN_PREFIX}entries(${source}).${macro}(pair, ${bound.join(', ')})`;
    if (name === 'transformMap') return `${OWN_PREFIX}mapOf(${result})`;
    return name === 'transformMapEntry' ? `${OWN_PREFIX}union(${result})` : result;
  }
}
