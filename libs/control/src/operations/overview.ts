// Lists and counts across a tenant's workspaces. Each has only what the caller may see.
import { driftGroupingSchema, healthSchema, nameSchema, roleSchema, textSchema, type Health } from '@plumbline/model';
import * as store from '@plumbline/store';
import { z } from 'zod';
import { notFound } from '../access/caller';
import { anyOf, driftFilters } from '../filters';
import { compositionOf, inComposition, inTenant, ownViewOf } from '../lookups';
import { operation } from '../operation';
import { pageOf, paging, readPage, textKey } from '../paging';
import { pauseSchema, showPause } from '../pause-view';
import { compositionSummarySchema, summaryOf } from '../specs/showing';

const MAX_KEYS = 10_000;

const overviewSchema = compositionSummarySchema
  .extend({
    health: healthSchema,
    source: z.string().optional().describe('That of its last deploy or rollback'),
  })
  .meta({ id: 'CompositionOverview' });

const detailRoleSchema = roleSchema.exclude(['reporter']);

const detailSchema = overviewSchema
  .extend({
    role: detailRoleSchema.describe('The strongest with which the caller reaches it. The admin token has `owner`'),
    pause: pauseSchema.optional().describe('Its own pause in force'),
    workspacePause: pauseSchema
      .extend({ workspace: z.string() })
      .optional()
      .describe('The pause of its workspace, or else of a target. It is given beside its own'),
  })
  .meta({ id: 'CompositionDetail' });

function showOverview(row: store.OverviewRow): z.infer<typeof overviewSchema> {
  return { ...summaryOf(row), health: row.health, source: row.source ?? undefined };
}

/** The keys differ in length, so neither order takes a page token of the other. */
const PAGE_KEYS: Record<'name' | 'health', z.ZodType<store.OverviewKey>> = {
  name: z.tuple([textKey, textKey]),
  health: z.tuple([textKey, textKey, healthSchema]),
};

export const listAllCompositions = operation({
  name: 'listAllCompositions',
  summary: 'List the compositions of all workspaces with their health, without their specs',
  role: 'viewer',
  input: inTenant.extend({
    workspace: driftFilters.workspace,
    health: anyOf(healthSchema),
    q: textSchema(400).optional().describe('Part of the name'),
    blueprint: nameSchema.optional().describe("Only those of the roots of this blueprint's publications"),
    order: z
      .enum(['name', 'health'])
      .default('name')
      .describe('`health` puts the worst first. Either goes on by workspace and name'),
    ...paging,
  }),
  output: pageOf(overviewSchema),
  handler: (call, input) =>
    readPage(input, {
      key: PAGE_KEYS[input.order],
      read: (range) => store.searchCompositions(call.db, call.view, input, range),
      keyOf: ({ workspace, name, health }: store.OverviewRow): store.OverviewKey =>
        input.order === 'health' ? [workspace, name, health] : [workspace, name],
      show: showOverview,
    }),
});

export const getCompositionOverview = operation({
  name: 'getCompositionOverview',
  summary: "Read a composition's health and the caller's role in it, without its spec",
  role: 'viewer',
  input: inComposition,
  output: detailSchema,
  async handler(call, input) {
    const row = await store.findOverview(call.db, ownViewOf(call), (await compositionOf(call, input)).id);
    if (!row) throw notFound('composition');
    // Accesses are tried with the strongest role first, so no stronger one reaches the composition.
    const { role } = call.access;
    const { pause, workspacePause } = row;
    return {
      ...showOverview(row),
      role: role === 'admin' ? 'owner' : detailRoleSchema.parse(role),
      pause: pause ? showPause(pause) : undefined,
      workspacePause: workspacePause
        ? { ...showPause(workspacePause), workspace: workspacePause.workspace }
        : undefined,
    };
  },
});

const counts = <Key extends string>(keys: Key[]): z.ZodObject<Record<Key, z.ZodInt>> =>
  z.object(Object.fromEntries(keys.map((key) => [key, z.int()])) as Record<Key, z.ZodInt>);

export const getSummary = operation({
  name: 'getSummary',
  summary: 'Count the compositions by health, the workspaces by whether they answer, and the drift that stands',
  role: 'viewer',
  input: inTenant,
  output: z.object({
    compositions: counts(healthSchema.options),
    workspaces: counts(['reachable', 'unreachable']).describe('One that has not been contacted yet is neither'),
    openDrift: z.int(),
  }),
  async handler(call) {
    const { compositions, ...rest } = await store.summarize(call.db, call.view);
    const all = Object.fromEntries(healthSchema.options.map((health) => [health, compositions?.[health] ?? 0]));
    return { compositions: all as Record<Health, number>, ...rest };
  },
});

export const countDrift = operation({
  name: 'countDrift',
  summary: 'Count drift records by a time or a field. Times come in order, and other keys by their counts',
  role: 'viewer',
  input: inTenant.extend({ by: driftGroupingSchema.default('day'), ...driftFilters }),
  output: z.object({
    items: z.array(z.object({ key: z.string().describe('An hour or a day is its start, in UTC'), count: z.int() })),
    omittedKeys: z.int().optional().describe(`How many there are beyond the newest or largest ${MAX_KEYS}`),
  }),
  async handler(call, { by, ...filter }) {
    const rows = await store.countDrift(call.db, call.view, filter, { by, limit: MAX_KEYS });
    const items = rows.map(({ key, count }) => ({ key: key instanceof Date ? key.toISOString() : key, count }));
    const omittedKeys = (rows[0]?.keys ?? 0) - rows.length || undefined;
    return { items: by === 'hour' || by === 'day' ? items.reverse() : items, omittedKeys };
  },
});
