// The compositions that a spec's `dependsOn` names.
import { Denial, firstFew, invalid, reachesWorkspace } from '@plumbline/model';
import type { CompositionStatus, Deletion, Dependency, Problem, Scope } from '@plumbline/model';
import type { Queryable } from './database';
import { COMPOSITION_NAMESPACES } from './namespaces/visibility';

const MOST_NAMED = 20;

/** The composition whose spec has the field. */
export interface Dependent {
  tenantId: string;
  workspace: string;
  name: string;
}

export interface DependencyState {
  workspace: string;
  name: string;
  generation: number;
  deletion: Deletion | null;
  /** It has children in other workspaces. */
  hasTargets: boolean;
  /** Those that it lies in. */
  namespaces: string[];
  status: CompositionStatus;
}

/** Each as `workspace/name`. */
export function dependencyKeys(home: string, dependsOn: readonly Dependency[] = []): string[] {
  return dependsOn.map(({ workspace = home, composition }) => `${workspace}/${composition}`);
}

const FROM_KEYS = `FROM unnest($keys::text[]) AS key
  JOIN workspaces w ON w.tenant_id = $tenantId AND w.name = split_part(key, '/', 1)
  JOIN compositions c ON c.workspace_id = w.id AND c.name = split_part(key, '/', 2)`;

/** Those of the keys that exist. SQL, because a composition that waits asks every few seconds. */
export function readDependencies(db: Queryable, tenantId: string, keys: string[]): Promise<DependencyState[]> {
  const columns = `w.name AS workspace, c.name, c.generation, c.deletion, c.targets <> '{}' AS has_targets,
    c.status - 'outputs' AS status, coalesce(${COMPOSITION_NAMESPACES}, '{}') AS namespaces`;
  return db.query(`SELECT ${columns} ${FROM_KEYS}`, { tenantId, keys });
}

/** The keys from the composition round to itself, if its dependencies lead back to it. */
async function cycleThrough(db: Queryable, tenantId: string, own: string, keys: string[]): Promise<string[]> {
  const reachedFrom = new Map(keys.map((key) => [key, own]));
  let level = keys;
  while (level.length && !reachedFrom.has(own)) {
    const text = `SELECT key, c.depends_on ${FROM_KEYS}`;
    const rows = await db.query<{ key: string; dependsOn: string[] }>(text, { tenantId, keys: level });
    level = [];
    for (const { key, dependsOn } of rows) {
      const unseen = dependsOn.filter((next) => !reachedFrom.has(next));
      for (const next of unseen) reachedFrom.set(next, key);
      level.push(...unseen);
    }
  }
  if (!reachedFrom.has(own)) return [];
  const cycle = [own];
  do cycle.push(reachedFrom.get(cycle.at(-1)!)!);
  while (cycle.at(-1) !== own);
  return cycle.reverse();
}

/**
 * Refuses a workspace that is missing or beyond the scope, in the same words, and a cycle. Only with the tenant locked can
 * no other call close a cycle meanwhile.
 */
export async function checkDependencies(
  db: Queryable,
  { tenantId, workspace: home, name }: Dependent,
  dependsOn: readonly Dependency[] = [],
  scope: Scope,
): Promise<void> {
  if (!dependsOn.length) return;
  const names = dependsOn.map(({ workspace = home }) => workspace);
  const known = await db.prisma.workspace.findMany({
    select: { name: true },
    where: { tenantId, name: { in: names } },
  });
  const missing = names.findIndex(
    (one) => !reachesWorkspace(scope, one) || !known.some((workspace) => workspace.name === one),
  );
  if (missing >= 0) throw unknownWorkspace(missing, names[missing]!);

  const own = `${home}/${name}`;
  const keys = dependencyKeys(home, dependsOn);
  const cycle = await cycleThrough(db, tenantId, own, keys);
  if (!cycle.length) return;
  const shown = (key: string): string => {
    if (!reachesWorkspace(scope, key.split('/')[0]!)) return 'one in another workspace';
    return scope.namespaces && key !== own && !keys.includes(key) ? 'another' : key;
  };
  throw invalid('.dependsOn', `these depend on each other in a cycle: ${firstFew(cycle, MOST_NAMED, shown)}`);
}

function unknownWorkspace(index: number, name: string): Problem {
  return new Denial(invalid(`.dependsOn[${index}].workspace`, `the workspace ${JSON.stringify(name)} does not exist`));
}
