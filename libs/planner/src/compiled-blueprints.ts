import { LRUCache } from 'lru-cache';
import { compileBlueprint, type Blueprint } from '@plumbline/blueprint';
import { invalid, type Spec } from '@plumbline/model';
import { readBlueprintDefinition, type Database } from '@plumbline/store';

type Version = NonNullable<Spec['blueprint']>;

/** A version never changes and its number is never used again, so an entry cannot go stale. */
const compiled = new LRUCache<string, Blueprint>({ max: 500 });

/** Undefined where that version does not exist. One that was deleted may still be known here. */
export async function compiledBlueprint(
  db: Database,
  tenantId: string,
  { name, version }: Version,
): Promise<Blueprint | undefined> {
  const key = `${tenantId}/${name}/${version}`;
  if (!compiled.has(key)) {
    const definition = await readBlueprintDefinition(db, tenantId, name, version);
    if (definition !== undefined) compiled.set(key, compileBlueprint(definition));
  }
  return compiled.get(key);
}

/** Once a blueprint is deleted, nothing says which values reached a Secret. */
export async function secretValuesOf(db: Database, tenantId: string, { blueprint }: Spec): Promise<readonly string[]> {
  return blueprint ? ((await compiledBlueprint(db, tenantId, blueprint))?.secretValues ?? ['.']) : [];
}

export async function loadBlueprint(db: Database, tenantId: string, wanted: Version): Promise<Blueprint> {
  const blueprint = await compiledBlueprint(db, tenantId, wanted);
  if (!blueprint) throw invalid('.blueprint', `there is no version ${wanted.version} of blueprint ${wanted.name}`);
  return blueprint;
}
