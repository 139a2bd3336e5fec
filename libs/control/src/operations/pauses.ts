import { durationSchema, maskText, parseDuration, Problem, textSchema } from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { bodyOf, emptyBody } from '../bodies/body';
import { actorOf } from '../access/caller';
import { compositionOf, enqueue, inComposition, inWorkspace, workspaceOf } from '../lookups';
import { operation, type Call } from '../operation';
import { compositionSummarySchema, summaryOf } from '../specs/showing';
import { showWorkspace, workspaceSchema } from '../workspace-view';

const pauseRequestSchema = z.strictObject({
  for: durationSchema.optional().describe('Such as 2h. Absent means until it is resumed'),
  reason: textSchema(1000).min(1),
});

async function workspaceSubject(call: Call, { workspace }: { workspace: string }): Promise<store.Pausable> {
  const { tenantId, id } = await workspaceOf(call, workspace);
  if (call.access.scope.namespaces)
    throw new Problem('Forbidden', 'a caller that is limited to namespaces cannot pause or resume a whole workspace');
  return { tenantId, id, workspace };
}

function compositionSubject({ tenantId, id, workspace, name }: store.Composition): store.Pausable {
  return { tenantId, id, workspace, composition: name };
}

/** Once this returns, no write to the subject's children is under way. */
async function pause(call: Call, subject: store.Pausable, body: z.infer<typeof pauseRequestSchema>): Promise<void> {
  const ms = body.for === undefined ? undefined : parseDuration(body.for);
  const { woken, term } = await store.pause(call.db, subject, {
    ms,
    reason: maskText(body.reason),
    ...actorOf(call.access),
  });
  call.queues.pauseMarks.write(subject.id, term);
  enqueue(call, woken);
  await store.awaitIntents(call.db, subject, call.signal);
}

async function resume(call: Call, subject: store.Pausable): Promise<void> {
  enqueue(call, await store.resume(call.db, subject, actorOf(call.access)));
  call.queues.pauseMarks.write(subject.id);
}

export const pauseWorkspace = operation({
  name: 'pauseWorkspace',
  summary: 'Stop all writes to a workspace, and go on recording',
  role: 'editor',
  writes: true,
  input: inWorkspace,
  body: bodyOf(pauseRequestSchema),
  output: workspaceSchema,
  async handler(call, input, body) {
    await pause(call, await workspaceSubject(call, input), body);
    return showWorkspace(await workspaceOf(call, input.workspace));
  },
});

export const resumeWorkspace = operation({
  name: 'resumeWorkspace',
  summary: "End a workspace's pause",
  role: 'editor',
  writes: true,
  input: inWorkspace,
  body: emptyBody,
  output: workspaceSchema,
  async handler(call, input) {
    await resume(call, await workspaceSubject(call, input));
    return showWorkspace(await workspaceOf(call, input.workspace));
  },
});

export const pauseComposition = operation({
  name: 'pauseComposition',
  summary: "Stop all writes to a composition's children, and go on recording",
  role: 'editor',
  writes: true,
  input: inComposition,
  body: bodyOf(pauseRequestSchema),
  output: compositionSummarySchema,
  async handler(call, input, body) {
    await pause(call, compositionSubject(await compositionOf(call, input)), body);
    return summaryOf(await compositionOf(call, input));
  },
});

export const resumeComposition = operation({
  name: 'resumeComposition',
  summary: "End a composition's pause",
  role: 'editor',
  writes: true,
  input: inComposition,
  body: emptyBody,
  output: compositionSummarySchema,
  async handler(call, input) {
    const before = await compositionOf(call, input);
    await resume(call, compositionSubject(before));
    // A deletion that waited for this may be over at once.
    const after = before.deletion ? { ...before, pause: null } : await compositionOf(call, input);
    return summaryOf(after);
  },
});
