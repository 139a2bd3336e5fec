// A blueprint that is published in a workspace, and the names of its roots.
import { z } from 'zod';
import { driftPolicySchema } from './composition';
import { dottedNameSchema, pathSchema } from './text';

export const ROOT_FINALIZER = 'plumbline.dev/children';

/** On a CRD that a publication installed: `tenant/workspace/blueprint`. */
export const PUBLICATION_ANNOTATION = 'plumbline.dev/publication';
/** On a CRD: when it was last written. */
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
  drift: driftPolicySchema.optional(),
});
export type PublicationSpec = z.infer<typeof publicationInputSchema> & { version: number };

/** The name of a root's composition. Its dots keep it apart from the names that users choose. */
export function compositionNameOf({
  kind,
  namespace,
  name,
}: {
  kind: string;
  namespace?: string;
  name: string;
}): string {
  return [kind.toLowerCase(), namespace, name].filter(Boolean).join('.');
}
