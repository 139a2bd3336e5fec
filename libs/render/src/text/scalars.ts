// What an unquoted scalar means to kubectl, whose YAML is neither 1.1 nor 1.2: `no` is false and `0644` is 420, but
// `1:20` and `2026-01-31` are text.
import type { Scalar } from '@plumbline/model';

const spelled = (value: Scalar, words: string): [string, Scalar][] => words.split(' ').map((word) => [word, value]);

const WORDS = new Map([
  ...spelled(true, 'y Y yes Yes YES on On ON true True TRUE'),
  ...spelled(false, 'n N no No NO off Off OFF false False FALSE'),
  ...spelled(null, ' ~ null Null NULL'),
  ...spelled(NaN, '.nan .NaN .NAN .inf .Inf .INF +.inf +.Inf +.INF -.inf -.Inf -.INF'),
]);

const INTEGER = /^[-+]?(?:0x[\da-f]+|0o[0-7]+|0b[01]+|\d+)$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const LEADING_POINT = /^\.\d(?:_?\d)*(?:e[-+]?\d(?:_?\d)*)?$/i;

/** NaN where the digits would not come out of JSON as they went in. */
export function exactInteger(text: string): number {
  const digits = text.replace(/^[-+]/, '').replace(/^0(?=[0-7]+$)/, '0o');
  const size = Number(digits);
  const isExact = Number.isSafeInteger(size) || (size < 1e21 && String(size) === String(BigInt(digits)));
  if (!isExact) return NaN;
  return text.startsWith('-') ? 0 - size : size;
}

/** NaN stands for any number that cannot be kept. */
export function plainScalar(text: string): Scalar {
  const word = text.length <= 5 ? WORDS.get(text) : undefined;
  if (word !== undefined) return word;
  if (!/^[-+\d]/.test(text) && !(text.length < 400 && LEADING_POINT.test(text))) return text;
  const bare = text.replaceAll('_', '');
  if (INTEGER.test(bare)) return exactInteger(bare);
  return FLOAT.test(bare) && Number.isFinite(Number(bare)) ? Number(bare) : text;
}

/** A number or a boolean only where nothing of its spelling is lost by that. */
export function spelledScalar(text: string): Scalar {
  const value = plainScalar(text);
  const isExact = typeof value === 'boolean' || Number.isSafeInteger(value);
  return value === null || (isExact && String(value) === text.toLowerCase()) ? value : text;
}
