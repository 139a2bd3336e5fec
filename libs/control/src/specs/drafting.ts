// From what a caller sent, and the spec before, to the next spec.
import { checkValues } from '@plumbline/blueprint';
import {
  mergePatch,
  canonicalJson,
  invalid,
  jsonEqual,
  jsonObjectSchema,
  modeSchema,
  nameSchema,
  parseOrRefuse,
} from '@plumbline/model';
import { sourceSchema, specInputSchema } from '@plumbline/model';
import type { JsonObject, KubeObject, Override, Spec, SpecInput } from '@plumbline/model';
import { checkOverrides, withoutSuperseded } from '@plumbline/render';
import { z } from 'zod';
import type { BodyKind } from '../bodies/body';
import type { SpecBody } from '../bodies/parser';
import { isViewer } from '../caller';
import type { Call } from '../operation';
import { checkOrderAndReadiness } from './ordering';
import { requireBlueprint } from './require-blueprint';
import { valuesWithoutSecrets } from './viewing';

/** What a body of objects can set beside the manifests. */
export const specOptions = {
  namespace: nameSchema.optional().describe('For objects that name none'),
  mode: modeSchema.optional(),
  adopt: z.boolean().optional().describe('Take over objects that exist. Lasts one revision'),
  source: sourceSchema.optional().describe('Free text, copied into the history. Lasts one revision'),
};
export type SpecOptions = Pick<Partial<Spec>, keyof typeof specOptions>;

/** A spec that is not yet defaulted or pinned. Its manifests are already clean. */
export type Draft = Omit<SpecInput, 'manifests'> & { manifests?: KubeObject[] };

function specBodyOf(schema: z.ZodType): BodyKind<SpecBody> {
  return {
    schema,
    parse: (parser, source, tenantId) => {
      if (!source) throw invalid('.', 'the request has no body: send a spec, or Kubernetes objects');
      return parser.spec(source, tenantId);
    },
  };
}

const objectsSchema = jsonObjectSchema.describe(
  'Kubernetes objects: one, a List or a YAML stream. They replace only the manifests',
);
export const specBody = specBodyOf(z.union([specInputSchema.meta({ id: 'SpecInput' }), objectsSchema]));
export const specPatchBody = specBodyOf(jsonObjectSchema.describe('A JSON merge patch of the spec'));

function parseFields(fields: unknown, manifests: KubeObject[] | undefined): Draft {
  return { ...parseOrRefuse(specInputSchema, fields), manifests };
}

/** `adopt` and `source` last one revision. */
function carriedOver({ adopt, source, ...rest }: Spec): Draft {
  return rest;
}

export function draftOfPut({ fields, manifests }: SpecBody, options: SpecOptions, before: Spec | undefined): Draft {
  const given = Object.entries(options).filter(([name, value]) => name in specOptions && value !== undefined);
  if (!fields) {
    const { blueprint, values, ...kept } = before ? carriedOver(before) : ({} as Draft);
    return { ...kept, ...Object.fromEntries(given), manifests };
  }
  for (const [name, value] of given) {
    if ((fields[name] ?? value) !== value) throw invalid(`.${name}`, 'the query and the body differ: give it once');
  }
  return parseFields({ ...fields, ...Object.fromEntries(given) }, manifests);
}

export function draftOfPatch({ fields, manifests }: SpecBody, before: Spec): Draft {
  if (!fields) throw invalid('.', 'a PATCH takes fields of the spec; to send Kubernetes objects, use PUT');
  const { manifests: earlier, ...stored } = before;
  const whole = stored as JsonObject;
  const changesNothing = !manifests && !('manifests' in fields) && jsonEqual(mergePatch(whole, fields), whole);
  if (changesNothing) return before;
  const { adopt, source, ...lasting } = whole;
  const keptManifests = fields.manifests === null ? undefined : earlier;
  return parseFields(mergePatch(lasting, fields), manifests ?? keptManifests);
}

/** An old mode could release every child, and an old `adopt` could take objects that have come since. */
export function draftOfRollback(earlier: Spec, current: Spec, adopt: boolean | undefined): Draft {
  return { ...earlier, mode: current.mode, adopt };
}

/** Accepting the same edit again changes nothing. */
export function withAccepted(before: Spec, override: Override): Draft {
  const { overrides = [] } = before;
  if (canonicalJson(overrides.at(-1)) === canonicalJson(override)) return before;
  const { manifests, ...rest } = carriedOver(before);
  return parseFields({ ...rest, overrides: [...withoutSuperseded(overrides, override), override] }, manifests);
}

async function pinBlueprint(
  call: Call,
  wanted: NonNullable<Draft['blueprint']>,
  values: JsonObject,
  before: Spec | undefined,
): Promise<Pick<Spec, 'blueprint' | 'values'>> {
  const { version, compiled } = await requireBlueprint(call, wanted);
  const same = before?.blueprint?.name === wanted.name ? before : undefined;
  const previous = same && isViewer(call) ? await valuesWithoutSecrets(call, same) : same?.values;
  return { blueprint: { name: wanted.name, version }, values: checkValues(compiled, values, previous) };
}

/** Fills in the defaults, pins the blueprint, and refuses what is wrong whatever the workspace says. */
export async function settleSpec(call: Call, draft: Draft, before: Spec | undefined): Promise<Spec> {
  const { manifests, blueprint, values, overrides, namespace = 'default', mode = 'revert', adopt = false } = draft;
  if (manifests && blueprint) throw invalid('.blueprint', 'give either manifests or a blueprint, not both');
  if (!manifests && !blueprint) {
    throw invalid('.manifests', 'give manifests or a blueprint; to remove every child, delete the composition');
  }
  if (values && !blueprint) throw invalid('.values', 'only a blueprint takes values: manifests are never templated');
  const pinned = blueprint && (await pinBlueprint(call, blueprint, values ?? {}, before));
  const spec: Spec = {
    ...draft,
    blueprint: pinned?.blueprint,
    values: pinned?.values,
    overrides: overrides?.length ? overrides : undefined,
    namespace,
    mode,
    adopt,
  };
  if (spec.overrides && manifests) await call.parser.checkOverrides(spec, call.tenant.id);
  else checkOverrides(manifests ?? [], spec);
  await checkOrderAndReadiness(spec);
  return spec;
}
