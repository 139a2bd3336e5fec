// RE2 matches in linear time, but both compiling and matching grow with the size of the compiled program.
import { messageOf } from '@plumbline/model';
import { RE2JS } from 're2js';
import { Fault, type Budget } from './budget';

const MAX_PATTERN_LENGTH = 500;
const MAX_REPEAT = 1000;
const REPEAT = /\{(\d+)(?:,(\d*))?\}/g;
const IGNORES_CASE = /\(\?[a-zA-Z]*i/;
const BEYOND_ASCII = /\\[pP]|\\x\{|[^\0-\x7f]/;

/**
 * An upper bound on the size of the compiled program, known before compiling. A repeat such as `{5}` copies the atom
 * before it. After a group it may copy as much as the whole pattern so far.
 */
function programSizeOf(pattern: string): number {
  let size = pattern.length;
  for (const { 1: least, 2: most, index } of pattern.matchAll(REPEAT)) {
    const copies = Math.max(Number(least), Number(most ?? 0), 1);
    size = /(\)|\\E)$/.test(pattern.slice(0, index)) ? size * copies : size + 2 * copies;
  }
  return Math.min(size, pattern.length * MAX_REPEAT);
}

export function compileRegex(pattern: string, budget: Budget): RE2JS {
  if (pattern.length > MAX_PATTERN_LENGTH) throw new Fault(`a pattern has at most ${MAX_PATTERN_LENGTH} characters`);
  // RE2 folds a range one character at a time, and a range can span a million.
  if (IGNORES_CASE.test(pattern) && BEYOND_ASCII.test(pattern)) {
    throw new Fault('a pattern that ignores case may hold only ASCII, and no \\p or \\x{...}');
  }
  const unicodeClasses = pattern.split(/\\p/i).length - 1;
  budget.spend(150 + 40 * pattern.length + 5000 * unicodeClasses + 4 * programSizeOf(pattern));
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    throw new Fault(messageOf(error));
  }
}

/** The successive matches in `text`. Each search is charged for the whole rest of the text, which it may read. */
export function* matchesOf(regex: RE2JS, text: string, budget: Budget): Generator<string, undefined> {
  const matcher = regex.matcher(text);
  for (let position = 0; ; position = matcher.end()) {
    budget.spend(10 + ((text.length - position + 1) * regex.programSize()) / 2);
    if (!matcher.find()) return;
    yield matcher.group() ?? '';
  }
}

export function hasMatch(regex: RE2JS, text: string, budget: Budget): boolean {
  return !matchesOf(regex, text, budget).next().done;
}
