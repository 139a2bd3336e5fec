import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '@plumbline/model';
import { refusal } from '../failure';

export const STDIN = '-';

export async function readBytes(path: string): Promise<Buffer> {
  try {
    return await (path === STDIN ? buffer(process.stdin) : readFile(path));
  } catch (error) {
    throw refusal(`Cannot read ${path}: ${messageOf(error).replace(/^\w+: |, \w+( '.*')?$/g, '')}.`, 'Check the path.');
  }
}

/** UTF-8 or, with a byte order mark, UTF-16. */
export async function readText(path: string): Promise<string> {
  const bytes = await readBytes(path);
  const { getBOMEncoding, TextDecoder } = await import('@exodus/bytes/encoding.js');
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw refusal(`${path} holds bytes that are not UTF-8.`, 'Save it as UTF-8, and run this again.');
  }
}
