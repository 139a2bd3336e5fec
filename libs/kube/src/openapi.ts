import { z } from 'zod';
import { jsonObjectSchema, type JsonObject } from '@plumbline/model';
import type { Connection } from './connection';
import { apiPathOf } from './discovery';
import { queryOf } from './objects';
import { parseReply } from './replies';

const indexSchema = z.object({ paths: z.record(z.string(), z.object({ serverRelativeURL: z.string() })) });

export interface OpenApiDocument {
  /** The server's own fingerprint of the document. */
  hash: string;
  read(): Promise<JsonObject>;
}

/** The OpenAPI v3 document of one group version. Of the server's URL only the hash is used, never the host or path. */
export async function findOpenApi(connection: Connection, apiVersion: string): Promise<OpenApiDocument | undefined> {
  const { paths } = parseReply(indexSchema, await connection.send({ verb: 'get', path: '/openapi/v3' }));
  const url = paths[apiPathOf(apiVersion).slice(1)]?.serverRelativeURL;
  if (url === undefined) return undefined;
  const hash = /[?&]hash=(\w{1,256})/.exec(url)?.[1] ?? '';
  const path = `/openapi/v3${apiPathOf(apiVersion)}${queryOf({ hash })}`;
  return { hash, read: async () => parseReply(jsonObjectSchema, await connection.send({ verb: 'get', path })) };
}
