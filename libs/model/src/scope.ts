// What a caller may do, and where.
import { z } from 'zod';
import { matchesGlob } from './glob';
import { dottedNameSchema, nameSchema } from './text';

export const roleSchema = z.enum(['viewer', 'editor', 'owner', 'reporter']);
export type Role = z.infer<typeof roleSchema>;

/** In both fields, null is no limit. */
export interface Scope {
  /** Their names. */
  workspaces: string[] | null;
  /** Globs. Under any such limit, cluster-scoped objects are out of scope. */
  namespaces: string[] | null;
}

export const UNLIMITED: Scope = { workspaces: null, namespaces: null };

export const isUnlimited = ({ workspaces, namespaces }: Scope): boolean => !workspaces && !namespaces;

export function reachesWorkspace({ workspaces }: Scope, name: string): boolean {
  return !workspaces || workspaces.includes(name);
}

/** `namespace` is undefined for a cluster-scoped object. */
export function reachesNamespace({ namespaces }: Pick<Scope, 'namespaces'>, namespace: string | undefined): boolean {
  if (!namespaces) return true;
  return namespaces.some((glob) => matchesGlob(glob, namespace ?? '')) && nameSchema.safeParse(namespace).success;
}

/** A glob that matches the text of another, stars and all, matches whatever that one does. */
function coversGlob(globs: string[], glob: string): boolean {
  return globs.some((one) => matchesGlob(one, glob));
}

/** Whether `outer` reaches every namespace that `inner` does, whatever their workspaces. */
export function isLimitWithin(inner: Scope, { namespaces }: Scope): boolean {
  return !namespaces || (inner.namespaces?.every((glob) => coversGlob(namespaces, glob)) ?? false);
}

/** Whether `outer` reaches all that `inner` does. */
export function isWithin(inner: Scope, outer: Scope): boolean {
  const { workspaces } = outer;
  const names = new Set(workspaces);
  return (!workspaces || (inner.workspaces?.every((name) => names.has(name)) ?? false)) && isLimitWithin(inner, outer);
}

/**
 * A limit that is no wider than either of two. Globs such as `shop-*` and `*-prod` overlap in a way that neither spells,
 * so of that part it has the namespaces that are `wanted`.
 */
export function commonNamespaces(one: string[] | null, other: string[] | null, wanted: string[]): string[] | null {
  if (!one || !other) return one ?? other;
  const named = wanted.filter((name) => nameSchema.safeParse(name).success);
  return [...new Set([...one, ...other, ...named])].filter((glob) => coversGlob(one, glob) && coversGlob(other, glob));
}

/** `editor of prod, in the namespaces shop`. */
export function describeRights({ role, workspaces, namespaces }: Partial<Scope> & { role: string }): string {
  const limit = namespaces ? `, in the namespaces ${namespaces.join(', ')}` : '';
  return `${role} of ${workspaces?.join(', ') ?? 'all workspaces'}${limit}`;
}

export const namespaceGlobSchema = z
  .string()
  .regex(/^[a-z0-9*](?:[a-z0-9*-]{0,61}[a-z0-9*])?$/, "must be a namespace's name, in which * stands for any text");

/** The fields by which a token or a grant says what it allows. */
export const rightsSchema = z.strictObject({
  role: roleSchema,
  workspaces: z.array(dottedNameSchema).min(1).max(1000).optional().describe('Absent means all of them'),
  namespaces: z
    .array(namespaceGlobSchema)
    .min(1)
    .max(100)
    .optional()
    .describe('Globs, for a viewer or an editor. Absent means all of them, and cluster-scoped objects too'),
});
export type Rights = z.infer<typeof rightsSchema>;

export const scopeOf = ({ workspaces, namespaces }: Partial<Scope>): Scope => ({
  workspaces: workspaces ?? null,
  namespaces: namespaces ?? null,
});
