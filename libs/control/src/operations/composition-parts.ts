// The lists below a composition: its conditions, children and hooks.
import {
  childRefSchema,
  conditionReasonSchema,
  conditionSchema,
  hookEventSchema,
  hookPhaseSchema,
  isInConsumer,
  PRUNE_UNCONFIRMED,
  textSchema,
  unreadinessIn,
} from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { compositionOf, inComposition } from '../lookups';
import { operation } from '../operation';
import { pageFrom, pageOf, paging, readPage, textKey } from '../paging';
import { conditionsOf } from '../specs/showing';

const childSchema = childRefSchema
  .extend({
    state: z.enum(['pending', 'applied', 'observed', 'failed']),
    ready: z.boolean(),
    reason: conditionReasonSchema.optional().describe('Why its apply, prune or revert does not go through'),
    message: z.string().optional(),
    drift: z.string().optional().describe('The id of its unclosed drift record'),
    heldUntil: z.string().optional(),
    wave: z.int().optional().describe('Set where its manifest names one'),
    warnings: z.array(z.string()).optional().describe('What the API server warned of at its last apply'),
    inConsumer: z.boolean().optional().describe('It is beside an exported root. `workspace` is then the provider'),
    attention: z.literal(true).optional().describe('Set where it is not ready, has failed, is held or has drifted'),
  })
  .meta({ id: 'Child' });

const hookRunSchema = childRefSchema
  .extend({
    generation: z.int().describe('The revision that it runs for'),
    event: hookEventSchema,
    phase: hookPhaseSchema,
    state: z.enum(['pending', 'running', 'succeeded', 'failed']).describe('`pending` until its Job or Pod is created'),
    message: z.string().optional().describe('Why it has failed'),
    startedAt: z.string(),
    endedAt: z.string().optional(),
  })
  .meta({ id: 'HookRun' });

const listing = inComposition.extend(paging);

const CHILD_KEYS: Record<'name' | 'worst', z.ZodType<store.InventoryKey>> = {
  name: textKey,
  worst: z.tuple([z.tuple([z.int32(), z.int32(), z.int32()]), textKey]),
};

const AWAITS_ROLLOUT = {
  reason: 'Progressing',
  message: 'it is pruned once the workloads that used it have rolled out',
} as const;

function stateOf({ status, applied }: store.InventoryEntry): z.infer<typeof childSchema>['state'] {
  if (status.failure) return 'failed';
  if (status.observed) return 'observed';
  return applied ? 'applied' : 'pending';
}

function showChild({ owner, workspace }: store.Composition, entry: store.InventoryEntry): z.infer<typeof childSchema> {
  const { failure, blocked, hold, awaitsConfirmation, awaitsRollout } = entry.status;
  const unready = unreadinessIn(entry.status);
  const obstacle = failure ?? blocked ?? (awaitsRollout ? AWAITS_ROLLOUT : undefined);
  const ref = store.childRefOf(entry);
  return {
    ...ref,
    inConsumer: (owner?.type === 'root' && ref.workspace === workspace && isInConsumer(owner, ref)) || undefined,
    state: stateOf(entry),
    ready: entry.uid !== null && !failure && !unready,
    reason: awaitsConfirmation ? PRUNE_UNCONFIRMED : obstacle?.reason,
    message: (obstacle ?? unready)?.message,
    drift: entry.driftId ?? undefined,
    heldUntil: hold && hold.until > Date.now() ? new Date(hold.until).toISOString() : undefined,
    wave: entry.status.place?.wave,
    warnings: entry.status.warnings?.slice(),
    attention: entry.needsAttention || undefined,
  };
}

function showRun({
  target,
  ref,
  uid,
  generation,
  event,
  phase,
  state,
  message,
  ...run
}: store.ListedRun): z.infer<typeof hookRunSchema> {
  return {
    ...{ workspace: target, ...ref, uid, generation, event, phase, message },
    state: state === 'starting' ? 'pending' : state,
    startedAt: run.startedAt.toISOString(),
    endedAt: run.endedAt?.toISOString(),
  };
}

export const listConditions = operation({
  name: 'listConditions',
  summary: "List a composition's conditions",
  role: 'viewer',
  input: listing,
  output: pageOf(conditionSchema),
  async handler(call, input) {
    const conditions = conditionsOf(await compositionOf(call, input));
    return pageFrom(input, conditions, (condition) => String(conditions.indexOf(condition)));
  },
});

export const listChildren = operation({
  name: 'listChildren',
  summary: "List a composition's inventory",
  role: 'viewer',
  input: listing.extend({
    attention: z.boolean().optional().describe('Only those that are not ready, have failed, are held or have drifted'),
    q: textSchema(400).optional().describe('Part of `Kind/name` or of the namespace, in any letter case'),
    order: z
      .enum(['name', 'worst'])
      .default('name')
      .describe(
        '`worst` puts those first that need attention, then goes by wave, and within a wave by failed, drifted and other',
      ),
  }),
  output: pageOf(childSchema),
  async handler(call, input) {
    const composition = await compositionOf(call, input);
    return readPage(input, {
      key: CHILD_KEYS[input.order],
      read: (range) => store.listInventory(call.db, composition.id, range, input),
      keyOf: ({ rank, key }: store.InventoryEntry): store.InventoryKey => (input.order === 'worst' ? [rank, key] : key),
      show: (entry) => showChild(composition, entry),
    });
  },
});

export const listHooks = operation({
  name: 'listHooks',
  summary: "List the runs of a composition's newest hooks, and earlier ones whose Job or Pod remains, oldest first",
  role: 'viewer',
  input: listing,
  output: pageOf(hookRunSchema),
  async handler(call, input) {
    const runs = await store.readRuns(call.db, (await compositionOf(call, input)).id);
    const { items, ...page } = await pageFrom(input, runs, ({ seq }) => String(seq).padStart(20, '0'));
    return { ...page, items: items.map(showRun) };
  },
});
