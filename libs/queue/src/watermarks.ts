// The newest revision that each composition has acted on. Kept outside Postgres, it shows a restored database to be behind.
import type { Redis } from 'ioredis';
import { z } from 'zod';
import { inTime } from './in-time';
import { Resender } from './resender';

/** A watermark outlasts its composition, since an old backup can bring that back. */
export const KEPT_SECONDS = 90 * 86_400;

const storedSchema = z.object({
  id: z.string(),
  generation: z.int(),
  hash: z.string(),
  deletion: z.string().nullable(),
  /** The `run_id` of the Redis process that was given the watermark. It is set only for one that was complete. */
  run: z.string().optional(),
});

export interface Watermark extends Omit<z.infer<typeof storedSchema>, 'run'> {
  /** No later revision has been acted on. A restart of Redis ends this, since it may have loaded a backup too. */
  isComplete: boolean;
}

const keyOf = (compositionId: string): string => `plumbline:watermark:${compositionId}`;

export class Watermarks {
  private readonly resender: Resender<Watermark>;
  /** The id of Redis' present run. It first settles when the first attempt to connect has ended, either way. */
  private run: Promise<string | undefined>;

  constructor(private readonly redis: Redis) {
    let settle: (run: typeof this.run | undefined) => void;
    this.run = new Promise((resolve) => (settle = resolve));
    redis.once('close', () => settle(undefined));
    redis.on('ready', () => {
      this.run = redis.info('server').then(
        (text) => /^run_id:(\w+)/m.exec(text)?.[1],
        () => undefined,
      );
      settle(this.run);
    });
    // The resender's listener must come after the one above. Otherwise it would resend watermarks with the old run's id.
    this.resender = new Resender(redis, (id, mark) => this.send(id, mark));
  }

  /** Undefined where Redis has none, or does not answer. */
  async read(compositionId: string): Promise<Watermark | undefined> {
    return this.resender.unsentOf(compositionId) ?? inTime(this.fetch(compositionId));
  }

  write(compositionId: string, mark: Watermark): void {
    this.resender.write(compositionId, mark);
  }

  private async fetch(compositionId: string): Promise<Watermark | undefined> {
    const present = await this.run;
    const text = this.redis.status === 'ready' && (await this.redis.get(keyOf(compositionId)));
    if (!text) return undefined;
    const { run, ...mark } = storedSchema.parse(JSON.parse(text));
    return { ...mark, isComplete: run !== undefined && run === present };
  }

  private async send(compositionId: string, mark: Watermark): Promise<void> {
    const { isComplete, ...rest } = mark;
    const run = await this.run;
    const text = JSON.stringify({ ...rest, run: isComplete ? run : undefined });
    await this.redis.set(keyOf(compositionId), text, 'EX', KEPT_SECONDS);
  }
}
