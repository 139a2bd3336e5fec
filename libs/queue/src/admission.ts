import type { Redis } from 'ioredis';
import { LRUCache } from 'lru-cache';
import { RateLimiterMemory, RateLimiterRedis, RateLimiterRes, RLWrapperTimeouts } from 'rate-limiter-flexible';

const PATIENCE_MS = 500;

/** Request rates counted in Redis. While it is down or silent, each replica counts for itself. */
export class Admission {
  private readonly limiters = new LRUCache<number, RLWrapperTimeouts>({
    max: 1000,
    memoMethod: (points) => {
      const limiter = new RateLimiterRedis({
        storeClient: this.redis,
        keyPrefix: 'plumbline:rate',
        points,
        duration: 1,
        rejectIfRedisNotReady: true,
        insuranceLimiter: new RateLimiterMemory({ points, duration: 1 }),
      });
      return new RLWrapperTimeouts({ limiter, timeoutMs: PATIENCE_MS });
    },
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
