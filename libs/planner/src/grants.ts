// The RBAC bindings that give a workspace's credential its rights, as far as it may read them.
import { accessReasonOf, failedWith, getObject, listObjects, type Connection, type UserInfo } from '@plumbline/kube';
import { cached, fieldOf, groupOf, identityOf, RBAC, refOf, selectorSchema, selects } from '@plumbline/model';
import type { Json, KubeObject, ObjectRef } from '@plumbline/model';

const apiVersion = `${RBAC}/v1`;
const MAX_LISTED = 50_000;

export interface Grant {
  readonly binding: ObjectRef;
  /** The bound role, and those by way of which it aggregates the rules. */
  readonly roles: readonly ObjectRef[];
  /** Undefined where the credential may not read the role, which may then allow anything. */
  readonly rules?: Json[];
}

/** An object as RBAC names it. */
export interface Resource {
  readonly ref: ObjectRef;
  readonly plural: string;
}

const listAt = (value: Json | undefined, field: string): Json[] => [fieldOf(value, field) ?? []].flat();

/** A request about a Namespace counts as one within it. */
export const requestNamespaceOf = ({ apiVersion, kind, name, namespace }: ObjectRef): string | undefined =>
  apiVersion === 'v1' && kind === 'Namespace' ? name : namespace;

export function allows({ binding, rules }: Grant, verb: string, { ref, plural }: Resource): boolean {
  if (binding.namespace && binding.namespace !== requestNamespaceOf(ref)) return false;
  const matches = (rule: Json): boolean => {
    const has = (field: string, value: string): boolean =>
      listAt(rule, field).some((one) => one === value || one === '*');
    const names = listAt(rule, 'resourceNames');
    const hasName = !names.length || names.includes(ref.name);
    return hasName && has('verbs', verb) && has('apiGroups', groupOf(ref.apiVersion)) && has('resources', plural);
  };
  return rules?.some(matches) ?? true;
}

function bindsUser(binding: KubeObject, { username, groups }: UserInfo): boolean {
  return listAt(binding, 'subjects').some((subject) => {
    const [kind, name, namespace] = ['kind', 'name', 'namespace'].map((field) => fieldOf(subject, field));
    if (kind === 'Group') return groups.some((group) => group === name);
    if (kind === 'User') return username === name;
    return username === `system:serviceaccount:${String(namespace || binding.metadata.namespace)}:${String(name)}`;
  });
}

async function unlessRefused<T>(reading: Promise<T>): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (failedWith(error, 'Forbidden', 'KindNotFound')) return undefined;
    throw error;
  }
}

/** The grants of one user at one moment. A role is read once, however many bindings name it. */
export class Grants {
  private readonly roles = new Map<string, Promise<KubeObject | 'unreadable' | undefined>>();
  private clusterRoles?: Promise<KubeObject[] | undefined>;

  /** `upcoming` holds, by identity, the RBAC objects that a plan would have applied by then. They stand for the live ones. */
  constructor(
    private readonly connection: Connection,
    private readonly user: UserInfo,
    private readonly upcoming: ReadonlyMap<string, KubeObject>,
  ) {}

  /** Those in one namespace or, without one, in the whole workspace. */
  async read(namespace?: string): Promise<Grant[]> {
    const bindings = (await this.list(namespace ? 'RoleBinding' : 'ClusterRoleBinding', namespace)) ?? [];
    const own = bindings.filter((one) => bindsUser(one, this.user));
    return (await Promise.all(own.map((one) => this.grantsOf(one)))).flat();
  }

  private async list(kind: string, namespace?: string): Promise<KubeObject[] | undefined> {
    const live = await unlessRefused(listObjects(this.connection, { apiVersion, kind, namespace }, MAX_LISTED));
    if (!live) return undefined;
    const upcoming = [...this.upcoming.values()].filter(
      (one) => one.kind === kind && one.metadata.namespace === namespace,
    );
    return [...live.filter((one) => !this.upcoming.has(identityOf(refOf(one)))), ...upcoming];
  }

  private async readRole(ref: ObjectRef): Promise<KubeObject | 'unreadable' | undefined> {
    const reply = await unlessRefused(getObject(this.connection, ref).then((live) => ({ live })));
    return reply ? (this.upcoming.get(identityOf(ref)) ?? reply.live) : 'unreadable';
  }

  private async grantsOf(object: KubeObject): Promise<Grant[]> {
    const binding = refOf(object);
    const kind = String(fieldOf(object.roleRef, 'kind'));
    const name = String(fieldOf(object.roleRef, 'name'));
    const ref = { apiVersion, kind, name, namespace: kind === 'Role' ? binding.namespace : undefined };
    const role = await cached(this.roles, identityOf(ref), () => this.readRole(ref));
    if (role === 'unreadable') return [{ binding, roles: [ref] }];
    const all = role?.aggregationRule ? await (this.clusterRoles ??= this.list('ClusterRole')) : undefined;
    return role && all ? aggregated(binding, role, all) : [{ binding, roles: [ref], rules: listAt(role, 'rules') }];
  }
}

/** A ClusterRole that aggregates has no rules of its own: it loses those of each role that is deleted. */
function aggregated(binding: ObjectRef, bound: KubeObject, all: KubeObject[]): Grant[] {
  const grants: Grant[] = [];
  const ways = new Map([[bound.metadata.name, { role: bound, roles: [refOf(bound)] }]]);
  // The loop also visits what it adds, and so follows `admin` to `edit` and on to `view`.
  for (const { role, roles } of ways.values()) {
    if (!role.aggregationRule) grants.push({ binding, roles, rules: listAt(role, 'rules') });
    const selectors = listAt(role.aggregationRule, 'clusterRoleSelectors').flatMap(
      (one) => selectorSchema.safeParse(one).data ?? [],
    );
    for (const part of all) {
      const { name, labels } = part.metadata;
      if (!ways.has(name) && selectors.some((selector) => selects(selector, labels ?? {})))
        ways.set(name, { role: part, roles: [...roles, refOf(part)] });
    }
  }
  return grants;
}

/** Whether the server names the binding as the one that allows its own delete. That tells something of an unreadable role. */
export async function allowsOwnDelete(connection: Connection, { binding }: Grant): Promise<boolean> {
  const { kind, name, namespace } = binding;
  const request = { verb: 'delete', group: RBAC, resource: `${kind.toLowerCase()}s`, namespace, name };
  return (await accessReasonOf(connection, request)).includes(
    ` ${kind} "${namespace ? `${name}/${namespace}` : name}"`,
  );
}
