// From what a caller sent, and the fleet's spec before, to the next spec.
import { invalid, jsonEqual, jsonObjectSchema, parseOrRefuse, Problem, refusalBelow } from '@plumbline/model';
import {
  rolloutSchema,
  selectorSchema,
  specInputSchema,
  type FleetSpec,
  type JsonObject,
  type Spec,
} from '@plumbline/model';
import { z } from 'zod';
import type { BodyKind } from '../bodies/body';
import type { FleetBody } from '../bodies/parser';
import type { Call } from '../operation';
import { draftOfPut, draftOfRollback, objectsSchema, type Draft, type SpecOptions } from '../specs/drafting';
import { requireBlueprint } from '../specs/require-blueprint';
import { isSameSpec } from '../specs/same-spec';
import { settleSpec, withoutEmpty } from '../specs/settling';

export const fleetFieldsSchema = z.strictObject({
  selector: selectorSchema.describe("Chooses among the workspaces' labels. `{}` matches all"),
  perWorkspace: z
    .array(
      z.strictObject({ selector: selectorSchema, ...specInputSchema.pick({ values: true, overrides: true }).shape }),
    )
    .max(200)
    .optional()
    .describe('Each entry that matches a workspace merges its values and adds its overrides, in order'),
  rollout: rolloutSchema.optional().describe('Absent means all workspaces at once'),
});

export const fleetBody: BodyKind<FleetBody> = {
  schema: z.union([
    fleetFieldsSchema.extend({ composition: jsonObjectSchema.describe("A composition's spec") }),
    objectsSchema,
  ]),
  parse: (parser, source, tenantId) => {
    if (!source) throw invalid('.', "the request has no body: send a fleet's spec, or Kubernetes objects");
    return parser.fleet(source, tenantId);
  },
};

export type FleetDraft = Omit<FleetSpec, 'composition'> & { composition: Draft };

export function fleetDraftOfPut(body: FleetBody, options: SpecOptions, before: FleetSpec | undefined): FleetDraft {
  const keepsRest = !body.fields || options.partial;
  if (!body.fields && !before)
    throw new Problem('NotFound', 'there is no such fleet, and objects alone make none: send a spec with a selector');
  const { composition: earlier, ...stored } = (keepsRest && before) || {};
  const fields = parseOrRefuse(fleetFieldsSchema, { ...stored, ...body.fields });
  try {
    return { ...fields, composition: draftOfPut(body.composition, options, earlier) };
  } catch (error) {
    throw refusalBelow('.composition', error);
  }
}

export function fleetDraftOfRollback(earlier: FleetSpec, current: FleetSpec, adopt: boolean | undefined): FleetDraft {
  return { ...earlier, composition: draftOfRollback(earlier.composition, current.composition, adopt) };
}

async function settleComposition(call: Call, draft: Draft): Promise<Spec> {
  if (!draft.blueprint || draft.manifests) return settleSpec(call, draft, undefined);
  // A blueprint's values are not checked here, since they may be complete only with those of `perWorkspace`.
  const { version } = await requireBlueprint(call, draft.blueprint);
  const { namespace = 'default', mode = 'revert', adopt = false } = draft;
  return { ...draft, blueprint: { ...draft.blueprint, version }, namespace, mode, adopt };
}

/** Fills in the defaults, and pins the blueprint. */
export async function settleFleet(call: Call, draft: FleetDraft): Promise<FleetSpec> {
  const overrides = [draft.composition, ...(draft.perWorkspace ?? [])].flatMap((part) => part.overrides ?? []);
  if (overrides.some(({ accepted }) => accepted?.expiresAt))
    throw invalid('.', "a fleet's own overrides do not expire: accept an edit for a while on one member");
  const composition = await settleComposition(call, draft.composition).catch((error: unknown) =>
    Promise.reject(refusalBelow('.composition', error)),
  );
  return { ...withoutEmpty(draft, ['perWorkspace', 'rollout']), composition };
}

export async function isSameFleet({ composition, ...rest }: FleetSpec, other: FleetSpec): Promise<boolean> {
  const { composition: others, ...othersRest } = other;
  return jsonEqual(rest as JsonObject, othersRest as JsonObject) && isSameSpec(composition, others);
}

/** What is rolled out is an editor's to change. Where it goes, in which order and under which rules is an owner's. */
function ownersPartOf({ composition, perWorkspace, ...rest }: FleetSpec): JsonObject {
  const { manifests, values, source, rotate, setOnce, adopt, blueprint, ...rules } = composition;
  const named = Object.entries({ ...rules, blueprint: blueprint?.name }).map(([name, value]) => [
    `composition.${name}`,
    value,
  ]);
  return { ...rest, ...Object.fromEntries(named), perWorkspace: perWorkspace?.map(({ values, ...entry }) => entry) };
}

export function checkEditorsChange(before: FleetSpec | undefined, next: FleetSpec): void {
  if (!before)
    throw new Problem('Forbidden', 'creating a fleet needs the role owner, and the caller has the role editor');
  const [was, is] = [ownersPartOf(before), ownersPartOf(next)];
  const changed = Object.keys({ ...was, ...is }).filter((name) => !jsonEqual(was[name], is[name]));
  if (next.composition.adopt && !before.composition.adopt) changed.push('composition.adopt');
  if (!changed.length) return;
  throw new Problem(
    'Forbidden',
    `an editor may change a fleet's manifests and values, and only an owner its ${changed.join(', ')}`,
  );
}
