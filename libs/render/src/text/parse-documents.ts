import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import {
  locationOf,
  refusalAt,
  TextFault,
  tooManyChildren,
  type Document,
  type InputLimits,
  type Parsed,
} from './document';
import { readJsonValue } from './json-value';
import { yamlEvents, type ParseBudget } from './yaml-events';
import { DEFAULT_MAX_ALIAS_BYTES, YamlValues } from './yaml-values';

const MAX_REPARSED_CHARACTERS = 16_000_000;

/** Gives the line of each position in a text. It is quick while positions only grow. */
function lineFinder(text: string, firstLine: number): (position: number) => number {
  let line = firstLine;
  let lineEnd = text.indexOf('\n');
  return (position) => {
    for (; lineEnd >= 0 && lineEnd < position; line++) lineEnd = text.indexOf('\n', lineEnd + 1);
    return line;
  };
}

/** The position of the first character from `from` on that is neither space nor part of a comment. */
function contentStart(text: string, from: number): number {
  const content = /[^ \t\n]/g;
  content.lastIndex = from;
  for (let found = content.exec(text); found; found = content.exec(text)) {
    if (found[0] !== '#') return found.index;
    content.lastIndex = text.indexOf('\n', found.index) + 1 || text.length;
  }
  return text.length;
}

/** Cuts the text before each `---`, so that the parser holds one document at a time. */
function* sectionsOf(text: string): Generator<{ start: number; end: number }> {
  let start = 0;
  const first = contentStart(text, 0);
  for (const { index } of text.matchAll(/\n---(?=[ \t\n]|$)/g)) {
    // Comments and directives above the first `---` belong to the first document.
    if (index < first || (start === 0 && text[first] === '%' && !/^[^%#\n]/m.test(text.slice(first, index)))) continue;
    yield { start, end: index + 1 };
    start = index + 1;
  }
  yield { start, end: text.length };
}

/** Files that were joined may bring a byte order mark each. */
function normalized(text: string): string {
  return text.replace(/\r\n?/g, '\n').replace(/(?<=^|\n)\ufeff/g, '');
}

function decoded(bytes: Uint8Array): string {
  const encoding = getBOMEncoding(bytes) ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const [before = ''] = normalized(new TextDecoder(encoding).decode(bytes)).split('\ufffd', 1);
    const location = locationOf({
      document: [...sectionsOf(before)].length,
      line: lineFinder(before, 1)(before.length),
    });
    throw refusalAt(location, 'Unparsable', `these bytes are not ${encoding.toUpperCase()}; save the file as UTF-8`);
  }
}

/** A section holds YAML, or JSON values one after another. */
function* valuesOf(source: { text: string }, limits: InputLimits, budget: ParseBudget): Generator<Parsed> {
  const { text } = source;
  const opensJson = (at: number): boolean => text[at] === '{' || text[at] === '[';
  let at = contentStart(text, /^---(?:\s|$)/.test(text) ? 3 : 0);
  if (at === text.length) return yield { value: null, start: 0, itemStarts: [] };
  let yamlStart = 0;
  while (opensJson(at)) {
    const json = readJsonValue(text, at, limits);
    const next = json && contentStart(text, json.end);
    if (!json || !next || (next < text.length && !opensJson(next))) break;
    yield json;
    if (next === text.length) return;
    at = yamlStart = next;
  }
  // Blanked rather than cut off, so that positions and lines stay.
  source.text = text.slice(0, yamlStart).replace(/[^\n]/g, ' ') + text.slice(yamlStart);
  if (!source.text.endsWith('\n')) source.text += '\n';
  const events = yamlEvents(source, limits, budget);
  yield* new YamlValues(source.text, events, limits, budget).documents();
}

/** Reads YAML or JSON as kubectl would. Empty documents are counted, and left out. */
export function parseDocuments(input: Uint8Array | string, limits: InputLimits): Document[] {
  const text = normalized(typeof input === 'string' ? input : decoded(input));
  const budget = { aliases: limits.maxAliasBytes ?? DEFAULT_MAX_ALIAS_BYTES, reparsing: MAX_REPARSED_CHARACTERS };
  const lineInBody = lineFinder(text, 1);
  const documents: Document[] = [];
  let document = 1;
  for (const { start, end } of sectionsOf(text)) {
    const source = { text: text.slice(start, end) };
    let lines = { of: source.text, at: lineFinder(source.text, lineInBody(start)) };
    const lineAt = (position: number): number => {
      if (lines.of !== source.text) lines = { of: source.text, at: lineFinder(source.text, lineInBody(start)) };
      return lines.at(Math.min(position, source.text.length - 1));
    };
    try {
      for (const { value, start: position, itemStarts } of valuesOf(source, limits, budget)) {
        if (value !== null) {
          if (documents.length >= limits.maxChildren)
            throw new TextFault('TooLarge', position, tooManyChildren(limits));
          const line = lineAt(position);
          documents.push({
            value,
            document,
            line,
            ...(itemStarts.length > 0 && { itemLines: itemStarts.map(lineAt) }),
          });
        }
        document++;
      }
    } catch (error) {
      if (!(error instanceof TextFault)) throw error;
      throw refusalAt(locationOf({ document, line: lineAt(error.position) }), error.code, error.message);
    }
  }
  return documents;
}
