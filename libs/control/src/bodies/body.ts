// A body is read only after its call is authorized, and parsed under limits.
import { parseOrRefuse } from '@plumbline/model';
import { z } from 'zod';
import type { BodyParser } from './parser';
import { MAX_VALUE_BYTES, type BodyFormat, type BodySource } from './raw-body';

/** How an operation's body is documented, limited and parsed. */
export interface BodyKind<Body> {
  /** The schema that the OpenAPI document shows. */
  schema: z.ZodType;
  /** Set if this kind of body has a lower limit than the service's own. */
  maxBytes?: number;
  /** JSON and YAML, unless they are given. */
  formats?: BodyFormat[];
  parse(parser: BodyParser, source: BodySource | undefined, tenantId: string): Promise<Body>;
}

export const formatsOf = ({ formats = ['json', 'yaml'] }: BodyKind<unknown>): BodyFormat[] => formats;

/** Holds a JWT with some hundred groups. */
const MAX_OPEN_BYTES = 64 * 1024;

/** A body that anyone may send. It is small and plain JSON, so that it never takes a worker from a known caller. */
export function openBodyOf<Body>(schema: z.ZodType<Body>, documented: z.ZodType = schema): BodyKind<Body> {
  return {
    schema: documented,
    maxBytes: MAX_OPEN_BYTES,
    formats: ['json'],
    parse: async (parser, source) => parseOrRefuse(schema, source ? await parser.smallDocument(source) : {}),
  };
}

/** One JSON or YAML document. No body at all counts as `{}`. */
export function bodyOf<Body>(schema: z.ZodType<Body>, { keepsSpelling = false } = {}): BodyKind<Body> {
  return {
    schema,
    maxBytes: MAX_VALUE_BYTES,
    parse: async (parser, source, tenantId) =>
      parseOrRefuse(schema, source ? await parser.document(source, tenantId, keepsSpelling) : {}),
  };
}

/** For an operation that takes a POST and needs nothing from it. */
export const emptyBody = bodyOf(z.strictObject({}));
