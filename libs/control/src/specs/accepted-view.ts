// Accepted edits as callers see them. Whatever the role, they are masked as their drift records were.
import { groupBy, groupKindOf, maskedChange, maskText, parsePath, readNeighbours, redact } from '@plumbline/model';
import { refOfTarget, secretPathsOf, shownAcceptedPath } from '@plumbline/model';
import type { AcceptedFate, AcceptedPath, ChildRef, Fate, Json } from '@plumbline/model';
import { acceptedValueAt } from '@plumbline/render';
import { childRefOf, listOwnedChildren, type Composition } from '@plumbline/store';
import type { Call } from '../operation';

type Home = Pick<Composition, 'workspace'> & { id?: string };
type Shown = Omit<AcceptedFate, 'fate'>;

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

export async function showFates(call: Call, home: Home, fates: [AcceptedPath, Fate][]): Promise<AcceptedFate[]> {
  const shown = await showAccepted(
    call,
    home,
    fates.map(([one]) => one),
  );
  return shown.map((one, index) => ({ ...one, fate: fates[index]![1] }));
}

export function shownValueOf({ override: { target, patch }, path }: AcceptedPath): Json {
  const steps = parsePath(path);
  const found = redact(acceptedValueAt(patch, steps), secretPathsOf({ kind: target.kind ?? 'Secret' }), steps);
  const isPassword = readNeighbours(steps, [patch]).isPassword || undefined;
  return maskedChange({ path, change: 'changed', found, isPassword, manager: null, operation: null }).found ?? null;
}
