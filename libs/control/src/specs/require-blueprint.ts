import type { Blueprint } from '@plumbline/blueprint';
import { invalid } from '@plumbline/model';
import { compiledBlueprint } from '@plumbline/planner';
import { findBlueprint } from '@plumbline/store';
import type { Call } from '../operation';

/** Without a version, the newest. Refuses one that does not exist. */
export async function requireBlueprint(
  call: Call,
  wanted: { name: string; version?: number },
): Promise<{ version: number; compiled: Blueprint }> {
  const found = await findBlueprint(call.db, call.tenant.id, wanted);
  const blueprint = found && (await compiledBlueprint(call.db, call.tenant.id, found));
  if (found && blueprint) return { version: found.version, compiled: blueprint };
  const version = wanted.version ? ` in version ${wanted.version}` : '';
  throw invalid('.blueprint', `there is no blueprint "${wanted.name}"${version}`);
}
