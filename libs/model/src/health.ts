import { z } from 'zod';

/** The worst comes first. */
export const healthSchema = z
  .enum(['stalled', 'unreachable', 'drifted', 'paused', 'progressing', 'ready'])
  .describe('The first of these that holds. `drifted` means that a drift record stands');
export type Health = z.infer<typeof healthSchema>;

export const driftGroupingSchema = z.enum(['hour', 'day', 'workspace', 'composition', 'kind', 'manager', 'user']);
export type DriftGrouping = z.infer<typeof driftGroupingSchema>;
