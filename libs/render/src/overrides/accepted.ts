// An accepted edit is an override that remembers its paths, so that each can lapse alone.
import { fieldOf, parsePath, pathSchema, printPath, Problem } from '@plumbline/model';
import type { FieldPath, Json, ListKeys, ObjectRef, Override, Step } from '@plumbline/model';
import { withInstructions, type Instruction } from './accepted-patch';
import { isDirective } from './directives';
import type { Edited } from './itemize';

/** As many as `overrideSchema` takes. */
const MAX_PATHS = 200;

function containsDirective(value: Json | undefined): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return Object.entries(value).some(([name, inner]) => isDirective(name) || containsDirective(inner));
}

/** The paths tell the keys of their lists, so the override merges the same way with or without a schema. */
function keysAlong(paths: FieldPath[]): ListKeys | undefined {
  const entries = paths.flatMap((path) =>
    path.flatMap((step, at) => {
      const list = path.slice(0, at).map((one): Step => (one.type === 'field' ? one : { type: 'any' }));
      return step.type === 'item' ? [[printPath(list), Object.keys(step.keys)] as const] : [];
    }),
  );
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Whether one override can name all their paths. */
export function isAcceptable(edits: Edited[]): boolean {
  return edits.length <= MAX_PATHS && edits.every(({ path }) => pathSchema.safeParse(printPath(path)).success);
}

/** An edit of a list beside edits of its items is one of their order. So the items stay when the order lapses. */
function instructionOf({ path, found }: Edited, itemKeys: Map<string, string[]>): Instruction {
  const keys = itemKeys.get(printPath(path));
  if (!keys || !Array.isArray(found)) return { type: 'set', path, value: found };
  const heads = found.map((item) => Object.fromEntries(keys.map((name) => [name, fieldOf(item, name)])));
  return { type: 'order', path, heads };
}

function checkExpressible({ path, found }: Edited): void {
  if (path.length === 0) throw new Problem('Conflict', 'to accept that a child is gone, remove it from the manifests');
  if (containsDirective(found) || path.some((step) => step.type === 'field' && isDirective(step.name))) {
    const message = `${printPath(path)} holds a key that a patch takes as a directive; edit the manifests`;
    throw new Problem('Conflict', message);
  }
}

/** The override that makes what `edits` found the desired state. */
export function acceptedOverride(
  { apiVersion, kind, namespace, name }: ObjectRef,
  edits: Edited[],
  { reason, expiresAt }: { reason: string; expiresAt?: string },
): Override {
  if (!isAcceptable(edits)) {
    const limits = `at most ${MAX_PATHS} paths of up to 1,000 characters`;
    throw new Problem('Conflict', `an override accepts ${limits}: choose some paths, or edit the manifests`);
  }
  edits.forEach(checkExpressible);
  const paths = edits.map(({ path }) => path);
  const itemKeys = new Map(
    paths.flatMap((path) =>
      path.flatMap((step, at) =>
        step.type === 'item' ? [[printPath(path.slice(0, at)), Object.keys(step.keys)]] : [],
      ),
    ) as [string, string[]][],
  );
  const instructions = edits.map((edit) => instructionOf(edit, itemKeys));
  const keys = keysAlong(paths);
  return {
    target: { apiVersion, kind, ...(namespace && { namespace }), name },
    patch: withInstructions({}, instructions) ?? {},
    ...(keys && { keys }),
    accepted: { reason, paths: paths.map(printPath), ...(expiresAt && { expiresAt }) },
  };
}

/** What is left of an accepted edit's override without some of its paths: one override, or none. */
export function withoutPaths(override: Override, isDropped: (path: string) => boolean): Override[] {
  const { accepted } = override;
  const dropped = accepted?.paths.filter(isDropped) ?? [];
  if (!accepted || !dropped.length) return [override];
  const paths = accepted.paths.filter((path) => !dropped.includes(path));
  const patch = withInstructions(
    override.patch,
    dropped.map((path) => ({ type: 'drop', path: parsePath(path) })),
  );
  return patch && paths.length ? [{ ...override, patch, accepted: { ...accepted, paths } }] : [];
}
