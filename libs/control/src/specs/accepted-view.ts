// Accepted edits as callers see them. Whatever the role, they are masked as their drift records were.
import { groupBy, groupKindOf, maskedChange, maskText, parsePath, readNeighbours, redact } from '@plumbline/model';
import { refOfTarget, secretPathsOf, shownAcceptedPath } from '@plumbline/model';
import type { AcceptedFate, AcceptedPath, ChildRef, Json, PathFate, Spec } from '@plumbline/model';
import { acceptedValueAt } from '@plumbline/render';
import { childRefOf, listOwnedChildren, type Composition } from '@plumbline/store';
import { isViewer } from '../access/caller';
import type { Call } from '../operation';

type Home = Pick<Composition, 'workspace'> & { id?: string };
type Shown = Pick<AcceptedFate, 'child' | 'path' | 'reason'>;

/** An override names no workspace. Only the inventory knows that of a child which is not at home. */
export async function showAccepted({ db }: Call, { id, workspace }: Home, paths: AcceptedPath[]): Promise<Shown[]> {
  const children = id && paths.length ? (await listOwnedChildren(db, id)).map(childRefOf) : [];
  const byName = groupBy(children, ({ name }) => name);
  return paths.map((one) => {
    const ref = refOfTarget(one.override.target);
    const isIt = (child: ChildRef): boolean =>
      groupKindOf(child) === groupKindOf(ref) && child.namespace === ref.namespace;
    const places = (byName.get(ref.name) ?? []).filter(isIt).map((child) => child.workspace);
    const child = { workspace: places.includes(workspace) ? workspace : (places[0] ?? workspace), ...ref };
    return { child, path: shownAcceptedPath(one), reason: maskText(one.reason) };
  });
}

/** `spec` is that of a plan. A viewer's has not compared what a Secret or a blueprint's values hold. */
export async function showFates(call: Call, home: Home, fates: PathFate[], spec?: Spec): Promise<AcceptedFate[]> {
  return (await showAccepted(call, home, fates)).map((one, index) => {
    const { fate, returns } = fates[index]!;
    const mayBeSecret = one.child.kind === 'Secret' || spec?.blueprint !== undefined;
    return { ...one, fate, returns, uncompared: (isViewer(call) && fate === 'stays' && mayBeSecret) || undefined };
  });
}

export function shownValueOf({ override: { target, patch }, path }: AcceptedPath): Json {
  const steps = parsePath(path);
  const found = redact(acceptedValueAt(patch, steps), secretPathsOf({ kind: target.kind ?? 'Secret' }), steps);
  const isPassword = readNeighbours(steps, [patch]).isPassword || undefined;
  return maskedChange({ path, change: 'changed', found, isPassword, manager: null, operation: null }).found ?? null;
}
