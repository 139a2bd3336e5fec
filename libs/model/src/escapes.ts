// Reads a message as it was before JSON or Go's `%q` escaped it, and remembers where each character came from.

export interface Reading {
  text: string;
  /** For each character, and for the end, its position in the message. */
  origins: Uint32Array;
}

/** A webhook may quote JSON, and the API server may quote the webhook. */
const MAX_LAYERS = 3;
const REPLACEMENT = '\ufffd';
const CONTROLS: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const ESCAPE = /\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|[abfnrtv"'/\\])|\ufffd/g;

/** Go and JavaScript count the bytes that are not UTF-8 differently, so a run of them stands as one character. */
export function withOneReplacement(text: string): string {
  return text.replace(/\ufffd+/g, REPLACEMENT);
}

function characterOf(escape: string): string {
  const letter = escape[1];
  if (letter === undefined) return escape;
  if (escape.length === 2) return CONTROLS[letter] ?? letter;
  const code = parseInt(escape.slice(2), 16);
  return letter === 'x' && code > 0x7f ? REPLACEMENT : String.fromCodePoint(code);
}

function unescaped(outer: Reading): Reading {
  const origins = new Uint32Array(outer.origins.length);
  let read = 0;
  let written = 0;
  let previous = '';
  const text = outer.text.replace(ESCAPE, (escape, at: number) => {
    const character = characterOf(escape);
    const continuesRun = character === REPLACEMENT && previous === REPLACEMENT && at === read;
    const shown = continuesRun ? '' : character;
    while (read < at) origins[written++] = outer.origins[read++]!;
    origins.fill(outer.origins[at]!, written, written + shown.length);
    written += shown.length;
    read += escape.length;
    previous = character;
    return shown;
  });
  origins.set(outer.origins.subarray(read), written);
  return { text, origins: origins.subarray(0, text.length + 1) };
}

/** The message itself, and then with one more layer of escapes undone each time. */
export function readingsOf(text: string): Reading[] {
  const readings: Reading[] = [{ text, origins: new Uint32Array(text.length + 1).map((_, at) => at) }];
  while (readings.length <= MAX_LAYERS) {
    const outer = readings.at(-1)!;
    const inner = unescaped(outer);
    if (inner.text === outer.text) break;
    readings.push(inner);
  }
  return readings;
}
