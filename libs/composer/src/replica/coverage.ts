// Writes `coverage.lost` and `coverage.restored` to the history, for the gaps in which a workspace had no composer.
import pLimit from 'p-limit';
import { groupBy, messageOf } from '@plumbline/model';
import { isUnavailable, recordGaps, type OwnLease } from '@plumbline/store';
import { Loop, RETRY } from '../loop';
import type { ComposerSettings } from '../settings';

/** Each tenant's write keeps a connection while it waits for that tenant's history. */
const TENANTS_AT_ONCE = 4;

interface TenantGaps {
  loop: Loop;
  /** The leases whose gap is long enough for the history, and is not in it yet. */
  begun: OwnLease[];
  /** The leases whose gap is in the history, and whose children have all been compared since. */
  ended: OwnLease[];
}

export class CoverageRecorder {
  private readonly limit = pLimit(TENANTS_AT_ONCE);
  /** Each tenant has a loop of its own, so that one whose history is locked delays no other. Only `follow` wakes them, so they need no stop. */
  private readonly tenants = new Map<string, TenantGaps>();

  constructor(private readonly settings: ComposerSettings) {}

  /** Starts the writes that `leases` call for, and does not wait for them. One that fails is still due at the next call. */
  follow(leases: OwnLease[], hasComparedAll: (workspaceId: string) => boolean): void {
    const withGaps = leases.filter(({ gap }) => gap);
    const byTenant = groupBy(withGaps, ({ tenantId }) => tenantId);
    for (const [tenantId, { loop }] of this.tenants) {
      if (!byTenant.has(tenantId) && !loop.isRunning) this.tenants.delete(tenantId);
    }
    for (const [tenantId, own] of byTenant) {
      const gaps = this.tenants.get(tenantId) ?? this.addTenant(tenantId);
      // These leases were read before the running write commits, and so may show a gap that it is closing.
      if (gaps.loop.isRunning) continue;
      gaps.begun = own.filter(({ gap }) => gap === 'unrecorded');
      gaps.ended = own.filter(({ gap, workspaceId }) => gap === 'recorded' && hasComparedAll(workspaceId));
      if (gaps.begun.length || gaps.ended.length) gaps.loop.wake();
    }
  }

  private addTenant(tenantId: string): TenantGaps {
    const { db, log } = this.settings;
    const loop = new Loop({
      work: async () => {
        await this.limit(() => recordGaps(db, tenantId, gaps.begun, gaps.ended));
        return 'done';
      },
      retry: RETRY.atNextWake,
      logFailure: (error) => {
        if (!isUnavailable(error)) log.error({ tenantId, cause: messageOf(error) }, 'a gap could not be recorded');
      },
    });
    const gaps: TenantGaps = { loop, begun: [], ended: [] };
    this.tenants.set(tenantId, gaps);
    return gaps;
  }
}
