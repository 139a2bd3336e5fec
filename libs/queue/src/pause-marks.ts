// The pauses that are in force. Kept outside Postgres, they outlast a restore of a backup that is older than they are.
import type { Redis } from 'ioredis';
import { inTime } from './in-time';
import { Resender } from './resender';
import { KEPT_SECONDS } from './watermarks';

export interface PauseTerm {
  setAt: Date;
  until: Date | null;
}

const keyOf = (subjectId: string): string => `plumbline:pause:${subjectId}`;

/** A subject is a workspace or a composition. */
export class PauseMarks {
  private readonly resender: Resender<PauseTerm | undefined>;
  /** Settles when the first attempt to connect has ended, either way. */
  private readonly tried: Promise<unknown>;

  constructor(private readonly redis: Redis) {
    this.tried = new Promise((resolve) => redis.once('ready', resolve).once('close', resolve));
    this.resender = new Resender(redis, (id, term) => this.send(id, term));
  }

  /** When the subject's pause was set. Undefined where Redis knows of none, or does not answer. */
  read(subjectId: string): Promise<Date | undefined> {
    return inTime(this.fetch(subjectId));
  }

  /** Without a term, the pause has ended. */
  write(subjectId: string, term?: PauseTerm): void {
    this.resender.write(subjectId, term);
  }

  private async fetch(subjectId: string): Promise<Date | undefined> {
    await this.tried;
    const time = this.redis.status === 'ready' && Number(await this.redis.get(keyOf(subjectId)));
    return time ? new Date(time) : undefined;
  }

  private send(subjectId: string, term?: PauseTerm): Promise<unknown> {
    if (!term) return this.redis.del(keyOf(subjectId));
    const end = term.until?.getTime() ?? Date.now() + KEPT_SECONDS * 1000;
    return this.redis.set(keyOf(subjectId), term.setAt.getTime(), 'PXAT', end);
  }
}
