// A body is read only after its call is authorized, and parsed under limits.
import { parseOrRefuse, Problem } from '@plumbline/model';
import type { z } from 'zod';
import type { BodyParser } from './parser';

/** Bytes as they were sent, or a value that the transport has decoded. Long text in a value is parsed like bytes. */
export type RawBody = { format: 'json' | 'yaml'; bytes: Uint8Array } | { format: 'value'; value: unknown };

export interface BodySource {
  /** Its size in bytes, where that is known before it is read. */
  size?: number;
  /** Refuses with `tooLarge` past `maxBytes`. */
  read(maxBytes: number): Promise<RawBody>;
}

export interface BodyKind<Body> {
  /** What the OpenAPI document shows. */
  schema: z.ZodType;
  parse(parser: BodyParser, source: BodySource | undefined, tenantId: string): Promise<Body>;
}

export function tooLarge(maxBytes: number, what = 'the body'): Problem {
  const mebibytes = maxBytes / 2 ** 20;
  const rounded = Number.isInteger(mebibytes) ? ` (${mebibytes} MiB)` : '';
  return new Problem('TooLarge', `${what} is larger than the limit of ${maxBytes} bytes${rounded}`);
}

/** One JSON or YAML document. No body at all counts as `{}`. */
export function bodyOf<Body>(schema: z.ZodType<Body>): BodyKind<Body> {
  return {
    schema,
    parse: async (parser, source, tenantId) =>
      parseOrRefuse(schema, source ? await parser.document(source, tenantId) : {}),
  };
}
