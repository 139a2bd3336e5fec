// A composition whose children all lie in a team's namespaces may still reach beyond them, if someone else has made it: by
// what its blueprint reads, or by what its roots read and make. The team's change would stall or delete that, so it is refused.
import { compositionNameOf, groupKindOf, isLimitWithin, Problem, reachesNamespace, refIn } from '@plumbline/model';
import { shortNameOf, TARGET_ANNOTATION, type ObjectRef, type Scope, type Spec } from '@plumbline/model';
import { declaredBy, readIsNamespaced, type Declared } from '@plumbline/planner';
import { childRefOf, findComposition, listInventory, readRootKinds, type Composition } from '@plumbline/store';
import { workspaceOf } from '../lookups';
import type { Call } from '../operation';
import { currentOf, type Current } from './current';

type Child = ObjectRef & { workspace: string };

function refusal(fact: string): Problem {
  return new Problem(
    'Forbidden',
    `${fact} beyond the caller's namespaces, so only a caller that reaches those can do this`,
  );
}

async function readsBeyond(
  call: Call,
  scope: Scope,
  { workspace, spec }: Current,
  { references }: Declared,
): Promise<boolean> {
  if (!references.length) return false;
  const { id: workspaceId } = await workspaceOf(call, spec.defaultTarget ?? workspace);
  for (const reference of references) {
    if (!reachesNamespace(scope, reference.namespace) || !(await readIsNamespaced(call, workspaceId, reference)))
      return true;
  }
  return false;
}

/** Those that are its own, and none that it only observes. */
async function childrenOf({ db }: Call, { id }: Composition): Promise<Child[]> {
  return (await listInventory(db, id)).filter(({ uid }) => uid).map(childRefOf);
}

/** The first of the children that is a root and reaches beyond the limit, by itself or by roots of its own. */
async function firstRootBeyond(
  call: Call,
  scope: Scope,
  kinds: Set<string>,
  children: Child[],
  seen = new Set<string>(),
): Promise<Child | undefined> {
  const tenantId = call.tenant.id;
  for (const child of children.filter((one) => kinds.has(groupKindOf(one)))) {
    const lookup = { tenantId, workspace: child.workspace, scope: { ...scope, workspaces: null } };
    const found = await findComposition(call.db, lookup, compositionNameOf(child));
    if (!found || seen.has(found.id)) continue;
    seen.add(found.id);
    const root = await currentOf(call, found);
    if (isLimitWithin(root.scope, scope)) continue;
    const isBeyond =
      !root.inScope ||
      (await readsBeyond(call, scope, root, await declaredBy(call.db, root, root.spec))) ||
      (await firstRootBeyond(call, scope, kinds, await childrenOf(call, root), seen));
    if (isBeyond) return child;
  }
  return undefined;
}

/** `adopted` are the objects that the composition is to take over, if they exist. */
export async function checkRootsWithin(
  call: Call,
  scope: Scope,
  composition: Composition | undefined,
  adopted: Child[] = [],
): Promise<void> {
  if (!scope.namespaces) return;
  const kinds = await readRootKinds(call.db, call.tenant.id);
  if (!kinds.size) return;
  const children = [...(composition ? await childrenOf(call, composition) : []), ...adopted];
  const root = await firstRootBeyond(call, scope, kinds, children);
  if (root) throw refusal(`the root ${shortNameOf(root)} reads or makes objects`);
}

export async function checkIndirectReach(
  call: Call,
  workspace: string,
  current: Current | undefined,
  { scope, spec, declared }: { scope: Scope; spec: Spec; declared: Declared },
): Promise<void> {
  if (current && !isLimitWithin(current.scope, scope) && (await readsBeyond(call, scope, current, declared)))
    throw refusal("the composition's blueprint reads objects");
  const adopted = (spec.adopt && spec.mode !== 'observe' ? declared.children : []).map(({ object }) => ({
    ...refIn(object, spec.namespace),
    workspace: object.metadata.annotations?.[TARGET_ANNOTATION] ?? workspace,
  }));
  await checkRootsWithin(call, scope, current, adopted);
}
