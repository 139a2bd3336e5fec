// Which of the compositions in a spec's `dependsOn` are not ready, and why.
import { NO_NAMESPACE, reachesNamespace, type Dependency, type Scope } from '@plumbline/model';
import { dependencyKeys, readDependencies, type Database, type DependencyState } from '@plumbline/store';

/** The composition that waits. */
interface Waiter {
  tenantId: string;
  workspace: string;
  /** Set where the answer goes into its status, and so to whoever sees it. A plan's goes to its caller alone. */
  name?: string;
  scope: Scope;
}

const liesIn = (namespaces: string[] | null, other: DependencyState | undefined): boolean =>
  !namespaces || (other?.namespaces.every((one) => reachesNamespace({ namespaces }, one)) ?? false);

/** Only a composition is quoted that all who read this may see: one that stays in the same workspace and in `shared`. */
function whyUnready(found: DependencyState | undefined, waiter: Waiter, shared: string[] | null): string | undefined {
  const ready = found?.status.conditions.find(({ type }) => type === 'Ready');
  const isCurrent = ready !== undefined && ready.observedGeneration === found?.generation;
  if (isCurrent && ready.status === 'True' && !found?.deletion) return undefined;
  if (!liesIn(waiter.scope.namespaces, found)) return 'it does not exist, or is not ready';
  if (!found) return 'it does not exist';
  if (found.deletion) return 'it is being deleted';
  if (!isCurrent) return 'its newest revision is not applied yet';
  const isQuoted =
    found.workspace === waiter.workspace && ready.reason !== 'Waiting' && !found.hasTargets && liesIn(shared, found);
  return isQuoted
    ? `it is not ready (${ready.reason}): ${ready.message.slice(0, 300)}`
    : `it is not ready (${ready.reason})`;
}

export async function dependencyWaits(
  db: Database,
  waiter: Waiter,
  dependsOn: readonly Dependency[] = [],
): Promise<string[]> {
  if (!dependsOn.length) return [];
  const { tenantId, workspace, name, scope } = waiter;
  const keys = dependencyKeys(workspace, dependsOn);
  const ownKeys = name ? [`${workspace}/${name}`] : [];
  const found = await readDependencies(db, tenantId, [...keys, ...ownKeys]);
  const stateOf = (key?: string): DependencyState | undefined =>
    found.find((one) => `${one.workspace}/${one.name}` === key);
  const own = stateOf(ownKeys[0])?.namespaces;
  // No caller with a limit sees a composition that has cluster-scoped children.
  const shared = own?.includes(NO_NAMESPACE) ? null : (own ?? scope.namespaces);
  return keys.flatMap((key) => {
    const why = whyUnready(stateOf(key), waiter, shared);
    return why ? `composition ${key}: ${why}` : [];
  });
}
