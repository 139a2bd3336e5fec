// Refuses a definition, or values, with the path of the field that is at fault.
import { field, invalid, printPath, type FieldPath, type Problem } from '@plumbline/model';
import { Fault } from './budget';

export function below(path: FieldPath, ...parts: (string | number)[]): FieldPath {
  return [
    ...path,
    ...parts.map((part) => (typeof part === 'string' ? field(part) : ({ type: 'index', index: part } as const))),
  ];
}

export function refusal(path: FieldPath, message: string): Problem {
  return invalid(printPath(path), message);
}

/** Runs `work`, and refuses any fault in it as one of `path`. */
export function at<T>(path: FieldPath, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof Fault ? refusal(path, error.message) : error;
  }
}

/** The start of a long text, on one line, for a message. */
export function excerpt(text: string): string {
  return (text.length > 120 ? `${text.slice(0, 119)}…` : text).replace(/\s+/g, ' ').toWellFormed();
}
