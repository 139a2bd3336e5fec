import { counted, MASK, Problem, type Json, type ProblemCode } from '@plumbline/model';

export interface InputLimits {
  maxChildren: number;
  maxDepth: number;
  /** How much all the aliases of one body may add to it. */
  maxAliasBytes?: number;
  /** For a body whose values are compared as text: `0123`, `1.10` and `no` stay as they are spelled. */
  keepsSpelling?: boolean;
}

/** One value of a body. Both numbers count from 1, and lines run over the whole body. */
export interface Document {
  value: Json;
  document: number;
  line: number;
  /** The line of each of its `items`, where it has any. */
  itemLines?: number[];
}

/** A value, and where in its text it and each of its `items` start. */
export interface Parsed {
  value: Json;
  start: number;
  itemStarts: number[];
}

/** What is wrong at a position in a text. The message never quotes a value, which may be a Secret's. */
export class TextFault extends Error {
  constructor(
    readonly code: ProblemCode,
    readonly position: number,
    message: string,
  ) {
    super(message);
  }
}

export function locationOf({ document, line }: { document: number; line: number }): string {
  return `document ${document}, line ${line}`;
}

export function refusalAt(location: string, code: ProblemCode, message: string, path = '.'): Problem {
  return new Problem(code, `${location}: ${message}`, [{ path, message: `${location}: ${message}` }]);
}

export const INEXACT_NUMBER = 'this number is too large to keep exactly; quote it if it is text';
export const MASKED_VALUE = `holds the mask "${MASK}", as Plumbline's replies do; put the real value back`;

export function tooDeep({ maxDepth }: InputLimits): string {
  return `nesting is deeper than the limit of ${maxDepth} levels`;
}

export function tooManyChildren({ maxChildren }: InputLimits): string {
  return `more than the limit of ${counted(maxChildren, 'child', 'children')} in a composition`;
}

export function duplicateKey(key: string): string {
  return `duplicate key ${JSON.stringify(key.slice(0, 100))}`;
}
