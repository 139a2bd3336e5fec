// The CEL library counts no cost. So an expression is rewritten to pass its values through the macros here.
import type { ASTNode, Environment } from '@marcbachmann/cel-js';
import { Budget, checkDepth, Fault, MAX_TEXT_LENGTH, OverBudget } from '../budget';

/** The library builds a stack trace and quotes the source for each error, and `||` or `exists` may then go on. */
export const ERROR_STEPS = 400;

// The library hands its functions no context. An expression runs without a pause, so one variable serves.
let current = new Budget(0, 'nothing');

export function budget(): Budget {
  return current;
}

export function withBudget<T>(granted: Budget, work: () => T): T {
  current = granted;
  const result = work();
  // `||` and `exists` swallow errors, and the end of the budget is one.
  granted.spend(0);
  return result;
}

export function reserveText(length: number): void {
  if (length > MAX_TEXT_LENGTH) throw new Fault(`a string has at most ${MAX_TEXT_LENGTH} characters`);
  current.spendOnText(length);
}

function spendOnSize(value: unknown): void {
  if (typeof value === 'string' || value instanceof Uint8Array) reserveText(value.length);
  else if (Array.isArray(value)) current.spend(1 + value.length / 4);
  else current.spend(value instanceof Map ? 1 + value.size / 4 : 1);
}

/** The library would run over the keys of any object: every index of some bytes, or none of an optional. */
function spendOnRange(value: unknown): void {
  if (!Array.isArray(value) && !(value instanceof Map)) throw new Fault('only a list or a map can be iterated');
  spendOnSize(value);
}

/** A value that holds one list twice is counted twice, as a comparison would walk it. */
export function spendOnWhole(value: unknown, depth = 0): void {
  checkDepth(depth);
  spendOnSize(value);
  if (Array.isArray(value) || value instanceof Map) {
    value.forEach((inner: unknown, key: unknown) => {
      spendOnSize(key);
      spendOnWhole(inner, depth + 1);
    });
  }
}

interface CelType {
  kind: string;
}

interface Checker {
  check(node: ASTNode, context: unknown): CelType;
  getType(name: string): CelType;
}

interface Evaluator {
  run(node: ASTNode, context: unknown): unknown;
  debugType: unknown;
  debugTypeDeep: unknown;
}

/**
 * The library keeps every type that it meets for ever, such as list<map<string, list<int>>>, and tenants could make up
 * millions. So lists and maps have one type each, both when checked and when run.
 */
function meter(charge: (value: unknown) => void): (call: { args: [ASTNode, ASTNode?] }) => object {
  return ({ args: [operand, steps] }) => ({
    async: false,
    typeCheck(checker: Checker, _macro: unknown, context: unknown): CelType {
      const type = checker.check(operand, context);
      return ['list', 'map', 'optional'].includes(type.kind) ? checker.getType(type.kind) : type;
    },
    evaluate(evaluator: Evaluator, _macro: unknown, context: unknown): unknown {
      evaluator.debugTypeDeep = evaluator.debugType;
      current.spend(Number(steps?.args ?? 0));
      try {
        const value = evaluator.run(operand, context);
        charge(value);
        return value;
      } catch (error) {
        if (!(error instanceof OverBudget)) current.spend(ERROR_STEPS);
        throw error;
      }
    },
  });
}

export function registerMeters(environment: Environment): void {
  environment
    .registerFunction(
      '_steps(ast, ast): dyn',
      meter(() => undefined),
    )
    .registerFunction('_range(ast): dyn', meter(spendOnRange))
    .registerFunction('_size(ast): dyn', meter(spendOnSize))
    .registerFunction(
      '_items(ast): dyn',
      meter((value) => Array.isArray(value) && spendOnWhole(value)),
    )
    .registerFunction('_whole(ast): dyn', meter(spendOnWhole));
}
