// The part of a field's type after `|`: `required=true default="a b" minimum=1`.
import { compileExpression, compileRegex, excerpt, Fault, type Budget } from '@plumbline/cel';
import type { Json } from '@plumbline/model';
import type { Keywords, Schema } from './schema';

const VALIDATION_VARIABLES = new Set(['self', 'oldSelf']);

/** Splits at whitespace outside quotes and brackets. */
function wordsOf(text: string): string[] {
  const words = [''];
  let depth = 0;
  for (const [token] of text.matchAll(/"(?:[^"\\]|\\.)*"|\\.|[^]/gs)) {
    if (token === '"') throw new Fault('a marker has an unclosed quote');
    if ('[{'.includes(token)) depth++;
    if (']}'.includes(token) && --depth < 0) break;
    if (depth === 0 && /^\s$/.test(token)) words.push('');
    else words[words.length - 1] += token;
  }
  if (depth !== 0) throw new Fault('a marker has unbalanced brackets');
  return words.filter(Boolean);
}

/**
 * Joins the words of a last, unquoted `default` or `description`, since people write `description=The image to run`.
 * The words stay apart, and so are refused, if they could be a marker that lacks its value, such as `required`.
 */
function withSentences(words: string[]): string[] {
  const last = words.findLastIndex((word) => word.includes('='));
  const sentence = words.slice(Math.max(last, 0)).join(' ');
  const isPlain =
    /^(default|description)=[^"'|[{]*$/.test(sentence) && !/ (required|immutable|uniqueItems)$/.test(sentence);
  return isPlain ? [...words.slice(0, last), sentence] : words;
}

function unquoted(text: string): string {
  return /^".*"$/s.test(text) ? text.slice(1, -1).replace(/\\(["\\])/g, '$1') : text;
}

function numberOf(name: string, text: string, whole: boolean): number {
  const number = /^[+-]?[\d.]/.test(text) ? Number(text) : NaN;
  if (whole ? Number.isSafeInteger(number) : Number.isFinite(number)) return number;
  throw new Fault(`${name} must be ${whole ? 'an integer' : 'a number'}`);
}

function booleanOf(name: string, text: string): boolean {
  if (!/^(true|false)$/i.test(text)) throw new Fault(`${name} must be true or false`);
  return text.toLowerCase() === 'true';
}

function literalOf(name: string, text: string, type: Schema['type']): Json {
  if (type === 'string') return text;
  if (type === 'boolean') return booleanOf(name, text);
  if (type === 'integer' || type === 'number') return numberOf(name, text, type === 'integer');
  try {
    return JSON.parse(text) as Json;
  } catch {
    throw new Fault(`${name} must be JSON`);
  }
}

function withMarker(schema: Schema, name: string, text: string, budget: Budget): Schema {
  const withKeyword = (value: Keywords[keyof Keywords]): Schema => ({
    ...schema,
    keywords: { ...schema.keywords, [name]: value },
  });
  const onlyFor = (...types: Schema['type'][]): void => {
    if (!types.includes(schema.type)) throw new Fault(`${name} is only for the type ${types.join(' or ')}`);
  };
  const withListType = (listType: string): Schema => {
    onlyFor('array');
    if ((schema.listType ?? listType) !== listType)
      throw new Fault(`${name} clashes with the list type ${schema.listType}`);
    return { ...schema, listType };
  };
  switch (name) {
    case 'required':
    case 'immutable':
      return { ...schema, [name]: booleanOf(name, text) };
    case 'description':
      return withKeyword(text);
    case 'default':
      return withKeyword(literalOf(name, text, schema.type));
    case 'minimum':
    case 'maximum':
      return withKeyword(numberOf(name, text, false));
    case 'minLength':
    case 'maxLength':
    case 'minItems':
    case 'maxItems':
      onlyFor(name.endsWith('Length') ? 'string' : 'array');
      if (text.startsWith('-')) throw new Fault(`${name} must not be negative`);
      return withKeyword(numberOf(name, text, true));
    case 'enum': {
      onlyFor('string', 'integer');
      const members = text.split(',').map((member) => member.trim());
      if (members.includes('')) throw new Fault('enum has an empty member');
      return withKeyword(members.map((member) => literalOf('each member of enum', member, schema.type)));
    }
    case 'pattern':
      onlyFor('string');
      return { ...schema, pattern: compileRegex(text, budget) };
    case 'uniqueItems':
      onlyFor('array');
      return booleanOf(name, text) ? withListType('set') : schema;
    case 'listType':
      if (!['atomic', 'set', 'map'].includes(text)) throw new Fault('listType must be atomic, set or map');
      return withListType(text);
    case 'listMapKey':
      return { ...schema, listMapKeys: [...(schema.listMapKeys ?? []), text] };
    case 'validation': {
      const rule = compileExpression(text, VALIDATION_VARIABLES, budget);
      if (!['bool', 'dyn'].includes(rule.type)) throw new Fault('validation must give a boolean');
      return { ...schema, validations: [...(schema.validations ?? []), rule] };
    }
    default:
      throw new Fault(`unknown marker ${excerpt(name)}`);
  }
}

/** Refuses the list markers that an API server would refuse in the CRD. */
function checkListType({ listType, listMapKeys, items }: Schema): void {
  if ((listType === 'map') !== Boolean(listMapKeys)) throw new Fault('listType=map and listMapKey go together');
  for (const name of listMapKeys ?? []) {
    const key = items?.fields?.get(name);
    if (!key || ['array', 'object'].includes(key.type) || !(key.required || 'default' in key.keywords)) {
      throw new Fault(
        `listMapKey ${excerpt(name)} must name a scalar field of the items that is required or has a default`,
      );
    }
  }
}

export function withMarkers(schema: Schema, text: string, budget: Budget): Schema {
  budget.spend(2 * text.length);
  const marked = withSentences(wordsOf(text)).reduce((current, word) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    if (name === undefined || value === undefined)
      throw new Fault(
        `"${excerpt(word)}" is not a marker; write name=value, with double quotes around a value that has spaces`,
      );
    return withMarker(current, name, unquoted(value), budget);
  }, schema);
  checkListType(marked);
  return marked;
}
