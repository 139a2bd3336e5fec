// Compiles a blueprint's expressions, and checks what they read of `schema`.
import { compileExpression, Fault, OverBudget, quoted, type Budget, type Expression } from '@plumbline/cel';
import { printPath, type FieldPath } from '@plumbline/model';
import type { Schema } from '../schema/schema';
import type { ExpressionCompiler } from './template';

const TEXT: Schema = { type: 'string', keywords: {} };
const CEL_TYPES = { string: 'string', integer: 'int', number: 'double', boolean: 'bool', array: 'list', object: 'map' };

function struct(members: Record<string, Schema>): Schema {
  return { type: 'object', keywords: {}, fields: new Map(Object.entries(members)) };
}

/** The shape of the variable `schema`. */
export function instanceSchemaOf(spec: Schema, namespaced: boolean): Schema {
  const metadata = struct({ name: TEXT, uid: TEXT, ...(namespaced && { namespace: TEXT }) });
  return struct({ apiVersion: TEXT, kind: TEXT, metadata, spec });
}

/**
 * The schema of the field at `path`, or undefined if any value is allowed there. Throws for a field that cannot exist,
 * since an expression that read it would wait for ever.
 */
function schemaAt(root: Schema, path: FieldPath): Schema | undefined {
  let schema: Schema | undefined = root;
  for (const [index, step] of path.entries()) {
    if (!schema) break;
    if (step.type !== 'field') {
      schema = schema.items;
      continue;
    }
    const isOpen = schema.type === 'object' && !schema.fields;
    schema = schema.fields?.get(step.name) ?? schema.values;
    if (!schema && !isOpen) throw new Fault(`schema${printPath(path.slice(0, index + 1))} does not exist`);
  }
  return schema;
}

/** `declared` are all the variables of the blueprint. Equal expressions are compiled once. */
export function expressionCompiler(
  instance: Schema,
  declared: ReadonlySet<string>,
  budget: Budget,
): ExpressionCompiler {
  const compiled = new Map<string, Expression>();

  function compile(source: string): Expression {
    try {
      const expression = compileExpression(source, declared, budget);
      const { reads, verbatim, type } = expression;
      for (const { variable, path } of reads) if (variable === 'schema') schemaAt(instance, path);
      const known = type === 'dyn' && verbatim?.variable === 'schema' && schemaAt(instance, verbatim.path);
      return known ? { ...expression, type: CEL_TYPES[known.type] } : expression;
    } catch (error) {
      if (!(error instanceof Fault) || error instanceof OverBudget) throw error;
      throw new Fault(`${error.message}, in ${quoted({ source })}`);
    }
  }

  return (source) => {
    const expression = compiled.get(source) ?? compile(source);
    compiled.set(source, expression);
    budget.spend(20 + 5 * expression.reads.length);
    return expression;
  };
}
