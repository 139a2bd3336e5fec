import { settlingRule } from '@plumbline/drift';
import {
  allowRuleSchema,
  driftRecordSchema,
  durationSchema,
  parseDuration,
  overrideSchema,
  maskText,
  pathSchema,
  Problem,
  redact,
  secretPathsOf,
} from '@plumbline/model';
import { textSchema } from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { bodyOf } from '../bodies/body';
import { driftFilters } from '../filters';
import { absent, checkNoneSees, inTenant, ownViewOf } from '../lookups';
import { operation, type Call } from '../operation';
import { pageOf, paging, readPage, seqKey } from '../paging';
import { checkCanExpire, chosenChanges, overrideFor } from '../specs/accepting';
import { withAccepted } from '../specs/drafting';
import { submit } from '../specs/submitting';

const inRecord = inTenant.extend({ id: z.string().max(100) });
const recordSchema = driftRecordSchema.meta({ id: 'DriftRecord' });

type Finder<Found> = (db: store.Database, view: store.View, id: string) => Promise<Found | undefined>;

async function driftOf<Found>(call: Call, id: string, find: Finder<Found>): Promise<Found> {
  if (!z.guid().safeParse(id).success) throw absent(call, 'drift record');
  const found = await find(call.db, ownViewOf(call), id);
  if (found) return found;
  await checkNoneSees(call, 'drift record', async (view) => (await store.findDrift(call.db, view, id)) !== undefined);
  throw absent(call, 'drift record');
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
      read: (range) => store.listDrift(call.db, call.view, input, range),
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
  handler: async (call, { id }) => (await driftOf(call, id, store.findDrift)).record,
});

export const getSettlingRule = operation({
  name: 'getSettlingRule',
  summary: "Work out the allow rule that would settle a record. It is not added to the composition's spec",
  role: 'viewer',
  input: inRecord,
  output: z.object({ rule: allowRuleSchema }),
  async handler(call, { id }) {
    const { record, compositionId } = await driftOf(call, id, store.findDrift);
    const { child, changes, omittedChanges, state } = record;
    if (changes.some(({ path }) => path === '.' || path === '.metadata.uid'))
      throw new Problem(
        'Conflict',
        'the child was deleted, which only a rule that allows every edit of it would cover',
      );
    const inventory =
      state === 'contested' ? await store.listInventory(call.db, compositionId, undefined, { attention: true }) : [];
    const fight = inventory.find(({ driftId }) => driftId === record.id)?.status;
    const { kind, namespace, name } = child;
    const rule = allowRuleSchema.safeParse(settlingRule({ kind, namespace, name }, changes, fight)).data;
    if (!rule || omittedChanges)
      throw new Problem(
        'Conflict',
        'the edit has more changes than one rule can name: write a rule for a path above them',
      );
    return { rule };
  },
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
      for: durationSchema.optional().describe('Such as 2h. The edit is dropped after that'),
    }),
  ),
  output: z.object({ generation: z.int(), override: overrideSchema }),
  async handler(call, { id }, { paths, reason, for: duration }) {
    const { record, compositionId, exact } = await driftOf(call, id, store.findExactDrift);
    if (record.state === 'resolved') throw new Problem('Conflict', 'this edit is resolved: there is nothing to accept');
    const changes = chosenChanges(record, exact, paths);
    const expiresAt = duration && new Date(Date.now() + parseDuration(duration)!).toISOString();
    const overrideWith = await overrideFor(call, record, changes, { reason, expiresAt });
    const { composition } = await submit(
      call,
      { ...record, cause: 'accept' },
      (current) => {
        if (current?.id !== compositionId) throw new Problem('Conflict', 'the composition of this record was deleted');
        if (expiresAt) checkCanExpire(current.spec, record, changes);
        return withAccepted(current, overrideWith(current.spec.keys));
      },
      {
        type: 'drift.accepted',
        record: record.id,
        child: record.child,
        changes,
        message: maskText(reason),
        until: expiresAt,
      },
    );
    const override = overrideWith(composition.spec.keys);
    const patch = redact(override.patch, secretPathsOf(record.child));
    return { generation: composition.generation, override: { ...override, patch } };
  },
});
