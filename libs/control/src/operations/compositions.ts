import { planSchema, Problem, withAcceptedOf } from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { bodyOf, emptyBody } from '../bodies/body';
import type { SpecBody } from '../bodies/parser';
import { actorOf, isViewer } from '../access/caller';
import { absent, compositionOf, enqueue, inComposition, inWorkspace, revisionOf, workspaceOf } from '../lookups';
import { createdIf, operation, type Call, type Created } from '../operation';
import { inSteps, pageOf, paging, readPage, textKey, versionKey } from '../paging';
import { showFates } from '../specs/accepted-view';
import { compositionToDelete, deletingSchema, planOfDeletion } from '../specs/deleting';
import { draftOfPatch, draftOfPut, draftOfRollback, specBody, specOptions, specPatchBody } from '../specs/drafting';
import { withOwnNamespace } from '../specs/own-namespace';
import { splitPlanTag } from '../specs/plan-tags';
import { planOf, planOptions } from '../specs/planning';
import { maskSpec } from '../specs/revision-view';
import { compositionSchema, compositionSummarySchema, showComposition, summaryOf } from '../specs/showing';
import { submissionOptions, submit, type Derive, type Submission, type Submitted } from '../specs/submitting';
import { asViewed } from '../specs/viewing';

type Composition = z.infer<typeof compositionSchema>;

const submitting = inComposition.extend(submissionOptions);
const putting = submitting.extend({
  ...specOptions,
  keepAccepted: z.boolean().optional().describe("The accepted edits stay, after the body's own overrides"),
  createNamespace: z
    .boolean()
    .optional()
    .describe("Add the composition's namespace to the manifests, unless it exists"),
});
const rollbackSchema = z.strictObject({ generation: versionKey, adopt: specOptions.adopt });

async function replyTo(call: Call, submitted: Submitted): Promise<Composition | Created<Composition>> {
  const { composition, created, fates } = submitted;
  const accepted = fates.length ? await showFates(call, composition, fates) : undefined;
  return createdIf(created, { ...summaryOf(composition), spec: await maskSpec(call, composition.spec), accepted });
}

function fromPut(call: Call, input: z.infer<typeof putting>, body: SpecBody): Derive {
  return (current) => {
    const sent = draftOfPut(body, input, current?.spec);
    const draft = input.keepAccepted ? { ...sent, overrides: withAcceptedOf(current?.spec, sent.overrides) } : sent;
    return input.createNamespace ? withOwnNamespace(call, input.workspace, draft, current) : draft;
  };
}

/** What a body of bare manifests, or a partial one, does not give is that of the current revision. */
function keptByPut(
  { partial }: z.infer<typeof putting>,
  { fields, manifests }: SpecBody,
): Pick<Submission, 'keeps' | 'given'> {
  if (fields && !partial) return {};
  const given = Object.keys(fields ?? {});
  return { given, keeps: manifests || given.includes('values') ? undefined : 'current' };
}

function fromRevision(call: Call, { generation, adopt }: z.infer<typeof rollbackSchema>): Derive {
  return async (current) => {
    if (!current) throw absent(call, 'composition');
    const { spec } = await revisionOf(call, current, generation);
    return draftOfRollback(isViewer(call) ? await asViewed(call, spec) : spec, current.spec, adopt);
  };
}

const nameOf = ({ name }: store.Composition): string => name;

export const listCompositions = operation({
  name: 'listCompositions',
  summary: "List a workspace's compositions, without their specs",
  role: 'viewer',
  input: inWorkspace.extend(paging),
  output: pageOf(compositionSummarySchema),
  async handler(call, input) {
    await workspaceOf(call, input.workspace);
    return readPage(input, {
      key: textKey,
      // A status may hold a blueprint's outputs.
      read: inSteps((range) => store.listCompositions(call.db, call.view, input.workspace, range), nameOf),
      keyOf: nameOf,
      show: summaryOf,
    });
  },
});

