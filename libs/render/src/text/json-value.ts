// JSON.parse is several times faster than a YAML parser, but it keeps the last of two keys, rounds large integers and
// reads one value only. A scan beforehand finds those faults, and where the value ends.
import { MASK, type Json } from '@plumbline/model';
import { duplicateKey, INEXACT_NUMBER, MASKED_VALUE, TextFault, type InputLimits, type Parsed } from './document';
import { exactInteger } from './scalars';

const NUMBER = /-?\d+([.eE][-+.\deE]*)?/y;

interface Scan {
  end: number;
  itemStarts: number[];
  fault?: TextFault;
}

function closingQuote(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let before = quote - 1;
    while (text[before] === '\\') before--;
    if ((quote - before) % 2 === 1) return quote;
  }
  return text.length;
}

function keyOf(quoted: string): string {
  return quoted.includes('\\') ? (JSON.parse(quoted) as string) : quoted.slice(1, -1);
}

/** Undefined where the brackets do not close within the depth limit. */
function scan(text: string, start: number, { maxDepth }: InputLimits): Scan | undefined {
  const open: (Set<string> | undefined)[] = [];
  const itemStarts: number[] = [];
  let expectsKey = false;
  let inItems = false;
  let fault: TextFault | undefined;
  for (let at = start; at < text.length; at++) {
    const char = text[at]!;
    if (char === ' ') continue;
    if (char === '"') {
      const end = closingQuote(text, at);
      const keys = expectsKey ? open.at(-1) : undefined;
      if (keys) {
        const key = keyOf(text.slice(at, end + 1));
        if (keys.has(key)) fault ??= new TextFault('Unparsable', at, duplicateKey(key));
        if (open.length === 1) inItems = key === 'items';
        keys.add(key);
      } else if (end - at - 1 === MASK.length && text.startsWith(MASK, at + 1)) {
        fault ??= new TextFault('Invalid', at, `this value ${MASKED_VALUE}`);
      }
      expectsKey = false;
      at = end;
    } else if (char === '{' || char === '[') {
      if (inItems && open.length === 2) itemStarts.push(at);
      if (open.push(char === '{' ? new Set() : undefined) > maxDepth) return undefined;
      expectsKey = true;
    } else if (char === '}' || char === ']') {
      open.pop();
      if (open.length === 0) return { end: at + 1, itemStarts, fault };
    } else if (char === ',') {
      expectsKey = true;
    } else if (char >= '0' && char <= '9') {
      NUMBER.lastIndex = at;
      const [number, fraction] = NUMBER.exec(text)!;
      const isKept = fraction ? Number.isFinite(Number(number)) : number.length < 16 || exactInteger(number) >= 0;
      if (!isKept) fault ??= new TextFault('Invalid', at, INEXACT_NUMBER);
      at += number.length - 1;
    }
  }
  return undefined;
}

/** The JSON object or array at `start`, or undefined where the text there is none: it may still be YAML. */
export function readJsonValue(
  text: string,
  start: number,
  limits: InputLimits,
): (Parsed & { end: number }) | undefined {
  try {
    const found = scan(text, start, limits);
    if (!found) return undefined;
    const value = JSON.parse(text.slice(start, found.end)) as Json;
    if (found.fault) throw found.fault;
    return { value, start, end: found.end, itemStarts: found.itemStarts };
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
