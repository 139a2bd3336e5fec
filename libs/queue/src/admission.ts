import type { Redis } from 'ioredis';
import { LRUCache } from 'lru-cache';
import { RateLimiterMemory, RateLimiterRedis, RateLimiterRes } from 'rate-limiter-flexible';

/** Request rates counted in Redis. While it is down, each replica counts for itself. */
export class Admission {
  private readonly limiters = new LRUCache<number, RateLimiterRedis>({
    max: 1000,
    memoMethod: (points) =>
      new RateLimiterRedis({
        storeClient: this.redis,
        keyPrefix: 'plumbline:rate',
        points,
        duration: 1,
        rejectIfRedisNotReady: true,
        insuranceLimiter: new RateLimiterMemory({ points, duration: 1 }),
      }),
  });

  constructor(private readonly redis: Redis) {}

  async admit(key: string, perSecond: number): Promise<number | undefined> {
    try {
      await this.limiters.memo(perSecond).consume(key);
      return undefined;
    } catch (refusal) {
      if (refusal instanceof RateLimiterRes) return Math.max(1, Math.ceil(refusal.msBeforeNext / 1000));
      throw refusal;
    }
  }
}
