export { Budget, checkDepth, Fault, MAX_TEXT_LENGTH, OverBudget, spendOnJson, STEPS_AT_ONCE } from './budget';
export { excerpt } from './excerpt';
export {
  compileExpression,
  EvaluationFault,
  Pending,
  quoted,
  runExpression,
  runWithin,
  type Expression,
} from './expression';
export { ANY, extended, TYPE_NAMES, type Declared, type Read } from './reads';
export { compileRegex, hasMatch } from './regex';
export { celOf, jsonOf, type CelMap, type ValueShape } from './value';
