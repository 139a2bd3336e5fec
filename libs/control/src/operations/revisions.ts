import { revisionDiffSchema } from '@plumbline/model';
import { diffRevisions } from '@plumbline/planner';
import * as store from '@plumbline/store';
import { isViewer } from '../access/caller';
import { checkSeesRevision, compositionOf, inComposition, ownViewOf, preferWider, revisionOf } from '../lookups';
import { operation, type Call } from '../operation';
import { pageOf, paging, readPage, versionKey } from '../paging';
import { planOptions } from '../specs/planning';
import { revisionSchema, shownSpecSchema, showRevision, showRevisionSummary } from '../specs/revision-view';

export const listRevisions = operation({
  name: 'listRevisions',
  summary: "List a composition's revisions, newest first",
  role: 'viewer',
  input: inComposition.extend(paging),
  output: pageOf(revisionSchema),
  async handler(call, input) {
    const composition = await compositionOf(call, input);
    const hidden = await store.lastGenerationOutside(call.db, ownViewOf(call), composition);
    if (hidden) preferWider(call);
    return readPage(input, {
      key: versionKey,
      read: async (range) =>
        (await store.listRevisions(call.db, composition.id, range)).filter(({ generation }) => generation > hidden),
      keyOf: ({ generation }: store.RevisionSummary) => generation,
      show: showRevisionSummary,
    });
  },
});

export const getRevision = operation({
  name: 'getRevision',
  summary: 'Read one revision, with its spec',
  role: 'viewer',
  input: inComposition.extend({ generation: versionKey }),
  output: revisionSchema.extend({ spec: shownSpecSchema }),
  async handler(call, { generation, ...names }) {
    const composition = await compositionOf(call, names);
    const { spec, places, ...rest } = await showRevision(call, composition.id, generation);
    await checkSeesRevision(call, composition, generation, places);
    return { ...showRevisionSummary({ ...rest, generation, source: spec.source ?? null }), spec };
  },
});

/** A rotation stands in one revision only, so each one after the earlier and up to the later is read. */
async function rotatedBetween(call: Call, compositionId: string, one: number, other: number): Promise<string[]> {
  const rotated = new Set<string>();
  for (let generation = Math.min(one, other) + 1; generation <= Math.max(one, other); generation++) {
    call.signal.throwIfAborted();
    const { spec } = await store.readRevision(call.db, compositionId, generation);
    for (const name of spec.rotate ?? []) rotated.add(name);
  }
  return [...rotated];
}

export const compareRevisions = operation({
  name: 'compareRevisions',
  summary: 'Show how a revision differs from another. A Secret shows which keys differ, and no value',
  role: 'viewer',
  lasts: true,
  input: inComposition.extend({ generation: versionKey, from: versionKey.describe('The other one'), ...planOptions }),
  output: revisionDiffSchema,
  async handler(call, input) {
    const composition = await compositionOf(call, input);
    const { id, tenantId, workspace } = composition;
    const from = (await revisionOf(call, composition, input.from)).spec;
    const to = (await revisionOf(call, composition, input.generation)).spec;
    const rotated = to.setOnce?.length ? await rotatedBetween(call, id, input.from, input.generation) : [];
    return diffRevisions(call.db, {
      tenantId,
      workspace,
      from,
      to,
      rotated,
      full: input.full,
      isForViewer: isViewer(call),
    });
  },
});
