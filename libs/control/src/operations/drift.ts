import { covers, driftRecordSchema, invalid, MASK, overrideSchema, parsePath } from '@plumbline/model';
import { pathSchema, Problem, redact, secretPathsOf, textSchema, valueAt } from '@plumbline/model';
import { COMPOSITION_LABEL, isObject, OWNER_ANNOTATION, WORKSPACE_LABEL } from '@plumbline/model';
import type { Change, DriftRecord, FieldPath, Json } from '@plumbline/model';
import { readChild } from '@plumbline/planner';
import { acceptedOverride } from '@plumbline/render';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { bodyOf } from '../bodies/body';
import { notFound } from '../caller';
import { driftFilters } from '../filters';
import { inTenant, viewOf, workspaceOf } from '../lookups';
import { operation, type Call } from '../operation';
import { pageOf, paging, readPage, seqKey } from '../paging';
import { withAccepted } from '../specs/drafting';
import { submit } from '../specs/submitting';

const inRecord = inTenant.extend({ id: z.string().max(100) });
const recordSchema = driftRecordSchema.meta({ id: 'DriftRecord' });

async function driftOf(call: Call, id: string): Promise<store.StoredDrift> {
  const found = z.guid().safeParse(id).success ? await store.findDrift(call.db, viewOf(call), id) : undefined;
  if (!found) throw notFound('drift record');
  return found;
}

/** A replaced child has a new UID and lacks our marks. Neither is anything that a manifest can say. */
function isDeclarable({ path, change, expected }: Change): boolean {
  const keys = /^\.metadata\.(labels|annotations)$/.test(path) && isObject(expected) ? Object.keys(expected) : [path];
  const isAboutMarks = keys.every((key) =>
    [WORKSPACE_LABEL, COMPOSITION_LABEL, OWNER_ANNOTATION].some((mark) => key.includes(mark)),
  );
  return path !== '.metadata.uid' && !(isAboutMarks && change !== 'added');
}

function chosenChanges(record: DriftRecord, paths: string[] | undefined): Change[] {
  const changes = record.changes.filter(isDeclarable);
  if (!changes.length)
    throw new Problem('Conflict', "only the child's UID or Plumbline's marks changed: there is nothing to accept");
  const isUnder = (path: string, change: Change): boolean => covers(parsePath(path), parsePath(change.path));
  for (const [index, path] of (paths ?? []).entries()) {
    if (changes.some((change) => isUnder(path, change))) continue;
    const changed = changes.slice(0, 10).map((change) => change.path);
    throw invalid(`.paths[${index}]`, `covers none of the record's changes, which are at ${changed.join(', ')}`);
  }
  return changes.filter((change) => paths?.some((path) => isUnder(path, change)) ?? true);
}

const isMasked = ({ found }: Change): boolean => JSON.stringify(found ?? null).includes(MASK);

/** A record holds no Secret's value. While the edit stands, the live object does. */
async function editsOf(
  call: Call,
  record: DriftRecord,
  changes: Change[],
): Promise<{ path: FieldPath; value: Json | undefined }[]> {
  const { child, closedAt } = record;
  const needsLive = changes.some(isMasked) && !closedAt && child.kind === 'Secret';
  const live = needsLive ? await readChild(call, (await workspaceOf(call, child.workspace)).id, child) : undefined;
  return changes.map((change) => {
    const path = parsePath(change.path);
    if (!isMasked(change)) return { path, value: change.found };
    const value = valueAt(live, path);
    if (value !== undefined) return { path, value };
    throw new Problem(
      'Conflict',
      `the value at ${change.path} is secret, and was not kept: put it into the spec yourself`,
    );
  });
}

export const listDrift = operation({
  name: 'listDrift',
  summary: 'List drift records, newest first',
  role: 'viewer',
  input: inTenant.extend({ ...driftFilters, ...paging }),
  output: pageOf(recordSchema),
  handler: (call, input) =>
    readPage(input, {
      key: seqKey,
      read: (range) => store.listDrift(call.db, viewOf(call), input, range),
      keyOf: ({ seq }: store.StoredDrift) => seq,
      show: ({ record }) => record,
    }),
});

export const getDrift = operation({
  name: 'getDrift',
  summary: 'Read one drift record',
  role: 'viewer',
  input: inRecord,
  output: recordSchema,
  handler: async (call, { id }) => (await driftOf(call, id)).record,
});

export const acceptDrift = operation({
  name: 'acceptDrift',
  summary: 'Turn an edit into an override, in a new revision',
  role: 'editor',
  writes: true,
  input: inRecord,
  body: bodyOf(
    z.strictObject({
      paths: z.array(pathSchema).min(1).max(200).optional().describe('Only the changes at or below these'),
      reason: textSchema(1000).min(1),
    }),
  ),
  output: z.object({ generation: z.int(), override: overrideSchema }),
  async handler(call, { id }, { paths, reason }) {
    const { record, compositionId } = await driftOf(call, id);
    if (record.state === 'resolved') throw new Problem('Conflict', 'this edit is resolved: there is nothing to accept');
    const changes = chosenChanges(record, paths);
    const override = acceptedOverride(record.child, await editsOf(call, record, changes), reason);
    const { composition } = await submit(
      call,
      record,
      (current) => {
        if (current?.id !== compositionId) throw new Problem('Conflict', 'the composition of this record was deleted');
        return withAccepted(current.spec, override);
      },
      { type: 'drift.accepted', child: record.child, changes, message: reason },
    );
    const patch = redact(override.patch, secretPathsOf(record.child));
    return { generation: composition.generation, override: { ...override, patch } };
  },
});
