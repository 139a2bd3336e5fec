// The scope that a new revision is stored with, and the refusal of what its spec already shows to lie beyond that.
// The check that holds is the render's. This one only spares a caller the wait for it.
import {
  commonNamespaces,
  firstFew,
  isWithin,
  namespacesOf,
  Problem,
  reachesNamespace,
  shortNameOf,
  refOf,
} from '@plumbline/model';
import type { KubeObject, Scope, Spec } from '@plumbline/model';
import type { Declared } from '@plumbline/planner';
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
export function liftsLimit({ status, scope: before }: Current, scope: Scope): boolean {
  const isHeldBack = status.conditions.some(({ type, reason }) => type === 'Applied' && reason === 'Forbidden');
  return isHeldBack && !isWithin(scope, before);
}

export function checkLimit(
  { access, accesses }: Call,
  scope: Scope,
  spec: Spec,
  { children, unknown }: Declared,
): void {
  if (!scope.namespaces) return;
  const objects = children.map(({ object }) => object);
  const namespaceOf = ({ metadata }: KubeObject): string => metadata.namespace ?? spec.namespace;
  const outside = objects.filter((object) => !reachesNamespace(scope, namespaceOf(object)));
  // A namespace that a blueprint computes may come out otherwise with live objects.
  const told = outside.filter((object) => !spec.blueprint || namespaceOf(object) === spec.namespace);
  if (told[0]) {
    const namespace = namespaceOf(told[0]);
    const others = told.length > 1 ? `, like ${told.length - 1} more,` : '';
    const limit = reachesNamespace(access.scope, namespace)
      ? `these objects came from a caller that is limited to ${firstFew(scope.namespaces, 10)}: send them anew`
      : `the caller is limited to the namespaces ${firstFew(access.scope.namespaces!, 10)}`;
    const place = `${shortNameOf(refOf(told[0]))}${others} would be in the namespace ${JSON.stringify(namespace)} or in none`;
    throw new Problem('Forbidden', `${place}, and ${limit}`);
  }

  const likely = [...namespacesOf(objects, spec), ...(unknown.length ? [spec.namespace] : [])];
  const fits = (one: Scope): boolean => likely.every((namespace) => reachesNamespace(one, namespace));
  if (!fits(access.scope) && accesses.some((other) => fits(other.scope)))
    throw new Problem(
      'Forbidden',
      `no one grant of the caller reaches both the composition and ${firstFew(likely, 10)}`,
    );
}
