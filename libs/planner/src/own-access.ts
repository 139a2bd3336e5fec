// The children that leave, and on which the workspace's own credential rests: its account, its token's Secret, its bindings,
// their roles and what those aggregate, and a Namespace that holds one of these. Once such a child is gone, the credential
// may be unable to remove another, or to prove it absent. So they go after all others, in turns.
import { userOf, type Connection, type Login } from '@plumbline/kube';
import {
  RBAC,
  cached,
  groupKindOf,
  groupOf,
  identityOf,
  inTurn,
  refOf,
  type KubeObject,
  type ObjectRef,
} from '@plumbline/model';
import type { StoredChild } from '@plumbline/store';
import type { Desired, Target } from './context';
import { allows, allowsOwnDelete, Grants, requestNamespaceOf, type Grant, type Resource } from './grants';

/** Where not all can be deleted, the earlier kinds are, since the others give no rights without a binding. */
const KINDS = ['ClusterRoleBinding', 'RoleBinding', 'ClusterRole', 'Role', 'ServiceAccount', 'Secret', 'Namespace'];
const PRUNE_VERBS = ['get', 'delete'];
/** A release is a patch. */
const REMOVAL_VERBS = [...PRUNE_VERBS, 'patch'];

export interface LastRemoval {
  /** How many children must be removed before it. */
  readonly turn: number;
  /** It is released where no order lets the credential delete it and all the rest. */
  readonly removal: 'prune' | 'release';
}

const isNamespace = (ref: ObjectRef): boolean => groupKindOf(ref) === 'Namespace';
const mayGrant = (ref: ObjectRef): boolean => isNamespace(ref) || groupOf(ref.apiVersion) === RBAC;

/** Whether deleting `ref` deletes one of these objects. */
function deletes(ref: ObjectRef, objects: readonly ObjectRef[]): boolean {
  return objects.some((one) => (isNamespace(ref) ? one.namespace === ref.name : identityOf(one) === identityOf(ref)));
}

const ends = (ref: ObjectRef, { binding, roles }: Grant): boolean => deletes(ref, [binding, ...roles]);

/** A Role or a RoleBinding gives no rights outside its namespace, so it waits for no child elsewhere. */
function waitsFor(ref: ObjectRef, earlier: ObjectRef): boolean {
  return !mayGrant(ref) || !ref.namespace || ref.namespace === requestNamespaceOf(earlier);
}

function objectsOf(login: Login | undefined): ObjectRef[] {
  if (!login) return [];
  const { namespace, account, secret } = login;
  const refOf = (kind: string, name: string): ObjectRef => ({ apiVersion: 'v1', kind, namespace, name });
  return [refOf('ServiceAccount', account), ...(secret ? [refOf('Secret', secret)] : [])];
}

function may(grants: readonly Grant[], verbs: string[], child: Resource): boolean {
  return verbs.every((verb) => grants.some((grant) => allows(grant, verb, child)));
}

/** The grants that removing the children may rest on. Where those that stay allow it all, there are none. */
async function grantsAtStake(connection: Connection, leaving: Resource[], upcoming: KubeObject[]): Promise<Grant[]> {
  const user = await userOf(connection);
  if (!user || user.groups.includes('system:masters')) return [];
  const removable = leaving.filter(({ ref }) => mayGrant(ref));
  const stays = (grant: Grant): boolean => !removable.some(({ ref }) => ends(ref, grant));
  const uncoveredBy = (grants: Grant[]): Resource[] => {
    const certain = grants.filter((grant) => grant.rules && stays(grant));
    return leaving.filter((child) => !may(certain, REMOVAL_VERBS, child));
  };

  const reader = new Grants(connection, user, new Map(upcoming.map((one) => [identityOf(refOf(one)), one])));
  const grants = await reader.read();
  for (const namespace of new Set(uncoveredBy(grants).map(({ ref }) => requestNamespaceOf(ref))))
    if (namespace) grants.push(...(await reader.read(namespace)));
  const uncovered = uncoveredBy(grants);
  const matters = (grant: Grant): boolean =>
    uncovered.some((child) => REMOVAL_VERBS.some((verb) => allows(grant, verb, child)));
  return grants.filter((grant) => matters(grant) && (grant.rules || !stays(grant)));
}

