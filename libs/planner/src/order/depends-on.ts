// Which of the compositions in a spec's `dependsOn` are not ready, and why.
import type { Dependency } from '@plumbline/model';
import { dependencyKeys, readDependencies, type Database, type DependencyState } from '@plumbline/store';

/** A reader of the waiting composition may not reach the other's workspace, so only one that stays in the same is quoted. */
function whyUnready(found: DependencyState | undefined, home: string): string | undefined {
  if (!found) return 'it does not exist';
  if (found.deletion) return 'it is being deleted';
  const ready = found.status.conditions.find(({ type }) => type === 'Ready');
  if (ready?.observedGeneration !== found.generation) return 'its newest revision is not applied yet';
  if (ready.status === 'True') return undefined;
  const isQuoted = found.workspace === home && ready.reason !== 'Waiting' && !found.hasTargets;
  return isQuoted
    ? `it is not ready (${ready.reason}): ${ready.message.slice(0, 300)}`
    : `it is not ready (${ready.reason})`;
}

export async function dependencyWaits(
  db: Database,
  { tenantId, workspace }: { tenantId: string; workspace: string },
  dependsOn: readonly Dependency[] = [],
): Promise<string[]> {
  if (!dependsOn.length) return [];
  const keys = dependencyKeys(workspace, dependsOn);
  const found = await readDependencies(db, tenantId, keys);
  return keys.flatMap((key) => {
    const why = whyUnready(
      found.find((one) => `${one.workspace}/${one.name}` === key),
      workspace,
    );
    return why ? `composition ${key}: ${why}` : [];
  });
}
