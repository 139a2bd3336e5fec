import { PassThrough } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { Uploads } from './uploads';

const KIB = 1024;
const LIMITS = { senderBytes: 256 * KIB, totalBytes: 1024 * KIB, patienceMs: 60_000 };

/** An upload that the test feeds. `outcome` is its size, or the code of its refusal. */
function begin(uploads: Uploads, sender: string) {
  const stream = new PassThrough({ objectMode: true });
  let release!: () => void;
  const until = new Promise<void>((resolve) => (release = resolve));
  const upload = {
    outcome: undefined as number | string | undefined,
    release,
    async send(...kibibytes: number[]) {
      for (const size of kibibytes) stream.write(Buffer.alloc(size * KIB));
      await setImmediate();
    },
    async end() {
      stream.end();
      await setImmediate();
    },
  };
  uploads.receive(stream, { sender, maxBytes: 512 * KIB, until }).then(
    ({ length }) => (upload.outcome = length / KIB),
    ({ code }) => (upload.outcome = code),
  );
  return upload;
}

test('a sender that holds its share waits with its large uploads, and nobody else does', async () => {
  const uploads = new Uploads(LIMITS);
  const [stalled, large, small, other] = ['a', 'a', 'a', 'b'].map((sender) => begin(uploads, sender));
  await stalled.send(300);
  for (const upload of [large, other]) await upload.send(100, 100);
  await small.send(1);
  for (const upload of [large, small, other]) await upload.end();
  expect([large.outcome, small.outcome, other.outcome]).toEqual([undefined, 1, 200]);
  for (const upload of [stalled, small, other]) upload.release();
  await setImmediate();
  expect(large.outcome).toBe(200);
});

test('once memory is full, the oldest unfinished upload makes room', async () => {
  const uploads = new Uploads(LIMITS);
  const all = ['a', 'b', 'c'].map((sender) => begin(uploads, sender));
  for (const upload of all) await upload.send(400);
  await all[2].end();
  expect(all.map(({ outcome }) => outcome)).toEqual(['TooManyRequests', undefined, 400]);
  for (const upload of all) upload.release();
});

test('whatever the order of their chunks, all uploads of one sender arrive whole', async () => {
  const steps = fc.array(fc.tuple(fc.nat(3), fc.integer({ min: 1, max: 40 })), { maxLength: 12 });
  const arrives = fc.asyncProperty(steps, async (chunks) => {
    const uploads = new Uploads({ ...LIMITS, senderBytes: 70 * KIB });
    const all = [0, 1, 2, 3].map(() => begin(uploads, 'a'));
    const sizes = [0, 0, 0, 0];
    for (const [index, size] of chunks) {
      sizes[index] += size;
      await all[index].send(size);
    }
    for (const upload of all) {
      await upload.end();
      upload.release();
    }
    expect(all.map(({ outcome }) => outcome)).toEqual(sizes);
  });
  await fc.assert(arrives, { seed: 1, numRuns: 50 });
});
