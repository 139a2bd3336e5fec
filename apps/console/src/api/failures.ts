// The two ways in which a call fails.
import type { Problem } from './types';

/** The service has answered with a problem. */
export class Refusal extends Error {
  readonly status: number;

  constructor(readonly problem: Problem) {
    super(problem.detail);
    this.status = problem.status;
  }
}

/** Nothing has answered, or only a proxy. A write may have gone through all the same. */
export class NoAnswer extends Error {
  constructor(method: string) {
    const doubt = method === 'GET' ? '' : ' If this was a change, see whether it was made before you try again.';
    super(`The service does not answer.${doubt}`);
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof Refusal && error.status === status;

/** Whether the same call may succeed later, so that what it gave before is only stale. */
export function isPassing(error: unknown): boolean {
  return error instanceof NoAnswer || (error instanceof Refusal && (error.status === 429 || error.status >= 500));
}

export async function failureOf(method: string, response: Response): Promise<Error> {
  if (response.headers.get('content-type')?.startsWith('application/problem+json'))
    return new Refusal((await response.json()) as Problem);
  if (response.status >= 500) return new NoAnswer(method);
  return new Error(`Something in front of the service has answered with status ${response.status}.`);
}
