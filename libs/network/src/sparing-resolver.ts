// Node looks up two names at a time, and one whose DNS server is silent keeps its turn for many seconds. Dead receivers
// would so hold up every new connection, also to a workspace or to Postgres.
import type { LookupAddress } from 'node:dns';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { cached } from '@plumbline/model';
import { systemResolver, type Resolver } from './address-guard';

const PATIENCE_MS = 500;
const KEPT_MS = 24 * 3_600_000;

/** Takes only one of the turns. A name that has had an answer goes by that while its lookup waits behind others. */
export function sparingResolver(resolve = systemResolver): Resolver {
  const inTurn = pLimit(1);
  const lookups = new Map<string, Promise<LookupAddress[]>>();
  const lastAnswers = new LRUCache<string, LookupAddress[]>({ max: 10_000, ttl: KEPT_MS });

  const lookUp: Resolver = async (host, options) => {
    try {
      const addresses = await inTurn(resolve, host, options);
      lastAnswers.set(host, addresses);
      return addresses;
    } finally {
      lookups.delete(host);
    }
  };

  return (host, options) => {
    const lookup = cached(lookups, host, () => lookUp(host, options));
    const last = lastAnswers.get(host);
    return last ? Promise.race([lookup, sleep(PATIENCE_MS, last, { ref: false })]) : lookup;
  };
}
