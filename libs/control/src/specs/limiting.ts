// The scope that a new revision is stored with, and the refusal of what its spec already shows to lie beyond that.
// The check that holds is the render's. This one only spares a caller the wait for it.
import {
  commonNamespaces,
  firstFew,
  groupKindOf,
  isWithin,
  matchesTarget,
  namespacesOf,
  Problem,
  reachesNamespace,
  refIn,
  shortNameOf,
  refOf,
} from '@plumbline/model';
import type { KubeObject, Scope, Spec } from '@plumbline/model';
import type { Declared } from '@plumbline/planner';
import { readRootKinds, scopeOfRevision } from '@plumbline/store';
import type { Call } from '../operation';
import type { Current } from './current';

/** The stored revision whose manifests or values a change keeps, by its generation. */
export type KeptRevision = 'current' | number;

/**
 * Objects keep the limit of whoever sent them. Otherwise a team could store an object that is held back, and wait for
 * someone without a limit to accept an edit, change a rule or roll back.
 */
export async function scopeOfNext(
  { db, access }: Call,
  current: Current | undefined,
  spec: Spec,
  keeps: KeptRevision | undefined,
): Promise<Scope> {
  if (!current) return access.scope;
  const kept = typeof keeps === 'number' ? await scopeOfRevision(db, current.id, keeps) : keeps && current.scope;
  const wanted = access.scope.namespaces ? [spec.namespace, ...namespacesOf(spec.manifests ?? [], spec)] : [];
  return {
    // A member reaches what its fleet does, whoever accepts an edit there.
    workspaces: (current.owner ? current : access).scope.workspaces,
    namespaces: commonNamespaces(access.scope.namespaces, kept?.namespaces ?? null, wanted),
  };
}

/**
 * Whether a spec has rules that its caller has not sent, and by which a team could choose where a blueprint or a root
 * reads and writes. An accepted edit is none of those, since it was made in the cluster.
 */
export async function inheritsSteering(
  call: Call,
  { scope }: Current,
  { spec, declared, given }: { spec: Spec; declared: Declared; given: string[] | undefined },
): Promise<boolean> {
  if (!scope.namespaces || !given) return false;
  const overrides = given.includes('overrides') ? [] : (spec.overrides ?? []).filter(({ accepted }) => !accepted);
  const rules = [...overrides, ...(given.includes('setOnce') ? [] : (spec.setOnce ?? []))];
  if (!rules.length || spec.blueprint) return rules.length > 0;
  const roots = await rootsAmong(call, declared);
  return roots.some((root) => rules.some(({ target }) => matchesTarget(target, refIn(root, spec.namespace))));
}

async function rootsAmong({ db, tenant }: Call, { children }: Declared): Promise<KubeObject[]> {
  const kinds = await readRootKinds(db, tenant.id);
  return children.map(({ object }) => object).filter((object) => kinds.has(groupKindOf(object)));
}

/** Someone who may do more sends the very spec that was held back, and means it to be applied. */
export async function liftsLimit(call: Call, current: Current, scope: Scope, declared: Declared): Promise<boolean> {
  const { status, scope: before } = current;
  if (isWithin(scope, before)) return false;
  if (status.conditions.some(({ type, reason }) => type === 'Applied' && reason === 'Forbidden')) return true;
  // A root is applied even where its own children are held back.
  return before.namespaces !== null && (await rootsAmong(call, declared)).length > 0;
}

function whyOutside({ access, accesses }: Call, scope: Scope, namespace: string): string {
  if (reachesNamespace(access.scope, namespace))
    return `these objects came from a caller that is limited to ${firstFew(scope.namespaces!, 10)}: send them anew`;
  if (accesses.some((other) => reachesNamespace(other.scope, namespace)))
    return "no one grant of the caller reaches both that and the composition's other objects";
  const globs = new Set(accesses.flatMap((one) => one.scope.namespaces ?? []));
  return `the caller is limited to the namespaces ${firstFew([...globs], 10)}`;
}

export function checkLimit(call: Call, scope: Scope, spec: Spec, { children }: Declared): void {
  if (!scope.namespaces) return;
  const namespaceOf = ({ metadata }: KubeObject): string => metadata.namespace ?? spec.namespace;
  const outside = children.map(({ object }) => object).filter((one) => !reachesNamespace(scope, namespaceOf(one)));
  // A namespace that a blueprint computes may come out otherwise with live objects.
  const told = outside.filter((object) => !spec.blueprint || namespaceOf(object) === spec.namespace);
  if (!told[0]) return;
  const namespace = namespaceOf(told[0]);
  call.attempts.keepOnly((other) => reachesNamespace(other.scope, namespace));
  const name = `${shortNameOf(refOf(told[0]))}${told.length > 1 ? `, like ${told.length - 1} more,` : ''}`;
  const place = told[0].metadata.namespace
    ? `would be in the namespace ${JSON.stringify(namespace)}`
    : `would be in the spec's \`namespace\`, ${JSON.stringify(namespace)}, unless it is cluster-scoped`;
  throw new Problem('Forbidden', `${name} ${place}, and ${whyOutside(call, scope, namespace)}`);
}
