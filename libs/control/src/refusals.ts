import { dottedNameSchema, messageOf, type HistoryDraft, type Log } from '@plumbline/model';
import { appendHistory, type Database } from '@plumbline/store';
import { RateLimiterMemory } from 'rate-limiter-flexible';
import { actorOf, type Access } from './access/caller';

const PER_MINUTE = 10;

/** Puts refused writes into the history of the caller's tenant, at a rate that cannot flood it. */
export class Refusals {
  private readonly limiter = new RateLimiterMemory({ points: PER_MINUTE, duration: 60 });

  constructor(
    private readonly db: Database,
    private readonly log: Log,
  ) {}

  /** `input` is not parsed yet, so only what is a name goes into the entry. */
  async record(access: Access, operation: string, input: Record<string, unknown>, cause: string): Promise<void> {
    const { tenant, actor } = access;
    if (!tenant) return;
    const { consumedPoints } = await this.limiter.penalty(`${tenant.id}/${actor}`);
    if (consumedPoints > PER_MINUTE) return;
    const last = consumedPoints === PER_MINUTE ? '; more refusals of this caller go unrecorded for up to a minute' : '';
    const entry: HistoryDraft = {
      type: 'write.refused',
      workspace: dottedNameSchema.safeParse(input.workspace).data,
      composition: dottedNameSchema.safeParse(input.composition).data,
      ...actorOf(access),
      message: `${operation}: ${cause}${last}`,
    };
    await appendHistory(this.db, tenant.id, [entry]).catch((error: unknown) =>
      this.log.warn({ error: messageOf(error) }, 'a refused write could not be recorded'),
    );
  }
}
