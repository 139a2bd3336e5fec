// The bodies that a replica has in memory. Only bytes that have come are counted, so a stalled upload reserves nothing.
import { Problem } from '@plumbline/model';
import { tooLarge } from './raw-body';

/** An upload never waits for memory before it has this many bytes. A socket's own buffers are as large. */
const FREE_BYTES = 64 * 1024;
const MIN_BYTES_PER_SECOND = 16 * 1024;
/** Tiny chunks cost far more than their bytes, so each run of this many is joined into one buffer. */
const CHUNKS_PER_BLOCK = 64;

export interface UploadLimits {
  /** Once a sender's uploads have this many bytes in memory, only its oldest goes on. */
  senderBytes: number;
  /** Once all uploads have more bytes than this in memory, the oldest unfinished ones are refused. */
  totalBytes: number;
  /** How long a sender may be silent, or how far it may fall behind MIN_BYTES_PER_SECOND. */
  patienceMs: number;
}

interface Sender {
  bytes: number;
  /** Oldest first. */
  uploads: Set<Upload>;
  waiting: Set<Upload>;
}

interface Upload {
  sender: Sender;
  bytes: number;
  refusal?: Problem;
  /** Ends the upload's wait for memory or for a chunk, so that it looks at its state again. */
  wake(): void;
}

export interface Receiving {
  /** The name of the sender whose share of memory the upload takes. */
  sender: string;
  maxBytes: number;
  /** The bytes count until this settles, since what is parsed from them takes memory too. */
  until: Promise<unknown>;
}

function mayGoOn(upload: Upload): boolean {
  const [oldest] = upload.sender.uploads;
  return upload.bytes <= FREE_BYTES || upload === oldest;
}

export class Uploads {
  private readonly senders = new Map<string, Sender>();
  /** Oldest first. */
  private readonly unfinished = new Set<Upload>();
  private bytes = 0;

  constructor(private readonly limits: UploadLimits) {}

  async receive(chunks: AsyncIterable<Uint8Array>, { sender: name, maxBytes, until }: Receiving): Promise<Buffer> {
    const sender = this.senders.get(name) ?? { bytes: 0, uploads: new Set(), waiting: new Set() };
    const upload: Upload = { sender, bytes: 0, wake() {} };
    this.senders.set(name, sender);
    sender.uploads.add(upload);
    this.unfinished.add(upload);
    void until.then(() => {
      this.drop(upload, new Problem('Unparsable', 'the request ended before its body did'));
      if (!sender.uploads.size && this.senders.get(name) === sender) this.senders.delete(name);
    });
    const iterator = chunks[Symbol.asyncIterator]();
    try {
      return await this.gather(upload, iterator, maxBytes);
    } finally {
      this.unfinished.delete(upload);
      iterator.return?.().catch(() => undefined); // Not awaited, since a read may still be out.
    }
  }

  private async gather(upload: Upload, iterator: AsyncIterator<Uint8Array>, maxBytes: number): Promise<Buffer> {
    const { patienceMs } = this.limits;
    const [blocks, latest]: [Uint8Array[], Uint8Array[]] = [[], []];
    for (let leftMs = patienceMs; ;) {
      await this.waitForMemory(upload);
      const start = performance.now();
      const chunk = await this.nextChunk(upload, iterator, leftMs);
      if (upload.refusal) throw upload.refusal;
      if (!chunk) return Buffer.concat([...blocks, ...latest]);
      if (upload.bytes + chunk.length > maxBytes) throw tooLarge(maxBytes);
      const earnedMs = (chunk.length / MIN_BYTES_PER_SECOND) * 1000;
      leftMs = Math.min(patienceMs, leftMs - (performance.now() - start) + earnedMs);
      if (latest.push(chunk) === CHUNKS_PER_BLOCK) blocks.push(Buffer.concat(latest.splice(0)));
      this.count(upload, chunk.length);
      this.refuseExcess(upload);
    }
  }

  /**
   * Waits until the sender has memory to spare. Its oldest upload never waits, so its uploads cannot all be waiting for
   * each other.
   */
  private async waitForMemory(upload: Upload): Promise<void> {
    const { sender } = upload;
    while (!upload.refusal && sender.bytes >= this.limits.senderBytes && !mayGoOn(upload)) {
      sender.waiting.add(upload);
      await new Promise<void>((resolve) => (upload.wake = resolve));
      sender.waiting.delete(upload);
    }
    if (upload.refusal) throw upload.refusal;
  }

  /** Gives undefined at the end of the body, and if the upload is refused meanwhile. */
  private nextChunk(upload: Upload, iterator: AsyncIterator<Uint8Array>, ms: number): Promise<Uint8Array | undefined> {
    const giveUp = (): void => this.drop(upload, new Problem('Timeout', 'the body came too slowly: send it again'));
    const timer = setTimeout(giveUp, Math.max(ms, 0));
    return new Promise<Uint8Array | undefined>((resolve, reject) => {
      upload.wake = () => resolve(undefined);
      iterator.next().then(({ done, value }) => resolve(done ? undefined : value), reject);
    }).finally(() => clearTimeout(timer));
  }

  private count(upload: Upload, bytes: number): void {
    upload.bytes += bytes;
    upload.sender.bytes += bytes;
    this.bytes += bytes;
  }

  /**
   * Refuses uploads until the total fits, oldest first, since those are the slow ones. `growing` is spared while it is
   * small, so that a request such as a pause gets through.
   */
  private refuseExcess(growing: Upload): void {
    for (const upload of this.unfinished) {
      if (this.bytes <= this.limits.totalBytes) return;
      if (upload === growing && upload.bytes <= FREE_BYTES) continue;
      this.drop(upload, new Problem('TooManyRequests', 'too many large bodies are on their way: try again', [], 5));
    }
  }

  private drop(upload: Upload, refusal: Problem): void {
    const { sender } = upload;
    if (!sender.uploads.delete(upload)) return;
    this.unfinished.delete(upload);
    this.count(upload, -upload.bytes);
    upload.refusal = refusal;
    upload.wake();
    for (const waiting of sender.waiting) waiting.wake();
  }
}
