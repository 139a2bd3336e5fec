// Strings and patterns. Some replace the library's own, whose cost has no bound.
import { Fault } from './budget';
import { compileRegex, hasMatch, matchesOf } from './regex';
import type { FunctionTable } from './function-table';
import { budget, reserveText } from './meter';
import { jsonOf } from './value';

/** Charges for a search of `text`, which may compare all of `part` at every position, and returns the text. */
function searched(text: string, part: string): string {
  budget().spend((text.length * Math.min(part.length, text.length)) / 64);
  return text;
}

function position(index: bigint, text: { length: number }): number {
  if (index < 0 || index > text.length) throw new Fault(`the index ${index} is out of range`);
  return Number(index);
}

function split(text: string, separator: string, limit = -1n): string[] {
  if (separator === '') budget().spend(text.length);
  else budget().spend(text.length / 8);
  const parts = separator === '' ? [...text] : searched(text, separator).split(separator);
  if (limit < 0 || parts.length <= limit) return parts;
  const whole = Number(limit) - 1;
  return whole < 0 ? [] : [...parts.slice(0, whole), parts.slice(whole).join(separator)];
}

function join(parts: unknown[], separator = ''): string {
  if (!parts.every((part) => typeof part === 'string')) throw new Fault('join() needs a list of strings');
  reserveText(parts.reduce((sum, part) => sum + part.length + separator.length, 0));
  return parts.join(separator);
}

function replace(text: string, old: string, replacement: string, limit = -1n): string {
  if (old !== '') return join(split(text, old, limit < 0 ? limit : limit + 1n), replacement);
  const pieces = ['', ...split(text, ''), ''];
  const cut = limit < 0 ? pieces.length : Number(limit) + 1;
  return join(pieces.slice(0, cut), replacement) + pieces.slice(cut).join('');
}

function findAll(text: string, pattern: string, limit = -1n): string[] {
  const found: string[] = [];
  for (const match of matchesOf(compileRegex(pattern, budget()), text, budget())) {
    if (found.length === Number(limit)) break;
    found.push(match);
  }
  return found;
}

function formatOne(verb: string, precision: string | undefined, value: unknown): string {
  if (verb === 'd' && typeof value === 'bigint') return String(value);
  if (verb === 'x' && typeof value === 'bigint') return value.toString(16);
  if (verb === 'x' && (typeof value === 'string' || value instanceof Uint8Array)) {
    return Buffer.from(value).toString('hex');
  }
  if (verb === 'f' && (typeof value === 'number' || typeof value === 'bigint')) {
    return Number(value).toFixed(Number(precision ?? 6));
  }
  if (verb === 's') {
    const plain = value instanceof Uint8Array ? Buffer.from(value).toString() : jsonOf(value, budget());
    if (plain === null || (plain !== undefined && typeof plain !== 'object')) return String(plain);
  }
  throw new Fault(`format() cannot write this argument as %${verb}; it has %s for scalars, %d, %f and %x`);
}

function format(text: string, values: unknown[]): string {
  let next = 0;
  return text.replace(/%(?:\.(\d\d?))?(.?)/gs, (_clause, precision: string | undefined, verb: string) => {
    budget().spend(4);
    const piece = verb === '%' ? '%' : formatOne(verb, precision, values[next++]);
    reserveText(piece.length);
    return piece;
  });
}

function changeCase(text: string, letters: RegExp, change: (run: string) => string): string {
  budget().spend(text.length / 2);
  return text.replace(letters, change);
}

const matches = (text: string, pattern: string): boolean => hasMatch(compileRegex(pattern, budget()), text, budget());

export const TEXT_FUNCTIONS: FunctionTable = {
  'string.charAt(int): string': (text: string, index: bigint) => text.charAt(position(index, text)),
  'string.contains(string): bool': (text: string, part: string) => searched(text, part).includes(part),
  'string.indexOf(string): int': (text: string, part: string) => BigInt(searched(text, part).indexOf(part)),
  'string.indexOf(string, int): int': (text: string, part: string, from: bigint) =>
    BigInt(searched(text, part).indexOf(part, position(from, text))),
  'string.lastIndexOf(string): int': (text: string, part: string) => BigInt(searched(text, part).lastIndexOf(part)),
  'string.lastIndexOf(string, int): int': (text: string, part: string, from: bigint) =>
    BigInt(searched(text, part).lastIndexOf(part, position(from, text))),
  'string.lowerAscii(): string': (text: string) => changeCase(text, /[A-Z]+/g, (run) => run.toLowerCase()),
  'string.upperAscii(): string': (text: string) => changeCase(text, /[a-z]+/g, (run) => run.toUpperCase()),
  'string.reverse(): string': (text: string) => split(text, '').reverse().join(''),
  'string.split(string): list': split,
  'string.split(string, int): list': split,
  'string.replace(string, string): string': replace,
  'string.replace(string, string, int): string': replace,
  'string.format(list): string': format,
  'list.join(): string': join,
  'list.join(string): string': join,
  'strings_quote(string): string': (text: string) => JSON.stringify(text),
  'matches(string, string): bool': matches,
  'string.matches(string): bool': matches,
  'string.find(string): string': (text: string, pattern: string) => findAll(text, pattern, 1n)[0] ?? '',
  'string.findAll(string): list': findAll,
  'string.findAll(string, int): list': findAll,
};
