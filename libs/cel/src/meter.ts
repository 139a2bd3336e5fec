// The CEL library counts no cost. So an expression is rewritten to pass its values through the macros here.
import type { ASTNode, Environment } from '@marcbachmann/cel-js';
import { Budget, checkDepth, Fault, MAX_TEXT_LENGTH, OverBudget } from './budget';

/**
 * An error is costly, since the library builds a stack trace for it, and `||` or `exists` can swallow any number of
 * them.
 */
export const ERROR_STEPS = 400;

// The library hands its functions no context. An expression never yields, so one variable can carry its budget.
let current = new Budget(0, 'nothing');

export function budget(): Budget {
  return current;
}

export function withBudget<T>(granted: Budget, work: () => T): T {
  current = granted;
  const result = work();
  // `||` and `exists` may have swallowed OverBudget. Spending nothing throws it again.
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

/**
 * Only lists and maps may be iterated. The library would take any object's keys: each index of bytes, none of an
 * optional.
 */
function spendOnRange(value: unknown): void {
  if (!Array.isArray(value) && !(value instanceof Map)) throw new Fault('only a list or a map can be iterated');
  spendOnSize(value);
}

/** Charges for a value and all inside it. A list that occurs twice is charged twice, since a comparison walks it twice. */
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
 * Makes a macro that evaluates its operand and passes the value to `charge`.
 *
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