export const getComposition = operation({
  name: 'getComposition',
  summary: "Read a composition's spec and status",
  role: 'viewer',
  input: inComposition,
  output: compositionSchema,
  handler: async (call, input) => showComposition(call, await compositionOf(call, input)),
});

export const putComposition = operation({
  name: 'putComposition',
  summary: 'Create a composition, or give it a new spec or new manifests',
  role: 'editor',
  writes: true,
  input: putting,
  body: specBody,
  output: compositionSchema,
  handler: async (call, input, body) =>
    replyTo(
      call,
      await submit(call, { ...input, isDeploy: true, ...keptByPut(input, body) }, fromPut(call, input, body)),
    ),
});

export const patchComposition = operation({
  name: 'patchComposition',
  summary: "Change part of a composition's spec",
  role: 'editor',
  writes: true,
  input: submitting,
  body: specPatchBody,
  output: compositionSchema,
  async handler(call, input, body) {
    const given = Object.keys(body.fields ?? {});
    const keeps = body.manifests ? undefined : 'current';
    const submitted = await submit(call, { ...input, given, keeps }, (current) => {
      if (!current) throw absent(call, 'composition');
      return draftOfPatch(body, current.spec);
    });
    return replyTo(call, submitted);
  },
});

export const planComposition = operation({
  name: 'planComposition',
  summary: 'Show what a PUT of this body would do. Stores and changes nothing',
  role: 'viewer',
  lasts: true,
  input: putting.extend(planOptions),
  body: specBody,
  output: planSchema,
  handler: (call, input, body) => planOf(call, { ...input, ...keptByPut(input, body) }, fromPut(call, input, body)),
});

export const rollbackComposition = operation({
  name: 'rollbackComposition',
  summary: "Make an earlier revision's spec the newest, in the current mode",
  role: 'editor',
  writes: true,
  input: submitting,
  body: bodyOf(rollbackSchema),
  output: compositionSchema,
  async handler(call, input, body) {
    const entry = { message: `rolled back to generation ${body.generation}` };
    return replyTo(
      call,
      await submit(
        call,
        { ...input, cause: 'rollback', isDeploy: true, keeps: body.generation },
        fromRevision(call, body),
        entry,
      ),
    );
  },
});

export const planRollback = operation({
  name: 'planRollback',
  summary: 'Show what a rollback would do. Stores and changes nothing',
  role: 'viewer',
  lasts: true,
  input: submitting.extend(planOptions),
  body: bodyOf(rollbackSchema),
  output: planSchema,
  handler: (call, input, body) =>
    planOf(call, { ...input, cause: 'rollback', keeps: body.generation }, fromRevision(call, body)),
});

export const reconcileComposition = operation({
  name: 'reconcileComposition',
  summary: 'Ask for a pass now, and for another run of a hook that has failed',
  role: 'editor',
  writes: true,
  input: inComposition,
  body: emptyBody,
  output: compositionSummarySchema,
  async handler(call, input) {
    const composition = await compositionOf(call, input);
    enqueue(call, await store.requestRetry(call.db, composition.id));
    return summaryOf({ ...composition, isRetrying: true });
  },
});

export const deleteComposition = operation({
  name: 'deleteComposition',
  summary: 'Start to delete a composition. It is gone once its children are deleted or released',
  role: 'editor',
  writes: true,
  input: deletingSchema,
  output: compositionSummarySchema,
  async handler(call, input) {
    const composition = await compositionToDelete(call, input);
    const deletion = input.children;
    const { presence } = splitPlanTag(input.ifMatch);
    if (!(await store.requestDeletion(call.db, composition, { deletion, presence, ...actorOf(call.access) }))) {
      throw new Problem('Conflict', `composition "${composition.name}" changed during this call: try again`);
    }
    enqueue(call, [composition]);
    return summaryOf({ ...composition, deletion });
  },
});

export const planDeletion = operation({
  name: 'planDeletion',
  summary: 'Show what deleting a composition would do. Stores and changes nothing',
  role: 'editor',
  lasts: true,
  input: deletingSchema,
  body: emptyBody,
  output: planSchema,
  handler: planOfDeletion,
});
