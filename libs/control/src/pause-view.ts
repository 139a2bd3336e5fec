// Pauses as callers see them.
import type { Pause } from '@plumbline/store';
import { z } from 'zod';

export const pauseSchema = z
  .object({
    reason: z.string(),
    since: z.string(),
    until: z.string().optional().describe('Absent where it lasts until it is resumed'),
  })
  .meta({ id: 'Pause' });

export function showPause({ reason, since, until }: Pause): z.infer<typeof pauseSchema> {
  return { reason, since: new Date(since).toISOString(), until: until ? new Date(until).toISOString() : undefined };
}
