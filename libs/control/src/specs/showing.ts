// Compositions as callers see them.
import { compositionStatusSchema, jsonObjectSchema, mapPaced, modeSchema, redact, redactSpec } from '@plumbline/model';
import {
  acceptedFateSchema,
  appliedGenerationOf,
  isTrue,
  no,
  RETRYING,
  REVISION_CAUSES,
  secretPathsOf,
  specInputSchema,
  withoutAcceptedPasswords,
  type Condition,
  type Spec,
  type SpecOwner,
} from '@plumbline/model';
import { secretValuesOf } from '@plumbline/planner';
import { readRevision, type Composition, type Revision, type RevisionSummary } from '@plumbline/store';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { isViewer } from '../access/caller';
import { etagOf, etagSchema } from '../etags';
import { placesOf, type Places } from '../lookups';
import type { Call } from '../operation';
import { pausedCondition } from '../paused-condition';

export const shownSpecSchema = specInputSchema
  .extend({ manifests: z.array(jsonObjectSchema).optional() })
  .describe('Secret values are masked')
  .meta({ id: 'Spec' });

const consumerSchema = z
  .object({
    cluster: z.string().describe('The id of its logical cluster'),
    path: z.string().optional(),
    namespace: z.string().optional().describe("The root's"),
    targetNamespace: z.string().describe('What that maps to in a target'),
  })
  .describe('Where the root is, if it is one of an export');

export const compositionSummarySchema = z
  .object({
    name: z.string(),
    workspace: z.string(),
    uid: z.string(),
    generation: z.int(),
    etag: etagSchema,
    mode: modeSchema,
    childCount: z.int(),
    owner: z
      .object({ type: z.enum(['fleet', 'root']), name: z.string(), consumer: consumerSchema.optional() })
      .optional()
      .describe('What writes its spec, where its users do not'),
    deletion: z.enum(['delete', 'orphan']).optional().describe('Set while it is being deleted'),
    createdAt: z.string(),
    status: compositionStatusSchema,
  })
  .meta({ id: 'CompositionSummary' });

export const compositionSchema = compositionSummarySchema
  .extend({
    spec: shownSpecSchema,
    accepted: z
      .array(acceptedFateSchema)
      .optional()
      .describe('In the reply to a change: what it has done with each accepted path'),
  })
  .meta({ id: 'Composition' });

export const revisionSchema = z
  .object({
    generation: z.int(),
    actor: z.string(),
    cause: z.enum(REVISION_CAUSES).optional().describe('Absent where release 0.1.0 stored it'),
    source: z.string().optional(),
    createdAt: z.string(),
  })
  .meta({ id: 'Revision' });

export function showRevisionSummary(revision: RevisionSummary): z.infer<typeof revisionSchema> {
  const { generation, actor, source, createdAt } = revision;
  const cause = REVISION_CAUSES.find((one) => one === revision.cause);
  return { generation, actor, cause, source: source ?? undefined, createdAt: createdAt.toISOString() };
}

export interface ShownRevision extends Omit<Revision, 'scope' | 'actorId'> {
  places: Places;
}

/** Clients poll a composition while it rolls out. This spares those calls the opening and masking of its revision. */
const recent = new LRUCache<string, ShownRevision>({
  maxSize: 64 * 1024 * 1024,
  ttl: 5000,
  ttlAutopurge: true,
  updateAgeOnGet: true,
});

export async function maskSpec(call: Call, spec: Spec): Promise<Spec> {
  const secretValues = await secretValuesOf(call.db, call.tenant.id, spec);
  // The rest of the spec needs to know only whether there is a Secret. The manifests are masked in slices.
  const oneSecret = spec.manifests?.filter(({ kind }) => kind === 'Secret').slice(0, 1);
  const manifests = spec.manifests && (await mapPaced(spec.manifests, (one) => redact(one, secretPathsOf(one))));
  const masked = { ...redactSpec({ ...spec, manifests: oneSecret }, secretValues), manifests };
  return isViewer(call) ? withoutAcceptedPasswords(masked) : masked;
}

export async function showRevision(call: Call, compositionId: string, generation: number): Promise<ShownRevision> {
  const key = `${compositionId}/${generation}/${isViewer(call)}`;
  const known = recent.get(key);
  if (known) return known;
  const { spec, actor, cause, createdAt } = await readRevision(call.db, compositionId, generation);
  // A root's default target is a field of its publication, and of no spec that a user can write.
  const { defaultTarget: _ofPublication, ...masked } = await maskSpec(call, spec);
  const shown = { spec: masked, actor, cause, createdAt, places: placesOf(spec) };
  const { manifests = [], ...rest } = shown.spec;
  const sizes = await mapPaced([rest, ...manifests], (part) => JSON.stringify(part).length);
  recent.set(key, shown, { size: sizes.reduce((sum, size) => sum + size) });
  return shown;
}

/** Until the try that someone has asked for is over, the error of the one before would pass for its result. */
function whileRetrying(conditions: Condition[]): Condition[] {
  if (!isTrue(conditions, 'Stalled')) return conditions;
  const isOfLastTry = ({ type, status }: Condition): boolean =>
    type === 'Stalled' || (status === 'False' && (type === 'Applied' || type === 'Ready'));
  return conditions.map((one) => (isOfLastTry(one) ? { ...one, ...no('Progressing', RETRYING) } : one));
}

export function conditionsOf(composition: Composition): Condition[] {
  const paused = { ...pausedCondition(composition), observedGeneration: composition.generation };
  const { conditions } = composition.status;
  return [...(composition.isRetrying ? whileRetrying(conditions) : conditions), paused];
}

function showOwner(owner: SpecOwner): z.infer<typeof compositionSummarySchema>['owner'] {
  const { type, name } = owner;
  if (owner.type !== 'root' || !owner.consumer) return { type, name };
  const { cluster, path, targetNamespace } = owner.consumer;
  return { type, name, consumer: { cluster, path, namespace: owner.namespace, targetNamespace } };
}

export function summaryOf(composition: Composition): z.infer<typeof compositionSummarySchema> {
  const { id, name, workspace, generation, mode, childCount, owner, deletion, createdAt, status } = composition;
  return {
    name,
    workspace,
    uid: id,
    generation,
    etag: etagOf(id, generation),
    mode,
    childCount,
    owner: owner ? showOwner(owner) : undefined,
    deletion: deletion ?? undefined,
    createdAt: createdAt.toISOString(),
    status: {
      observedGeneration: status.observedGeneration,
      conditions: conditionsOf(composition),
      outputs: status.outputs,
      appliedGeneration: appliedGenerationOf(status) || undefined,
    },
  };
}

export async function showComposition(
  call: Call,
  composition: Composition,
): Promise<z.infer<typeof compositionSchema>> {
  const { spec } = await showRevision(call, composition.id, composition.generation);
  return { ...summaryOf(composition), spec };
}
