/** The wait before another try: it doubles from `firstMs` to `maxMs`, with jitter, and honours `Retry-After`. */
export function backoffMs(attempts: number, firstMs: number, maxMs: number, retryAfterMs = 0): number {
  const ceiling = Math.min(firstMs * 2 ** (attempts - 1), maxMs);
  return Math.max(retryAfterMs, Math.round(ceiling * (0.75 + Math.random() / 4)));
}
