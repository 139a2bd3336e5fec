// A call's one request message, read from its HTTP/2 stream. grpc-js would hold a whole message before anyone knows who
// sends it, and for as long as that takes.
import type { ServerHttp2Stream } from 'node:http2';
import { pipeline } from 'node:stream';
import { createUnzip } from 'node:zlib';
import { tooLarge } from '@plumbline/control';
import { Problem } from '@plumbline/model';

/** Before each message, gRPC sends one byte that says whether it is compressed, and four for its length. */
const PREFIX_BYTES = 5;

/**
 * Returns a call's HTTP/2 stream, and stops grpc-js from reading it. This relies on private fields of grpc-js, so the
 * gRPC tests fail if an upgrade moves them.
 */
export function takeStream(call: object): ServerHttp2Stream {
  const { stream } = (call as { call: { stream: ServerHttp2Stream } }).call;
  return stream.removeAllListeners('data');
}

/** The bytes of the first message, with its prefix as a chunk of its own. */
async function* frameOf(stream: ServerHttp2Stream, maxBytes: number): AsyncGenerator<Buffer, void> {
  let prefix = Buffer.alloc(0);
  let left = 0;
  for await (let chunk of stream.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    const missing = PREFIX_BYTES - prefix.length;
    if (missing > 0) {
      prefix = Buffer.concat([prefix, chunk.subarray(0, missing)]);
      if (prefix.length < PREFIX_BYTES) continue;
      [left, chunk] = [prefix.readUInt32BE(1), chunk.subarray(missing)];
      if (left > maxBytes) throw tooLarge(maxBytes, 'the request');
      yield prefix;
    }
    yield chunk.subarray(0, left);
    left -= chunk.length;
    if (left <= 0) return;
  }
  throw new Problem('Unparsable', 'the request ended before its message did');
}

/** Yields the message in chunks as they arrive, and decompresses it where need be. */
export async function* messageChunks(stream: ServerHttp2Stream, maxBytes: number): AsyncGenerator<Buffer, void> {
  const frame = frameOf(stream, maxBytes);
  try {
    const { value: prefix } = await frame.next();
    // The last stream of a pipeline throws what went wrong anywhere in it.
    yield* prefix?.[0] ? (pipeline(frame, createUnzip(), () => {}) as AsyncIterable<Buffer>) : frame;
  } catch (error) {
    throw error instanceof Problem ? error : new Problem('Unparsable', 'the request is cut off, or badly compressed');
  }
}
