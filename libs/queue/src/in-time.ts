const PATIENCE_MS = 3000;

/** Undefined where Redis takes too long, since work must go on without it. */
export function inTime<T>(answer: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, PATIENCE_MS, undefined);
    void answer.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
