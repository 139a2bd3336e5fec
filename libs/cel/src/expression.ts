import { EvaluationError, ParseError, type ParseResult } from '@marcbachmann/cel-js';
import { messageOf } from '@plumbline/model';
import { Budget, Fault, STEPS_AT_ONCE } from './budget';
import { excerpt } from './excerpt';
import { meteredEnvironment, OWN_PREFIX, sourceEnvironment } from './environment';
import { withBudget } from './meter';
import { readsOf, type Declared, type Read } from './reads';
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

/** The library could not evaluate an expression. The message may quote a value, and the other fields never do. */
export class EvaluationFault extends Fault {
  /** The library's name for the fault, such as `division_by_zero`. */
  readonly code: string;
  /** The field or variable that is missing, where the expression spells out its name. */
  readonly missing?: string;

  constructor(error: EvaluationError) {
    super(summaryOf(error));
    const { code, node } = error;
    this.code = code;
    if (code === 'unknown_variable' && node?.op === 'id') this.missing = node.args.slice(VARIABLE_PREFIX.length);
    if (code === 'no_such_key' && node?.op === '.') this.missing = node.args[1];
  }
}

/** The data that an expression reads is not there yet. */
export class Pending extends EvaluationFault {}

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

/** Throws a Fault. */
export function compileExpression(source: string, declared: Declared, budget: Budget): Expression {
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

/** Runs an expression and converts its result, both on `budget`. Throws a Fault, which may quote the values read. */
export function runWithin<T>(
  { program, variables }: Expression,
  valueOf: (variable: string) => unknown,
  budget: Budget,
  convert: (result: unknown, budget: Budget) => T,
): T {
  const context = Object.fromEntries(variables.map((name) => [VARIABLE_PREFIX + name, valueOf(name)]));
  try {
    return convert(
      withBudget(budget, () => program(context)),
      budget,
    );
  } catch (error) {
    // If the budget has run out, this throws OverBudget instead of whatever error the library made of it.
    budget.spend(0);
    if (error instanceof Fault) throw error;
    if (!(error instanceof EvaluationError)) throw new Fault(summaryOf(error));
    throw new (PENDING_CODES.has(error.code) ? Pending : EvaluationFault)(error);
  } finally {
    // The library keeps the last context of each macro, which would keep live objects in memory.
    for (const name of Object.keys(context)) context[name] = undefined;
  }
}

/** As `runWithin`, on a budget of its own, whose steps are then charged to `total`. */
export function runExpression<T>(
  expression: Expression,
  valueOf: (variable: string) => unknown,
  total: Budget,
  convert: (result: unknown, budget: Budget) => T,
): T {
  const budget = new Budget(STEPS_AT_ONCE, 'the expression');
  try {
    return runWithin(expression, valueOf, budget, convert);
  } finally {
    total.spend(10 + Math.min(budget.spent, STEPS_AT_ONCE));
  }
}

/** An expression for a message, written as in the definition. */
export function quoted({ source }: { source: string }): string {
  return `\${${excerpt(source.trim())}}`;
}
