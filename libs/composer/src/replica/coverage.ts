// Puts the gaps of this replica's workspaces in the history.
import pLimit from 'p-limit';
import { groupBy, messageOf } from '@plumbline/model';
import { isUnavailable, recordGaps, type OwnLease } from '@plumbline/store';
import type { ComposerSettings } from '../settings';
import type { Composer } from '../composer/composer';

/** Each holds a connection while it waits for its tenant's history. */
const TENANTS_AT_ONCE = 4;

export class Coverage {
  private readonly limit = pLimit(TENANTS_AT_ONCE);
  private readonly busyTenants = new Set<string>();

  constructor(private readonly settings: ComposerSettings) {}

  /** Does not wait, since a tenant's history may be locked. What fails is still due at the next call. */
  follow(leases: OwnLease[], composerOf: (lease: OwnLease) => Composer | undefined): void {
    const { db, log } = this.settings;
    const due = leases
      .filter(({ gap, tenantId }) => gap && !this.busyTenants.has(tenantId))
      .filter((lease) => lease.gap !== 'recorded' || composerOf(lease)?.hasComparedAll());
    for (const [tenantId, own] of groupBy(due, (lease) => lease.tenantId)) {
      this.busyTenants.add(tenantId);
      const withGap = (gap: OwnLease['gap']): OwnLease[] => own.filter((lease) => lease.gap === gap);
      this.limit(() => recordGaps(db, tenantId, withGap('unrecorded'), withGap('recorded')))
        .catch((error: unknown) => {
          if (!isUnavailable(error)) log.error({ tenantId, cause: messageOf(error) }, 'a gap could not be recorded');
        })
        .finally(() => this.busyTenants.delete(tenantId));
    }
  }
}
