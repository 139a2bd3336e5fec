// kro's SimpleSchema: `replicas: integer | default=2`.
import { excerpt, Fault, type Budget } from '@plumbline/cel';
import { fieldOf, fields, isObject, printPath, type FieldPath, type Json, type JsonObject } from '@plumbline/model';
import { at, below, refusal } from '../refusal';
import { conform } from './conform';
import { withMarkers } from './markers';
import type { Schema } from './schema';

const MAX_DEPTH = 32;
const STEPS_PER_FIELD = 30;
const SPEC = fields('spec', 'schema', 'spec');
const TYPES = fields('spec', 'schema', 'types');

const PLAIN_TYPES = new Map<string, Schema['type']>([
  ['string', 'string'],
  ['integer', 'integer'],
  ['float', 'number'],
  ['boolean', 'boolean'],
  ['object', 'object'],
]);

/** How the compiler reached a declaration. */
interface Nesting {
  path: FieldPath;
  depth: number;
  /** The named types that are being inlined. */
  within: string[];
}

/** A named type is compiled, and charged, at each use, because the CRD has a copy of it for each. */
export function compileSchema(spec: JsonObject, types: JsonObject, budget: Budget): Schema {
  function named(name: string, { depth, within }: Nesting): Schema {
    const declaration = fieldOf(types, name);
    if (declaration === undefined) {
      throw new Fault(
        `unknown type "${excerpt(name)}"; use ${[...PLAIN_TYPES.keys()].join(', ')}, []T, map[string]T or one of types`,
      );
    }
    if (within.includes(name)) throw new Fault(`the types form a cycle: ${[...within, name].join(' -> ')}`);
    return declared(declaration, { path: below(TYPES, name), depth: depth + 1, within: [...within, name] });
  }

  function typed(text: string, nesting: Nesting): Schema {
    if (nesting.depth > MAX_DEPTH) throw new Fault(`a schema is nested at most ${MAX_DEPTH} levels deep`);
    const inner = (prefix: string): Schema =>
      typed(text.slice(prefix.length), { ...nesting, depth: nesting.depth + 1 });
    if (text.startsWith('[]')) return { type: 'array', keywords: {}, items: inner('[]') };
    if (text.startsWith('map[string]')) return { type: 'object', keywords: {}, values: inner('map[string]') };
    const type = PLAIN_TYPES.get(text);
    return type ? { type, keywords: {} } : named(text, nesting);
  }

  function struct(declarations: JsonObject, nesting: Nesting): Schema {
    if (nesting.depth > MAX_DEPTH) throw new Fault(`a schema is nested at most ${MAX_DEPTH} levels deep`);
    const members = Object.entries(declarations).map(([name, declaration]) => {
      budget.spendOnText(name.length);
      return [
        name,
        declared(declaration, { ...nesting, path: below(nesting.path, name), depth: nesting.depth + 1 }),
      ] as const;
    });
    const isDefaulted =
      members.some(([, { keywords }]) => 'default' in keywords) && !members.some(([, { required }]) => required);
    return { type: 'object', keywords: isDefaulted ? { default: {} } : {}, fields: new Map(members) };
  }

  function declared(declaration: Json | undefined, nesting: Nesting): Schema {
    return at(nesting.path, () => {
      budget.spend(STEPS_PER_FIELD);
      if (isObject(declaration)) return struct(declaration, nesting);
      if (typeof declaration !== 'string') throw new Fault("must be a mapping of fields, or a type such as '[]string'");
      const [type = ''] = declaration.split('|', 1);
      budget.spendOnText(type.length);
      const schema = withMarkers(typed(type.trim(), nesting), declaration.slice(type.length + 1), budget);
      checkDefault(schema, nesting.path);
      return schema;
    });
  }

  function checkDefault(schema: Schema, path: FieldPath): void {
    if (schema.keywords.default === undefined) return;
    const [cause] = conform(schema, schema.keywords.default, undefined, [], budget).causes;
    if (cause)
      throw refusal(path, `the default${cause.path === printPath([]) ? '' : ` at ${cause.path}`} ${cause.message}`);
  }

  for (const name of Object.keys(types)) named(name, { path: TYPES, depth: 0, within: [] });
  return declared(spec, { path: SPEC, depth: 0, within: [] });
}
