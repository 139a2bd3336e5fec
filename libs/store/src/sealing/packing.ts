// Long lists of values as compressed, sealed JSON lines. No step handles the whole text on the event loop.
import { createHmac } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { fromJsonLines, mapPaced, toJsonLines } from '@plumbline/model';
import type { Database } from '../database';
import { hashKeyOf } from './hash-key';

const ZLIB_OPTIONS = { level: 1, chunkSize: 256 * 1024 };

export interface Packed {
  /** Equal for equal values, and keyed, so that it confirms no guess of a Secret. */
  hash: string;
  seal(context: string): Buffer<ArrayBuffer>;
}

export async function pack(db: Database, values: readonly unknown[]): Promise<Packed> {
  const lines = await toJsonLines(values);
  const hmac = createHmac('sha256', await hashKeyOf(db));
  await mapPaced(lines, (line) => hmac.update(line));
  const compressed = await promisify(gzip)(Buffer.concat(lines), ZLIB_OPTIONS);
  return { hash: hmac.digest('base64url'), seal: (context) => db.cipher.seal(compressed, context) };
}

export async function unpack(db: Database, sealed: Uint8Array, context: string): Promise<unknown[]> {
  // Most specs are small, and a full chunk for each would keep the garbage collector busy.
  const chunkSize = Math.min(sealed.length * 8, ZLIB_OPTIONS.chunkSize);
  return fromJsonLines(await promisify(gunzip)(db.cipher.open(sealed, context), { chunkSize }));
}
