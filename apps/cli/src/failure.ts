/** Scripts depend on these. */
export const EXIT = { done: 0, differs: 1, refused: 2, stalled: 3, unfinished: 4, unavailable: 5 } as const;

/** What ends a command: what went wrong and, where there is something to say, what to do next. */
export class Failure extends Error {
  constructor(
    readonly exitCode: number,
    message: string,
    readonly advice?: string,
  ) {
    super(message);
  }
}

export function refusal(message: string, advice?: string): Failure {
  return new Failure(EXIT.refused, message, advice);
}
