import { z } from 'zod';
import { matchesGlob } from './glob';
import { jsonObjectSchema, type JsonObject } from './json';
import type { KubeObject, ObjectRef } from './kube-object';
import { dottedNameSchema, globSchema, nameSchema, pathSchema, textSchema, timeSchema } from './text';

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
    .strictObject({
      reason: textSchema(1000),
      paths: z.array(pathSchema).max(200),
      expiresAt: timeSchema.optional().describe('When it is dropped'),
    })
    .optional()
    .describe('Set on an accepted edit. A path lapses when the manifests change it'),
});
export type Override = z.infer<typeof overrideSchema>;

export const allowRuleSchema = z
  .strictObject({
    target: targetSchema.optional(),
    managers: z.array(globSchema).min(1).max(50).optional(),
    paths: z.array(pathSchema).min(1).max(50).optional(),
    record: z.boolean().optional().describe("Puts a controller's changes into the history too"),
  })
  .refine((rule) => rule.target ?? rule.managers ?? rule.paths, 'give at least one of target, managers and paths')
  .meta({ id: 'AllowRule' });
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

export const orderingSchema = z.enum(['follow', 'ignore']).describe('`ignore` turns off waves and hooks');

const dependencySchema = z.strictObject({
  composition: dottedNameSchema,
  workspace: dottedNameSchema.optional().describe("Without it, the composition's own"),
});
export type Dependency = z.infer<typeof dependencySchema>;
export const MAX_DEPENDENCIES = 50;

const expressionSchema = textSchema(4000).min(1);

const readinessRuleSchema = z.strictObject({
  apiVersion: textSchema(320).min(1).describe('Only its group counts'),
  kind: textSchema(63).min(1),
  current: expressionSchema.describe("CEL over the object's top-level fields: true once it is ready"),
  failed: expressionSchema.optional(),
  inProgress: expressionSchema.optional(),
});
export type ReadinessRule = z.infer<typeof readinessRuleSchema>;

const setOnceSchema = z.strictObject({
  target: targetSchema,
  paths: z.array(pathSchema).min(1).max(100),
  generated: z
    .boolean()
    .optional()
    .describe('Set by `--generated=keep`. The client drops such a path once the chart gives it a fixed value'),
});
export type SetOnce = z.infer<typeof setOnceSchema>;

export const childNameSchema = textSchema(320).regex(/^[A-Za-z][\w-]*\/[^/]+$/, 'must be KIND/NAME');

export const rotateSchema = z
  .array(childNameSchema)
  .max(100)
  .describe('Children, as `Kind/name`, whose values that are set once are taken afresh. Lasts one revision');

/** Whether a text such as `Secret/db` names this child. The kind may be in any case. */
export function namesChild(entry: string, { kind, name }: ObjectRef): boolean {
  const slash = entry.indexOf('/');
  return entry.slice(slash + 1) === name && entry.slice(0, slash).toLowerCase() === kind.toLowerCase();
}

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
  ordering: orderingSchema.optional(),
  dependsOn: z.array(dependencySchema).max(MAX_DEPENDENCIES).optional(),
  readiness: z.array(readinessRuleSchema).max(50).optional(),
  setOnce: z.array(setOnceSchema).max(200).optional(),
  rotate: rotateSchema.optional(),
});
export type SpecInput = z.infer<typeof specInputSchema>;

/** A spec as a revision holds it: checked, defaulted, and with either clean manifests or a pinned blueprint. */
export interface Spec {
  manifests?: KubeObject[];
  blueprint?: { name: string; version: number };
  values?: JsonObject;
  namespace: string;
  /** Of a root: the workspace of the children that name none. */
  defaultTarget?: string;
  overrides?: Override[];
  mode: Mode;
  adopt: boolean;
  source?: string;
  keys?: ListKeys;
  drift?: DriftPolicy;
  ordering?: z.infer<typeof orderingSchema>;
  dependsOn?: Dependency[];
  readiness?: ReadinessRule[];
  setOnce?: SetOnce[];
  rotate?: string[];
}

export type Deletion = 'delete' | 'orphan';
