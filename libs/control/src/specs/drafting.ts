// From what a caller sent, and the spec before, to the draft of the next.
import {
  amendedSpec,
  mergePatch,
  canonicalJson,
  invalid,
  jsonEqual,
  jsonObjectSchema,
  modeSchema,
  nameSchema,
  parseOrRefuse,
} from '@plumbline/model';
import { MAX_DEPENDENCIES, orderingSchema, rotateSchema, sourceSchema, specInputSchema } from '@plumbline/model';
import type { Dependency, JsonObject, KubeObject, Override, Spec, SpecInput } from '@plumbline/model';
import { withoutSuperseded } from '@plumbline/render';
import { z } from 'zod';
import type { BodyKind } from '../bodies/body';
import type { SpecBody } from '../bodies/parser';
import type { Current } from './current';
import { setOnceOfRollback } from './first-values';

/** What a body of objects can set beside the manifests. */
export const specOptions = {
  namespace: nameSchema.optional().describe('For objects that name none'),
  mode: modeSchema.optional(),
  adopt: z.boolean().optional().describe('Take over objects that exist. Lasts one revision'),
  source: sourceSchema.optional().describe('Free text, copied into the history. Lasts one revision'),
  ordering: orderingSchema.optional(),
  dependsOn: z
    .array(z.string().max(801))
    .max(MAX_DEPENDENCIES)
    .optional()
    .describe('Each is `NAME` or `WORKSPACE/NAME`. One empty value clears the field'),
  rotate: rotateSchema.optional(),
  partial: z.boolean().optional().describe('A spec in the body replaces only the fields that it gives'),
};
export type SpecOptions = z.infer<z.ZodObject<typeof specOptions>>;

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

export const objectsSchema = jsonObjectSchema.describe(
  'Kubernetes objects: one, a List or a YAML stream. They replace only the manifests',
);
export const specBody = specBodyOf(z.union([specInputSchema.meta({ id: 'SpecInput' }), objectsSchema]));
export const specPatchBody = specBodyOf(jsonObjectSchema.describe('A JSON merge patch of the spec'));

function parseFields(fields: unknown, manifests: KubeObject[] | undefined): Draft {
  return { ...parseOrRefuse(specInputSchema, fields), manifests };
}

/** `adopt`, `source` and `rotate` last one revision. */
function carriedOver({ adopt, source, rotate, ...rest }: Spec): Draft {
  return rest;
}

function dependencyOf(text: string): Dependency {
  const slash = text.indexOf('/');
  return slash < 0 ? { composition: text } : { workspace: text.slice(0, slash), composition: text.slice(slash + 1) };
}

function fieldsOfOptions({ namespace, mode, adopt, source, ordering, rotate, dependsOn }: SpecOptions): JsonObject {
  const clears = dependsOn?.length === 1 && dependsOn[0] === '';
  const all = {
    namespace,
    mode,
    adopt,
    source,
    ordering,
    rotate,
    dependsOn: clears ? [] : dependsOn?.map(dependencyOf),
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
}

export function draftOfPut({ fields, manifests }: SpecBody, options: SpecOptions, before: Spec | undefined): Draft {
  const given = fieldsOfOptions(options);
  for (const [name, value] of Object.entries(given)) {
    if (!jsonEqual(fields?.[name] ?? value, value))
      throw invalid(`.${name}`, 'the query and the body differ: give it once');
  }
  const { manifests: _none, ...sent } = parseFields({ ...fields, ...given }, undefined);
  if (fields && !options.partial) return { ...sent, manifests };

  // Manifests and a blueprint exclude each other, so the one that is sent replaces the other.
  const stored: Draft = before ? carriedOver(before) : {};
  const { blueprint, values, manifests: _stored, ...kept } = stored;
  if (manifests) return { ...kept, ...sent, manifests };
  return sent.blueprint ? { ...kept, values, ...sent } : { ...stored, ...sent };
}

export function draftOfPatch({ fields, manifests }: SpecBody, before: Spec): Draft {
  if (!fields) throw invalid('.', 'a PATCH takes fields of the spec; to send Kubernetes objects, use PUT');
  const { manifests: earlier, ...stored } = before;
  const whole = stored as JsonObject;
  const changesNothing = !manifests && !('manifests' in fields) && jsonEqual(mergePatch(whole, fields), whole);
  if (changesNothing) return before;
  const { adopt, source, rotate, ...lasting } = whole;
  const keptManifests = fields.manifests === null ? undefined : earlier;
  return parseFields(mergePatch(lasting, fields), manifests ?? keptManifests);
}

/** An old mode could release every child, an old `adopt` take objects that have come since, and an old `rotate` change a password. */
export function draftOfRollback(earlier: Spec, current: Spec, adopt: boolean | undefined): Draft {
  return { ...earlier, mode: current.mode, adopt, rotate: undefined, setOnce: setOnceOfRollback(earlier, current) };
}

/** Accepting the same edit again changes nothing. */
export function withAccepted({ spec, isApplied }: Current, override: Override): Draft {
  const { overrides = [] } = spec;
  if (canonicalJson(overrides.at(-1)) === canonicalJson(override)) return spec;
  const { manifests, ...rest } = amendedSpec(spec, [...withoutSuperseded(overrides, override), override], isApplied);
  return parseFields(rest, manifests);
}
