import type { z } from 'zod';
import { printPath, type Step } from './field-path';

export const PROBLEM_STATUS = {
  Unparsable: 400,
  Unauthenticated: 401,
  Forbidden: 403,
  NotFound: 404,
  Timeout: 408,
  Conflict: 409,
  Gone: 410,
  PreconditionFailed: 412,
  TooLarge: 413,
  UnsupportedMediaType: 415,
  Invalid: 422,
  TooManyRequests: 429,
  Internal: 500,
  Unavailable: 503,
} as const;

export type ProblemCode = keyof typeof PROBLEM_STATUS;

export interface Cause {
  path: string;
  message: string;
}

const MAX_CAUSES = 20;

/** A refusal whose text is fit for the caller to read. */
export class Problem extends Error {
  constructor(
    readonly code: ProblemCode,
    detail: string,
    readonly errors: Cause[] = [],
    readonly retryAfterSeconds?: number,
  ) {
    super(detail);
  }
}

/** A refusal that hides what is out of a scope. With another of its accesses, the caller might get further. */
export class Denial extends Problem {
  constructor({ code, message, errors }: Problem) {
    super(code, message, errors);
  }
}

/** Stands for an error whose own text is not fit for the caller. Whoever gives it logs that error. */
export function internalProblem(): Problem {
  return new Problem('Internal', "something went wrong on our side; the service's log has the cause");
}

export function invalid(path: string, message: string): Problem {
  return invalidAll([{ path, message }]);
}

export function invalidAll(causes: Cause[]): Problem {
  const shown = causes.slice(0, MAX_CAUSES);
  const more = causes.length > shown.length ? `; and ${causes.length - shown.length} more` : '';
  const lines = shown.map(({ path, message }) => (path === '.' ? message : `${path}: ${message}`));
  return new Problem('Invalid', lines.join('; ') + more, shown);
}

/** A refusal of one part of a body, as one of the whole. `subject` is added to each message. Any other error stays as it is. */
export function refusalBelow(path: string, error: unknown, subject = ''): unknown {
  if (!(error instanceof Problem) || error.code !== 'Invalid') return error;
  const causes = error.errors.length ? error.errors : [{ path: '.', message: error.message }];
  return invalidAll(
    causes.map((cause) => ({ path: path + cause.path.replace(/^\.$/, ''), message: cause.message + subject })),
  );
}

/** Parses unknown input, or refuses it with the path and cause of each fault. */
export function parseOrRefuse<T>(schema: z.ZodType<T>, input: unknown): T {
  const result = schema.safeParse(input, {
    error: (issue) => (issue.code === 'invalid_type' && issue.input === undefined ? 'is required' : undefined),
  });
  if (result.success) return result.data;
  const stepOf = (part: PropertyKey): Step =>
    typeof part === 'number' ? { type: 'index', index: part } : { type: 'field', name: String(part) };
  throw invalidAll(result.error.issues.map(({ path, message }) => ({ path: printPath(path.map(stepOf)), message })));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** With those of its causes. That of a failed `fetch` alone says nothing. */
export function messagesOf(error: unknown): string {
  const cause = error instanceof Error && error.cause instanceof Error ? `: ${messagesOf(error.cause)}` : '';
  return messageOf(error) + cause;
}
