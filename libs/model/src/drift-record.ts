import { z } from 'zod';
import { jsonSchema } from './json';
import { childRefSchema } from './kube-object';

const excerptSchema = z.object({
  bytes: z.int().describe('The size of the value: a text as UTF-8, anything else as JSON with sorted keys'),
  sha256: z.string().describe('Of those bytes. Like the size, it is taken after passwords are masked'),
  lines: z.array(z.object({ number: z.int(), text: z.string() })).describe('Those that the other side lacks'),
  omittedLines: z.int().describe('How many more lines differ'),
});
export type Excerpt = z.infer<typeof excerptSchema>;

export const omittedChangesSchema = z.int().optional().describe('How many more changes did not fit');

export const changeSchema = z
  .object({
    path: z.string(),
    change: z.enum(['changed', 'added', 'removed']),
    expected: jsonSchema.optional(),
    found: jsonSchema.optional(),
    expectedExcerpt: excerptSchema
      .optional()
      .describe('Replaces an `expected` over 16 KiB; in a plan, only if it does not fit'),
    foundExcerpt: excerptSchema
      .optional()
      .describe('Replaces a `found` over 16 KiB; in a plan, only if it does not fit'),
    manager: z.string().nullable().describe('The name that the client chose for itself'),
    operation: z.string().nullable(),
  })
  .meta({ id: 'Change' });
export type Change = z.infer<typeof changeSchema>;

export const userSchema = z
  .object({
    name: z.string().describe('The identity that the request ran as'),
    groups: z.array(z.string()).optional(),
    impersonatedBy: z.string().optional(),
    certain: z.boolean().describe('False where these users made the edits, and it is not known who made which'),
  })
  .meta({ id: 'User' });
export type User = z.infer<typeof userSchema>;

/** The groups of more users would not fit into an entry. */
const MAX_USERS_WITH_GROUPS = 5;

export function listedUsers(users: User[]): User[] {
  return users.length > MAX_USERS_WITH_GROUPS ? users.map(({ groups, ...user }) => user) : users;
}

/** The message of a record that is resolved although its edit stands. Stored entries are known by it, so it never changes. */
export const IRREVERSIBLE = 'Kubernetes cannot undo it, so it stays';
/** The message of a `drift.changed` that tells of no new edit. Nor does it change. */
export const NARROWED = 'no further edit: some of its changes were undone by someone else, allowed or accepted';
/** The messages of a `drift.allowed` that lists all of a child's early edits. They never change either. */
export const EARLY = 'a waiting revision has these values';
export const NO_LONGER_EARLY = 'no edit stands ahead of a waiting revision any more';

export const driftStateSchema = z.enum(['open', 'reverted', 'contested', 'blocked', 'resolved']);
export type DriftState = z.infer<typeof driftStateSchema>;

export const driftRecordSchema = z.object({
  id: z.string(),
  workspace: z.string(),
  composition: z.string(),
  compositionUid: z.string().describe('The `uid` of its composition, whose name may have been used again'),
  state: driftStateSchema,
  child: childRefSchema,
  detectedAt: z.string(),
  closedAt: z.string().optional(),
  changes: z.array(changeSchema),
  omittedChanges: omittedChangesSchema,
  message: z.string().optional(),
  users: z.array(userSchema).optional().describe("Who made its edits, as far as the cluster's audit events prove it"),
  authors: z
    .array(z.object({ path: z.string(), names: z.array(z.string()) }))
    .optional()
    .describe('Who made each change as it is listed now, where that is known. Of several names, one did'),
});
export type DriftRecord = z.infer<typeof driftRecordSchema>;
