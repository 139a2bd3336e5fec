// Revisions and their specs as callers see them.
import {
  jsonObjectSchema,
  mapPaced,
  redact,
  redactSpec,
  REVISION_CAUSES,
  secretPathsOf,
  specInputSchema,
  withoutAcceptedPasswords,
  type Spec,
} from '@plumbline/model';
import { secretValuesOf } from '@plumbline/planner';
import { readRevision, type Revision, type RevisionSummary } from '@plumbline/store';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { isViewer } from '../access/caller';
import { placesOf, type Places } from '../lookups';
import type { Call } from '../operation';

export const shownSpecSchema = specInputSchema
  .extend({ manifests: z.array(jsonObjectSchema).optional() })
  .describe('Secret values are masked')
  .meta({ id: 'Spec' });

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
