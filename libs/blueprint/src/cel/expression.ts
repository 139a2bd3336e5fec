import { EvaluationError, ParseError, type ParseResult } from '@marcbachmann/cel-js';
import { messageOf } from '@plumbline/model';
import { Budget, Fault, STEPS_AT_ONCE } from '../budget';
import { excerpt } from '../refusal';
import { meteredEnvironment, OWN_PREFIX, sourceEnvironment } from './environment';
import { withBudget } from './meter';
import { readsOf, type Read } from './reads';
import { Rewriter, VARIABLE_PREFIX } from './rewrite';

const MAX_SOURCE_LENGTH = 16_384;
const PENDING_CODES = new Set(['no_such_key', 'index_out_of_bounds']);

export interface Expression {
  source: string;
  /** The result's type, such as `string`, `int` or `list`, or `dyn` if only running it tells. */
  type: string;
  reads: Read[];
  verbatim?: Read;
  variables: string[];
  usesOmit: boolean;
  program: ParseResult;
}

/** The data that an expression reads is not there yet. */
export class Pending extends Fault {}

/** The library's error message, with our functions named as the user wrote them. */
function summaryOf(error: unknown): string {
  const summary = (error as { summary?: string }).summary ?? messageOf(error);
  return excerpt(
    summary.slice(0, 200).replace(new RegExp(`${OWN_PREFIX}(\\w+)`), (_, name: string) => name.replace('_', '.')),
  );
}

function parse(source: string): ParseResult {
  try {
    return sourceEnvironment.parse(source);
  } catch (error) {
    if (error instanceof RangeError) throw new Fault('the expression is nested too deeply');
    if (!(error instanceof ParseError)) throw error;
    throw new Fault(`${summaryOf(error)} at character ${(error.range?.start ?? 0) + 1}`);
  }
}

/** `declared` are the variables that exist. Throws a Fault. */
export function compileExpression(source: string, declared: ReadonlySet<string>, budget: Budget): Expression {
  if (source.length > MAX_SOURCE_LENGTH) throw new Fault(`an expression has at most ${MAX_SOURCE_LENGTH} characters`);
  budget.spend(100 + source.length);
  const { ast } = parse(source);
  const { reads, verbatim, typeNames } = readsOf(ast, declared);
  const rewriter = new Rewriter(source, typeNames);
  const program = meteredEnvironment.parse(withBudget(budget, () => rewriter.counted(ast)));
  const { type, error } = program.check();
  if (!type) throw new Fault(summaryOf(error));
  const variables = [...new Set(reads.map(({ variable }) => variable))];
  return { source, type, reads, verbatim, variables, usesOmit: rewriter.usesOmit, program };
}

/**
 * Runs an expression and converts its result. Both share a budget of their own, whose steps are then charged to `total`.
 * Throws a Fault, which may quote the values that were read.
 */
export function runExpression<T>(
  { program, variables }: Expression,
  valueOf: (variable: string) => unknown,
  total: Budget,
  convert: (result: unknown, budget: Budget) => T,
): T {
  const context = Object.fromEntries(variables.map((name) => [VARIABLE_PREFIX + name, valueOf(name)]));
  const budget = new Budget(STEPS_AT_ONCE, 'the expression');
  try {
    return convert(
      withBudget(budget, () => program(context)),
      budget,
    );
  } catch (error) {
    // If the budget has run out, this throws OverBudget instead of whatever error the library made of it.
    budget.spend(0);
    if (error instanceof Fault) throw error;
    const isPending = error instanceof EvaluationError && PENDING_CODES.has(error.code);
    throw new (isPending ? Pending : Fault)(summaryOf(error));
  } finally {
    // The library keeps the last context of each macro, which would keep live objects in memory.
    for (const name of Object.keys(context)) context[name] = undefined;
    total.spend(10 + Math.min(budget.spent, STEPS_AT_ONCE));
  }
}

/** An expression for a message, written as in the definition. */
export function quoted({ source }: { source: string }): string {
  return `\${${excerpt(source.trim())}}`;
}
