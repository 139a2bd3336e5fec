import { once } from 'node:events';
import { STATUS_CODES } from 'node:http';
import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { isObject, PROBLEM_STATUS, type HistoryEntry, type Problem } from '@plumbline/model';
import type { FastifyReply } from 'fastify';
import type { StreamFormat } from './stream-formats';

const CHUNK_LENGTH = 256 * 1024;

/** These fields may hold long lists, so they are turned into JSON item by item. */
const LONG_FIELDS = new Set(['items', 'leftBehind', 'spec', 'manifests']);

function* jsonPieces(value: unknown): Generator<string> {
  if (Array.isArray(value)) {
    yield '[';
    for (const [index, item] of value.entries()) yield (index > 0 ? ',' : '') + JSON.stringify(item);
    yield ']';
  } else if (isObject(value)) {
    yield '{';
    const entries = Object.entries(value).filter(([, inner]) => inner !== undefined);
    for (const [index, [name, inner]] of entries.entries()) {
      yield `${index > 0 ? ',' : ''}${JSON.stringify(name)}:`;
      yield* LONG_FIELDS.has(name) ? jsonPieces(inner) : [JSON.stringify(inner)];
    }
    yield '}';
  } else {
    yield JSON.stringify(value);
  }
}

/** The text of `JSON.stringify`, in chunks. Only the last is shorter than CHUNK_LENGTH. */
export async function* jsonChunks(value: unknown): AsyncGenerator<string, void> {
  let chunk = '';
  for (const piece of jsonPieces(value)) {
    chunk += piece;
    if (chunk.length < CHUNK_LENGTH) continue;
    yield chunk;
    chunk = '';
    await setImmediate(); // With a fast client no write waits, so only this lets other work run.
  }
  yield chunk;
}

export async function sendJson(reply: FastifyReply, status: number, output: unknown): Promise<void> {
  if (isObject(output) && typeof output.etag === 'string') reply.header('etag', output.etag);
  reply.status(status).type('application/json; charset=utf-8');
  const chunks = jsonChunks(output);
  const { value: first = '' } = await chunks.next();
  if (first.length < CHUNK_LENGTH) return reply.send(first);
  const whole = Readable.from(chunks, { highWaterMark: 1 });
  whole.unshift(first);
  return reply.send(whole);
}

export function sendProblem(reply: FastifyReply, { code, message, errors, retryAfterSeconds }: Problem): void {
  const status = PROBLEM_STATUS[code];
  if (retryAfterSeconds) reply.header('retry-after', retryAfterSeconds);
  if (code === 'Unauthenticated') reply.header('www-authenticate', 'Bearer');
  if (code === 'Timeout') reply.header('connection', 'close');
  const problem = { title: STATUS_CODES[status], status, detail: message, code, errors };
  void reply.status(status).type('application/problem+json').send(JSON.stringify(problem));
}

/** Writes at the client's pace, so that memory stays constant. */
export async function sendStream(
  reply: FastifyReply,
  format: StreamFormat,
  batches: AsyncIterable<HistoryEntry[]>,
  signal: AbortSignal,
): Promise<void> {
  const { raw } = reply.hijack();
  raw.writeHead(200, {
    'content-type': `${format.type}; charset=utf-8`,
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
    'x-accel-buffering': 'no',
  });
  raw.write(format.opening);
  try {
    for await (const batch of batches) if (!raw.write(format.write(batch))) await once(raw, 'drain', { signal });
    raw.end();
  } catch {
    // The status is already sent. A broken connection is what tells the client that an export is not whole.
    if (format.resumable) raw.end();
    else raw.destroy();
  }
}
