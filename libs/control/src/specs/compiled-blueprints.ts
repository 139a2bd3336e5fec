import { compileBlueprint, type Blueprint } from '@plumbline/blueprint';
import { invalid } from '@plumbline/model';
import { findBlueprint, readBlueprintDefinition } from '@plumbline/store';
import { LRUCache } from 'lru-cache';
import type { Call } from '../operation';

/** A version never changes and its number is never used again, so an entry cannot go stale. */
const compiled = new LRUCache<string, Blueprint>({ max: 100 });

/** Undefined where that version does not exist. One that was deleted may still be known here. */
export async function compiledBlueprint(
  { db, tenant }: Call,
  { name, version }: { name: string; version: number },
): Promise<Blueprint | undefined> {
  const key = `${tenant.id}/${name}/${version}`;
  if (!compiled.has(key)) {
    const definition = await readBlueprintDefinition(db, tenant.id, name, version);
    if (definition !== undefined) compiled.set(key, compileBlueprint(definition));
  }
  return compiled.get(key);
}

/** Without a version, the newest. Refuses one that does not exist. */
export async function requireBlueprint(
  call: Call,
  wanted: { name: string; version?: number },
): Promise<{ version: number; compiled: Blueprint }> {
  const found = await findBlueprint(call.db, call.tenant.id, wanted);
  const blueprint = found && (await compiledBlueprint(call, found));
  if (found && blueprint) return { version: found.version, compiled: blueprint };
  const version = wanted.version ? ` in version ${wanted.version}` : '';
  throw invalid('.blueprint', `there is no blueprint "${wanted.name}"${version}`);
}
