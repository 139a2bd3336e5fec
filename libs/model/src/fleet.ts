// A fleet's spec, and what it gives each workspace.
import type { Override, Spec } from './composition';
import type { JsonObject } from './json';
import { selects, type Labels, type Selector } from './labels';
import { mergePatch } from './merge-patch';

export interface FleetSpec {
  selector: Selector;
  /** Its blueprint is pinned. Its values are checked and defaulted only for each member. */
  composition: Spec;
  perWorkspace?: { selector: Selector; values?: JsonObject; overrides?: Override[] }[];
  rollout?: { batch: number };
}

/** The part of a fleet's spec that holds no secret, and is enough to tell where its rollout stands. */
export interface FleetRules {
  selector: Selector;
  perWorkspace: Selector[];
  batch?: number;
}

export function rulesOfFleet({ selector, perWorkspace = [], rollout }: FleetSpec): FleetRules {
  return { selector, perWorkspace: perWorkspace.map((entry) => entry.selector), batch: rollout?.batch };
}

/** The positions of the `perWorkspace` entries that apply to a workspace. */
export function entriesFor({ perWorkspace }: FleetRules, labels: Labels): number[] {
  return perWorkspace.flatMap((selector, index) => (selects(selector, labels) ? [index] : []));
}

/** The composition with these entries laid over it, in order. */
export function memberSpecOf({ composition, perWorkspace = [] }: FleetSpec, entries: number[]): Spec {
  return entries.reduce((spec, index) => {
    const { values, overrides } = perWorkspace[index]!;
    return {
      ...spec,
      values: values ? mergePatch(spec.values, values) : spec.values,
      overrides: overrides?.length ? [...(spec.overrides ?? []), ...overrides] : spec.overrides,
    };
  }, composition);
}
