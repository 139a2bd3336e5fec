// The scope that a new revision is stored with, and the refusal of what its spec already shows to lie beyond that.
// The check that holds is the render's. This one only spares a caller the wait for it.
import {
  commonNamespaces,
  firstFew,
  isTrue,
  isWithin,
  kindsOfUnknownScope,
  namespacesOf,
  Problem,
  reachesNamespace,
  shortNameOf,
  refOf,
} from '@plumbline/model';
import type { KubeObject, Scope, Spec } from '@plumbline/model';
import { readIsNamespaced, type Declared } from '@plumbline/planner';
import { scopeOfRevision } from '@plumbline/store';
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

/** Someone who may do more sends the very spec that was held back, and means it to be applied. */
export function liftsLimit({ status, scope: before }: Current, scope: Scope, { children }: Declared): boolean {
  if (isWithin(scope, before)) return false;
  const isHeldBack = status.conditions.some(({ type, reason }) => type === 'Applied' && reason === 'Forbidden');
  // A root that is held back is applied itself, and only keeps its composition from being ready.
  const mayHaveRoots =
    before.namespaces !== null && kindsOfUnknownScope(children.map(({ object }) => object)).length > 0;
  return isHeldBack || (mayHaveRoots && !isTrue(status.conditions, 'Ready'));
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

/**
 * A team may see a composition that someone else has made, and whose blueprint reads beyond the team's namespaces. Any
 * change by the team would stall that, and the team could not undo it.
 */
export async function checkKeepsReferences(
  call: Call,
  current: Current,
  scope: Scope,
  { references }: Declared,
): Promise<void> {
  if (!scope.namespaces || isWithin({ ...current.scope, workspaces: null }, { ...scope, workspaces: null })) return;
  for (const reference of references) {
    if (reachesNamespace(scope, reference.namespace) && (await readIsNamespaced(call, current.workspaceId, reference)))
      continue;
    const what = `its blueprint reads a ${reference.kind} beyond the caller's namespaces`;
    throw new Problem('Forbidden', `${what}, so only a caller that reaches that can change this composition`);
  }
}
