import { z } from 'zod';
import { conditionSchema } from './condition';
import { matchesGlob } from './glob';
import { jsonObjectSchema, type JsonObject } from './json';
import type { KubeObject, ObjectRef } from './kube-object';
import { globSchema, nameSchema, pathSchema, textSchema } from './text';

const targetSchema = z.strictObject({
  apiVersion: textSchema(320).optional(),
  kind: textSchema(63).optional(),
  namespace: textSchema(63).optional(),
  name: globSchema.optional(),
  id: textSchema(253).optional().describe("The id of a blueprint's resource"),
});
export type ObjectMatcher = z.infer<typeof targetSchema>;

export function matchesTarget(target: ObjectMatcher | undefined, ref: ObjectRef & { id?: string }): boolean {
  const exact = ['apiVersion', 'kind', 'namespace', 'id'] as const;
  return (
    exact.every((name) => target?.[name] === undefined || target[name] === ref[name]) &&
    matchesGlob(target?.name ?? '*', ref.name)
  );
}

/** The key fields of lists that no schema marks, by the list's path. */
const listKeysSchema = z
  .record(pathSchema, z.array(textSchema(100).min(1)).min(1).max(8))
  .refine((keys) => Object.keys(keys).length <= 100, 'at most 100 lists');
export type ListKeys = z.infer<typeof listKeysSchema>;

export const overrideSchema = z.strictObject({
  target: targetSchema,
  patch: jsonObjectSchema,
  keys: listKeysSchema.optional(),
  accepted: z
    .strictObject({ reason: textSchema(1000), paths: z.array(pathSchema).max(200) })
    .optional()
    .describe('Set on an accepted edit. A path lapses when the manifests change it'),
});
export type Override = z.infer<typeof overrideSchema>;

const allowRuleSchema = z
  .strictObject({
    target: targetSchema.optional(),
    managers: z.array(globSchema).min(1).max(50).optional(),
    paths: z.array(pathSchema).min(1).max(50).optional(),
  })
  .refine((rule) => rule.target ?? rule.managers ?? rule.paths, 'give at least one of target, managers and paths');
export type AllowRule = z.infer<typeof allowRuleSchema>;

export const driftPolicySchema = z.strictObject({
  additions: z.enum(['revert', 'keep']).optional(),
  allowHold: z.boolean().optional(),
  allow: z.array(allowRuleSchema).max(100).optional(),
});
export type DriftPolicy = z.infer<typeof driftPolicySchema>;

export const modeSchema = z.enum(['revert', 'report', 'observe']);
export type Mode = z.infer<typeof modeSchema>;

export const sourceSchema = textSchema(1000);

/** A spec as users write it. */
export const specInputSchema = z.strictObject({
  manifests: z.union([z.string(), z.array(jsonObjectSchema)]).optional(),
  blueprint: z.strictObject({ name: nameSchema, version: z.int32().positive().optional() }).optional(),
  values: jsonObjectSchema.optional(),
  namespace: nameSchema.optional(),
  overrides: z.array(overrideSchema).max(200).optional(),
  mode: modeSchema.optional(),
  adopt: z.boolean().optional(),
  source: sourceSchema.optional(),
  keys: listKeysSchema.optional(),
  drift: driftPolicySchema.optional(),
});
export type SpecInput = z.infer<typeof specInputSchema>;

/** A spec as a revision holds it: checked, defaulted, and with either clean manifests or a pinned blueprint. */
export interface Spec {
  manifests?: KubeObject[];
  blueprint?: { name: string; version: number };
  values?: JsonObject;
  namespace: string;
  overrides?: Override[];
  mode: Mode;
  adopt: boolean;
  source?: string;
  keys?: ListKeys;
  drift?: DriftPolicy;
}

/** What writes a composition's spec, where its users do not. */
export type SpecOwner = { type: 'fleet'; name: string } | RootOwner;

export interface RootOwner extends ObjectRef {
  type: 'root';
  uid: string;
  /** The paths of its children that its overrides may change. */
  overridable: string[];
  /** The root is deleted, and nothing tells whether its children were to go with it. */
  isLetGo?: true;
}

export type Deletion = 'delete' | 'orphan';

/** What the composer stores about a composition. `Paused` is not among these conditions: it follows the pause. */
export const compositionStatusSchema = z.object({
  observedGeneration: z.number().int(),
  conditions: z.array(conditionSchema),
  outputs: jsonObjectSchema.optional().describe("The status fields of the composition's blueprint"),
});
export type CompositionStatus = z.infer<typeof compositionStatusSchema> & {
  /** The history holds a `coverage.lost` that no `coverage.restored` has followed. Not shown. */
  coverageLost?: boolean;
  /** While `Applied` is False, the last generation for which it was True. Not shown. */
  appliedGeneration?: number;
};
