import { LRUCache } from 'lru-cache';
import { findOpenApi } from '@plumbline/kube';
import { mergeSchemasOfOpenApi, type MergeSchema } from '@plumbline/render';
import type { Target } from './context';

export type MergeSchemas = Map<string, MergeSchema>;

/** Shared by a tenant's workspaces, and no further: a server can claim any hash. */
const byHash = new LRUCache<string, MergeSchemas>({ max: 200 });

/** The merge keys of one group version, by `apiVersion/kind`. */
export async function mergeSchemasIn(tenantId: string, target: Target, apiVersion: string): Promise<MergeSchemas> {
  const document = await findOpenApi(target.connection, apiVersion);
  if (!document) return new Map();
  const key = `${tenantId}/${apiVersion}/${document.hash}`;
  const schemas = byHash.get(key) ?? mergeSchemasOfOpenApi(await document.read());
  if (document.hash) byHash.set(key, schemas);
  return schemas;
}
