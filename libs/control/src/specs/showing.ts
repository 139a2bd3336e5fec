// Compositions as callers see them.
import { compositionStatusSchema, modeSchema } from '@plumbline/model';
import {
  acceptedFateSchema,
  appliedGenerationOf,
  isTrue,
  no,
  RETRYING,
  type Condition,
  type SpecOwner,
} from '@plumbline/model';
import type { Composition } from '@plumbline/store';
import { z } from 'zod';
import { etagOf, etagSchema } from '../etags';
import type { Call } from '../operation';
import { pausedCondition } from '../paused-condition';
import { shownSpecSchema, showRevision } from './revision-view';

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
