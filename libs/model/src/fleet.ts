// A fleet's spec, and what it gives each workspace.
import { z } from 'zod';
import type { Override, Spec } from './composition';
import { parseDuration } from './duration';
import type { JsonObject } from './json';
import { selectorSchema, selects, type Labels, type Selector } from './labels';
import { mergePatch } from './merge-patch';
import { durationSchema, nameSchema } from './text';

const batchSchema = z.int32().positive();

const stageSchema = z.strictObject({
  name: nameSchema,
  selector: selectorSchema.describe("Chooses among the fleet's members"),
  batch: batchSchema.optional().describe("In place of the rollout's"),
  soak: durationSchema.optional().describe('How long its members must have been Ready before the next stage starts'),
});

export const rolloutSchema = z.strictObject({
  batch: batchSchema.optional().describe('How many members change at a time. Absent means all of a stage at once'),
  stages: z
    .array(stageSchema)
    .max(50)
    .refine((stages) => new Set(stages.map(({ name }) => name)).size === stages.length, 'two stages have one name')
    .optional()
    .describe('A member belongs to the first that selects it, and the rest come last'),
});

export interface FleetSpec {
  selector: Selector;
  /** Its blueprint is pinned. Its values are checked and defaulted only for each member. */
  composition: Spec;
  perWorkspace?: { selector: Selector; values?: JsonObject; overrides?: Override[] }[];
  rollout?: z.infer<typeof rolloutSchema>;
}

export interface Stage {
  name: string;
  selector: Selector;
  batch?: number;
  soakMs: number;
}

/** The part of a fleet's spec that holds no secret, and is enough to tell where its rollout stands. */
export interface FleetRules {
  selector: Selector;
  perWorkspace: Selector[];
  batch?: number;
  stages?: Stage[];
}

export function rulesOfFleet({ selector, perWorkspace = [], rollout }: FleetSpec): FleetRules {
  const stages = rollout?.stages?.map(({ soak = '0', ...stage }) => ({ ...stage, soakMs: parseDuration(soak) ?? 0 }));
  return { selector, perWorkspace: perWorkspace.map((entry) => entry.selector), batch: rollout?.batch, stages };
}

/** The positions of the `perWorkspace` entries that apply to a workspace. */
export function entriesFor({ perWorkspace }: FleetRules, labels: Labels): number[] {
  return perWorkspace.flatMap((selector, index) => (selects(selector, labels) ? [index] : []));
}

/** The composition with these entries laid over it, in order. Only a member's own edits count as accepted there. */
export function memberSpecOf({ composition, perWorkspace = [] }: FleetSpec, entries: number[]): Spec {
  const chosen = entries.map((index) => perWorkspace[index]!);
  const overrides = [composition, ...chosen].flatMap((part) => part.overrides ?? []).map(({ accepted, ...one }) => one);
  return {
    ...composition,
    values: chosen.reduce((merged, { values }) => (values ? mergePatch(merged, values) : merged), composition.values),
    overrides: overrides.length ? overrides : undefined,
  };
}
