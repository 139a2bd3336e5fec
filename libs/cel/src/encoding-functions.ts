// Encodings, hashes, and the seeded values that kro derives from them.
import { hash } from 'node:crypto';
import { canonicalJson, type Json } from '@plumbline/model';
import { Fault } from './budget';
import type { FunctionTable } from './function-table';
import { budget, reserveText } from './meter';
import { celOf, jsonOf } from './value';

const ALPHABET = '0123456789abcdefghijklmnopqrstuvwxyz';

function digest(algorithm: string, text: string): Buffer {
  budget().spend(30);
  return hash(algorithm, text, 'buffer');
}

/** The hash is kept in two 32-bit halves, since a bigint for each byte would be slow. The prime is 2^40 + 0x1b3. */
function fnv64a(text: string): Buffer {
  budget().spend(text.length / 4);
  let [high, low] = [0xcbf29ce4, 0x84222325];
  for (const byte of Buffer.from(text)) {
    low = (low ^ byte) >>> 0;
    const product = low * 0x1b3;
    high = (Math.imul(high, 0x1b3) + Math.floor(product / 2 ** 32) + (low << 8)) >>> 0;
    low = product >>> 0;
  }
  const result = Buffer.alloc(8);
  result.writeUInt32BE(high);
  result.writeUInt32BE(low, 4);
  return result;
}

function decodeBase64(text: string): Buffer {
  const bytes = Buffer.from(text, 'base64');
  const bare = (encoded: string): string => encoded.replace(/[\r\n=]/g, '');
  if (bare(bytes.toString('base64')) !== bare(text)) throw new Fault('the text is not base64');
  return bytes;
}

/**
 * JSON as Go writes it, with sorted keys and escaped `<`, `>` and `&`, so that a hash of the text is the same as in
 * kro.
 */
function marshal(value: unknown): string {
  const before = budget().spent;
  const json = jsonOf(value, budget());
  // Writing the text costs as much again as the conversion did.
  budget().spend(budget().spent - before);
  return canonicalJson(json).replace(/[<>&\u2028\u2029]/g, (character) => {
    budget().spend(2);
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  });
}

function unmarshal(text: string): unknown {
  budget().spend(text.length / 2);
  let parsed: Json;
  try {
    parsed = JSON.parse(text) as Json;
  } catch {
    throw new Fault('the text is not JSON');
  }
  return celOf(parsed, budget());
}

function seededInt(least: bigint, above: bigint, seed: string): bigint {
  if (least >= above) throw new Fault('random.seededInt() needs a minimum below its maximum');
  return least + (digest('sha256', seed).readBigUInt64BE() % (above - least));
}

function seededString(length: bigint, seed: string): string {
  if (length <= 0) throw new Fault('random.seededString() needs a length above 0');
  reserveText(Number(length));
  const bytes = digest('sha256', seed);
  const period = Array.from({ length: 8 }, (_, i) => ALPHABET[bytes.readUInt32BE(4 * i) % ALPHABET.length]);
  return ''.padEnd(Number(length), period.join(''));
}

export const ENCODING_FUNCTIONS: FunctionTable = {
  'base64_encode(bytes): string': (bytes: Uint8Array) => Buffer.from(bytes).toString('base64'),
  'base64_decode(string): bytes': decodeBase64,
  'hash_sha256(string): bytes': (text: string) => digest('sha256', text),
  'hash_md5(string): bytes': (text: string) => digest('md5', text),
  'hash_fnv64a(string): bytes': fnv64a,
  'json_marshal(dyn): string': marshal,
  'json_unmarshal(string): dyn': unmarshal,
  'random_seededInt(int, int, string): int': seededInt,
  'random_seededString(int, string): string': seededString,
};
