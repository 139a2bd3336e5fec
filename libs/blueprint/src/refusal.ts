// Refuses a definition, or values, with the path of the field that is at fault.
import { Fault } from '@plumbline/cel';
import { field, invalid, printPath, type FieldPath, type Problem } from '@plumbline/model';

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