/** Whether the credential can still remove the rest of `left` once `ref` is deleted. */
function leavesRestRemovable(ref: ObjectRef, left: Resource[], login: ObjectRef[], grants: Grant[]): boolean {
  // A Namespace takes a while to go, so only a later read proves it absent. For the other kinds, the delete's reply does.
  const later = left.filter((other) => other.ref !== ref || isNamespace(ref));
  if (deletes(ref, login)) return !later.length;
  const after = grants.filter((grant) => !ends(ref, grant));
  // Where the known grants do not allow a prune even now, the credential has its rights from elsewhere.
  return later.every((other) => may(after, PRUNE_VERBS, other) || !may(grants, PRUNE_VERBS, other));
}

async function lastRemovalsOf(
  connection: Connection,
  children: readonly StoredChild[],
  upcoming: KubeObject[],
): Promise<Map<string, LastRemoval>> {
  const leaving = children.map(({ ref, status }) => ({
    ref,
    plural: status.plural ?? connection.discovery.pluralOf(ref) ?? '',
  }));
  const login = objectsOf(await connection.login());
  let grants = await grantsAtStake(connection, leaving, upcoming);
  const own = leaving.filter(({ ref }) => deletes(ref, login) || grants.some((grant) => ends(ref, grant)));

  // Among bindings whose roles cannot be read, the one that is known to allow deletes is kept longest.
  const needed = new Set<string>();
  for (const grant of grants)
    if (!grant.rules && (await allowsOwnDelete(connection, grant))) needed.add(identityOf(grant.binding));
  const rankOf = ({ ref }: Resource): number => 2 * KINDS.indexOf(ref.kind) + Number(needed.has(identityOf(ref)));
  own.sort((a, b) => rankOf(a) - rankOf(b) || identityOf(a.ref).localeCompare(identityOf(b.ref)));

  // Each step prunes the first child that leaves the rest removable. Where there is none, it releases the last.
  const removals = new Map<string, LastRemoval>();
  const others = leaving.length - own.length;
  const earlier: ObjectRef[] = [];
  while (own.length) {
    const safe = await inTurn(() => own.find(({ ref }) => leavesRestRemovable(ref, own, login, grants)));
    const next = safe ?? own.at(-1)!;
    const turn = others + earlier.filter((ref) => waitsFor(next.ref, ref)).length;
    removals.set(identityOf(next.ref), { turn, removal: safe ? 'prune' : 'release' });
    earlier.push(next.ref);
    if (safe) grants = grants.filter((grant) => !ends(safe.ref, grant));
    own.splice(own.indexOf(next), 1);
  }
  return removals;
}

/** Answers for one moment. It reads a workspace only once a child of these kinds is to be pruned there. */
export class OwnAccess {
  private readonly byTarget = new Map<string, Promise<Map<string, LastRemoval>>>();

  /** `leaving` gives the children that are still to be removed. `upcoming` are those that a plan would apply first. */
  constructor(
    private readonly leaving: () => readonly StoredChild[],
    private readonly upcoming: readonly Desired[] = [],
  ) {}

  /** Undefined for a child that the credential does not rest on. */
  async lastRemovalOf({ id, connection }: Target, ref: ObjectRef): Promise<LastRemoval | undefined> {
    if (!KINDS.includes(ref.kind) || connection.isVirtual) return undefined;
    if (!mayGrant(ref) && !deletes(ref, objectsOf(await connection.login()))) return undefined;
    const removals = await cached(this.byTarget, id, () => {
      const children = this.leaving().filter(({ targetId }) => targetId === id);
      const upcoming = this.upcoming.flatMap(({ target, ref, object }) =>
        target.id === id && groupOf(ref.apiVersion) === RBAC ? [object] : [],
      );
      return lastRemovalsOf(connection, children, upcoming);
    });
    return removals.get(identityOf(ref));
  }
}
