// What is recorded of a value that is too large to keep.
import { hash } from 'node:crypto';
import { canonicalJson } from './digest';
import type { Excerpt } from './drift-record';
import { isObject, type Json } from './json';
import { jsonBytes } from './json-bytes';

const MAX_KEPT_VALUE_BYTES = 16 * 1024;

/** A value as it is, and as it may be shown. Masking keeps the number of its lines. */
export interface Side {
  exact: Json;
  masked: Json;
}

const textOf = (value: Json): string => (typeof value === 'string' ? value : canonicalJson(value));

export function isLarge(value: Json): boolean {
  return (typeof value === 'string' ? Buffer.byteLength(value) : jsonBytes(value)) > MAX_KEPT_VALUE_BYTES;
}

/** A list has a line for each item, and a map one for each field. */
function linesOf(value: Json): string[] {
  if (Array.isArray(value)) return value.map(canonicalJson);
  if (!isObject(value)) return textOf(value).split('\n');
  return Object.entries(value).map(([name, inner]) => `${JSON.stringify(name)}: ${canonicalJson(inner)}`);
}

/** The positions of the lines that `other` lacks. Where lines only moved, those that it has in another place. */
function differing(lines: string[], other: string[]): number[] {
  const unmatched = new Map<string, number>();
  other.forEach((line, at) => line !== lines[at] && unmatched.set(line, (unmatched.get(line) ?? 0) + 1));
  const displaced = [...lines.keys()].filter((at) => lines[at] !== other[at]);
  const lacking = displaced.filter((at) => {
    const left = unmatched.get(lines[at]!) ?? 0;
    unmatched.set(lines[at]!, left - 1);
    return left <= 0;
  });
  return lacking.length || lines.length !== other.length ? lacking : displaced;
}

/** Size and digest are those of the masked value, so they confirm no guess at a password in it. */
export function excerptOf({ exact, masked }: Side, other: Json | undefined): Excerpt {
  const text = textOf(masked);
  const shown = linesOf(masked);
  const positions = differing(linesOf(exact), other === undefined ? [] : linesOf(other));
  const lines: Excerpt['lines'] = [];
  let room = MAX_KEPT_VALUE_BYTES - 200;
  for (const at of positions) {
    const line = { number: at + 1, text: shown[at] ?? '' };
    if (line.text.length + 20 > room) continue;
    const bytes = jsonBytes(line) + 1;
    if (bytes > room) continue;
    room -= bytes;
    lines.push(line);
  }
  const omittedLines = positions.length - lines.length;
  return { bytes: Buffer.byteLength(text), sha256: hash('sha256', text), lines, omittedLines };
}
