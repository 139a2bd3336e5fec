// One rule in Flux's shape, compiled, and its verdict on an object.
import {
  Budget,
  compileExpression,
  EvaluationFault,
  excerpt,
  Fault,
  OverBudget,
  runWithin,
  TYPE_NAMES,
  type Declared,
  type Expression,
} from '@plumbline/cel';
import { invalid, type KubeObject, type ReadinessRule } from '@plumbline/model';
import { selected, selectionOf, type Selection } from './selection';

/** For all of a rule's expressions on one object. It is far below a blueprint's, since each watch event spends it. */
const STEPS_PER_OBJECT = 30_000;

/** The first of these expressions that is true decides. */
const ORDER = ['inProgress', 'failed', 'current'] as const;

export type Question = (typeof ORDER)[number];
export type Expressions = Pick<ReadinessRule, Question>;

export interface CompiledRule {
  readonly questions: readonly (readonly [Question, Expression])[];
  readonly selection: Selection;
}

export type Verdict =
  | { readonly type: Question | 'none' }
  /** The cause has no value of the object in it. */
  | { readonly type: 'error'; readonly question: Question; readonly cause: string };

/** An object may have any top-level field. A Secret has one called `type`. */
const FIELDS: Declared = { has: (name) => name === 'type' || !TYPE_NAMES.has(name) };

function compileQuestion(source: string, path: string, budget: Budget): Expression {
  try {
    const expression = compileExpression(source, FIELDS, budget);
    if (expression.type === 'bool' || expression.type === 'dyn') return expression;
    throw new Fault(`must give true or false, and gives a value of type ${expression.type}`);
  } catch (error) {
    throw error instanceof Fault ? invalid(path, error.message) : error;
  }
}

/** Refuses an expression as a field below `path`. */
export function compileRule(rule: Expressions, path: string, budget: Budget): CompiledRule {
  const questions = ORDER.flatMap((question) => {
    const source = rule[question];
    return source === undefined ? [] : [[question, compileQuestion(source, `${path}.${question}`, budget)] as const];
  });
  return { questions, selection: selectionOf(questions.flatMap(([, { reads }]) => reads)) };
}

/** An error's own message can quote a value, as that of `data[data.password]` does, so it is never passed on. */
function causeOf(error: unknown): string {
  if (error instanceof OverBudget) return `it takes more than ${STEPS_PER_OBJECT} steps`;
  if (!(error instanceof EvaluationFault)) return 'a function or a macro cannot take the value that it is given';
  if (error.missing !== undefined) return `the field ${excerpt(error.missing)} is missing`;
  return error.code.replaceAll('_', ' ');
}

/** Never throws. */
export function verdictOf({ questions, selection }: CompiledRule, object: KubeObject): Verdict {
  const budget = new Budget(STEPS_PER_OBJECT, 'the rule');
  let asked = questions[0]![0];
  try {
    const variables = selected(object, selection, budget);
    for (const [question, expression] of questions) {
      asked = question;
      const answer = runWithin(
        expression,
        (name) => variables.get(name),
        budget,
        (result) => result,
      );
      if (answer === true) return { type: question };
      if (answer !== false) return { type: 'error', question, cause: 'it gives neither true nor false' };
    }
    return { type: 'none' };
  } catch (error) {
    return { type: 'error', question: asked, cause: causeOf(error) };
  }
}
