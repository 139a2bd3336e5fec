// A long list as one JSON text a line, so that it can be written and read in slices.
import { canonicalJson } from './digest';
import { mapPaced } from './pacing';

export function toJsonLines(values: readonly unknown[]): Promise<Buffer[]> {
  return mapPaced(values, (value) => Buffer.from(`${canonicalJson(value)}\n`));
}

function* linesOf(bytes: Buffer): Generator<string> {
  for (let start = 0, end; (end = bytes.indexOf('\n', start)) >= 0; start = end + 1) {
    yield bytes.toString('utf8', start, end);
  }
}

export function fromJsonLines(bytes: Uint8Array): Promise<unknown[]> {
  const lines = linesOf(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength));
  return mapPaced(lines, (line): unknown => JSON.parse(line));
}
