import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Calls `attempt` until it no longer throws, and returns its result. Past the timeout, its last error is thrown. The
 * default is twice the product's own slow rounds: a probe and its timeout take 25 s, and a recheck 30 s.
 */
export async function eventually<T>(attempt: () => T | Promise<T>, timeoutMs = 60_000): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  for (let delay = 20; ; delay = Math.min(delay * 1.5, 300)) {
    try {
      return await attempt();
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
    await sleep(delay);
  }
}
