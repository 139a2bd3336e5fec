// A blueprint that is published in a workspace, and the names of its roots.
import { z } from 'zod';
import { driftPolicySchema } from './composition';
import { groupOf, type ObjectRef } from './kube-object';
import { dottedNameSchema, pathSchema } from './text';

export const ROOT_FINALIZER = 'plumbline.dev/children';

/** On the CRD or the APIExport that a publication installed: `tenant/workspace/blueprint`. */
export const PUBLICATION_ANNOTATION = 'plumbline.dev/publication';
/** On the same: when it was last written. */
export const STAMP_ANNOTATION = 'plumbline.dev/stamp';

export const publicationInputSchema = z.strictObject({
  version: z.int32().positive().optional().describe('Of the blueprint. Without one, the newest is pinned'),
  overridable: z
    .array(pathSchema)
    .max(100)
    .optional()
    .describe("The paths of its children that a root's overrides may change"),
  targets: z
    .array(dottedNameSchema)
    .max(1000)
    .optional()
    .describe("The other workspaces that a root's children may go to"),
  defaultTarget: dottedNameSchema.optional().describe('Where children go that name no workspace. One of `targets`'),
  export: z
    .boolean()
    .optional()
    .describe('On kcp: publish an APIExport in place of the CRD, and serve all who bind it'),
  drift: driftPolicySchema.optional(),
});
export type PublicationSpec = z.infer<typeof publicationInputSchema> & { version: number };

/** The name of a publication's CRD or APIExport. */
export function definitionNameOf({ plural, apiVersion }: { plural: string; apiVersion: string }): string {
  return `${plural}.${groupOf(apiVersion)}`;
}

/** The name of a root's composition. Its dots keep it apart from the names that users choose. `cluster` is its consumer's. */
export function compositionNameOf({ kind, namespace, name }: Omit<ObjectRef, 'apiVersion'>, cluster?: string): string {
  return [kind.toLowerCase(), cluster, namespace, name].filter(Boolean).join('.');
}

/** The consumer's logical cluster in the name of an exported root's composition. Neither it nor a kind has a dot. */
export const clusterInName = (compositionName: string): string => compositionName.split('.')[1]!;
