// Holds this replica's share of the workspaces, and runs a composer for each.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { messageOf } from '@plumbline/model';
import {
  digestSalt,
  dropShortGap,
  endTimedPauses,
  fairShare,
  ownLeases,
  isUnavailable,
  openGaps,
  publicationHeaders,
  readSite,
  giveUpLease,
  takeLeases,
  unservedCompositions,
  workspaceVersions,
  type OwnLease,
  type PublicationHeader,
} from '@plumbline/store';
import { Composer } from '../composer/composer';
import { Coverage } from './coverage';
import { logFailure } from '../failure-log';
import { Fleets } from '../fleets/fleets';
import { Membership } from './membership';
import type { ComposerSettings } from '../settings';
import type { WorkspaceSnapshot } from '../composer/snapshot';

const TICK_MS = 500;
const STARTS_AT_ONCE = 8;
/** A workspace that does not answer keeps the next from starting no longer than this. */
const START_PATIENCE_MS = 250;
const LEAVE_TIMEOUT_MS = 700;

interface Seat {
  lease: OwnLease;
  composer?: Composer;
}

export class ComposerHost {
  private readonly seats = new Map<string, Seat>();
  private readonly starts = pLimit(STARTS_AT_ONCE);
  /** Workspaces whose composer could not start, which the log has said. */
  private readonly unstartable = new Set<string>();
  private readonly fleets: Fleets;
  private readonly coverage: Coverage;
  private membership: Membership;
  private wake = new AbortController();
  private loop?: Promise<void>;
  private stopped = false;
  private isFailing = false;

  constructor(private readonly settings: ComposerSettings) {
    this.membership = new Membership(settings.db, settings.log);
    this.fleets = new Fleets(settings);
    this.coverage = new Coverage(settings);
  }

  start(): void {
    this.loop ??= this.run();
  }

  /** A workspace has been written: look now rather than at the next tick. */
  nudge(): void {
    this.wake.abort();
  }

  snapshot(): WorkspaceSnapshot[] {
    return this.composers().map((composer) => composer.snapshot());
  }

  /** Hands every workspace over at once. If Postgres does not answer, the leases run out by themselves. */
  async stop(): Promise<void> {
    this.stopped = true;
    this.nudge();
    await this.vacate([...this.seats.values()]);
    const leaving = this.loop
      ?.then(() => this.membership.leave())
      .catch((error: unknown) => logFailure(this.settings.log, {}, 'the leases were not handed back', error));
    await Promise.race([leaving, sleep(LEAVE_TIMEOUT_MS, undefined, { ref: false })]);
  }

  private composers(): Composer[] {
    return [...this.seats.values()].flatMap(({ composer }) => composer ?? []);
  }

  private async run(): Promise<void> {
    const { log } = this.settings;
    while (!this.stopped) {
      this.wake = new AbortController();
      const began = performance.now();
      try {
        await this.tick();
        if (this.isFailing) log.info({}, 'Postgres answers again');
        this.isFailing = false;
      } catch (error) {
        if (!this.isFailing)
          log.error(
            { cause: messageOf(error) },
            'the leases cannot be read; nothing is written until Postgres answers',
          );
        this.isFailing = true;
      }
      const tookMs = performance.now() - began;
      await sleep(TICK_MS, undefined, { signal: this.wake.signal }).catch(() => sleep(Math.min(tookMs * 4, TICK_MS)));
    }
  }

  private async tick(): Promise<void> {
    await this.membership.join();
    if (this.membership.hasLapsed) {
      this.settings.log.warn({}, 'the leases have lapsed; this replica joins anew');
      await this.vacate([...this.seats.values()]);
      this.membership = new Membership(this.settings.db, this.settings.log);
      return this.nudge();
    }
    await this.balance();
    await this.sweep();
  }

  private async balance(): Promise<void> {
    const { db } = this.settings;
    const { id } = this.membership;
    const share = await fairShare(db, id);
    let leases = await ownLeases(db, id);
    if (leases.length < share) {
      await takeLeases(db, id, share - leases.length);
      leases = await ownLeases(db, id);
    }
    const surplus = leases.splice(share);
    const held = new Map(leases.map((lease) => [lease.workspaceId, lease]));
    const versions = await this.versionsOfOtherTargets();
    const isOutdated = ({ lease, composer }: Seat): boolean => {
      const current = held.get(lease.workspaceId);
      const others = [...(composer?.targets.all.values() ?? [])].filter(
        (target) => versions.has(target.id) && target.id !== lease.workspaceId,
      );
      return (
        current?.epoch !== lease.epoch ||
        current.version !== lease.version ||
        others.some(({ id: target, site }) => versions.get(target) !== site.version)
      );
    };
    const outdated = [...this.seats.values()].filter(isOutdated);
    await this.vacate(outdated);
    await openGaps(db, [...outdated.map(({ lease }) => lease), ...surplus]);
    this.coverage.follow(leases, ({ workspaceId }) => this.seats.get(workspaceId)?.composer);
    for (const lease of surplus) await giveUpLease(db, lease);
    for (const lease of leases) if (!this.seats.has(lease.workspaceId) && !this.stopped) this.seat(lease);
  }

  /** A deleted workspace has version 0. */
  private async versionsOfOtherTargets(): Promise<Map<string, number>> {
    const ids = this.composers().flatMap(({ targets }) => (targets.all.size > 1 ? [...targets.all.keys()] : []));
    const versions = ids.length ? await workspaceVersions(this.settings.db, ids) : new Map<string, number>();
    return new Map(ids.map((id) => [id, versions.get(id) ?? 0]));
  }

  private async sweep(): Promise<void> {
    const { db } = this.settings;
    await endTimedPauses(db, this.membership.id);
    const unserved = new Map<string, string[]>();
    for (const { id, workspaceId } of await unservedCompositions(db, this.membership.id)) {
      unserved.set(workspaceId, [...(unserved.get(workspaceId) ?? []), id]);
    }
    const published = new Map<string, PublicationHeader[]>();
    for (const header of await publicationHeaders(db, this.membership.id)) {
      published.set(header.workspaceId, [...(published.get(header.workspaceId) ?? []), header]);
    }
    for (const composer of this.composers()) {
      composer.sweep(unserved.get(composer.site.id) ?? [], published.get(composer.site.id) ?? []);
    }
    await this.fleets.sweep(() => !this.stopped);
  }

  private async vacate(seats: Seat[]): Promise<void> {
    for (const { lease } of seats) this.seats.delete(lease.workspaceId);
    await Promise.all(seats.map(async ({ composer }) => composer?.stop()));
  }

  private seat(lease: OwnLease): void {
    const seat: Seat = { lease };
    this.seats.set(lease.workspaceId, seat);
    this.starts(() => this.startComposer(seat)).catch(async (error: unknown) => {
      const { workspaceId } = lease;
      if (!isUnavailable(error) && !this.unstartable.has(workspaceId)) {
        this.unstartable.add(workspaceId);
        this.settings.log.error({ workspaceId, cause: messageOf(error) }, 'a composer could not start');
      }
      // The next try does it again.
      await openGaps(this.settings.db, [lease]).catch((cause: unknown) =>
        logFailure(this.settings.log, {}, 'a gap was not opened', cause),
      );
      await sleep(10 * TICK_MS, undefined, { ref: false });
      if (this.seats.get(lease.workspaceId) === seat) await this.vacate([seat]);
    });
  }

  private async startComposer(seat: Seat): Promise<void> {
    const { settings, membership } = this;
    const { lease } = seat;
    const [site, salt] = [await readSite(settings.db, lease.workspaceId), await digestSalt(settings.db)];
    if (!site || this.seats.get(lease.workspaceId) !== seat) return;
    seat.composer = new Composer(settings, { site, lease, salt, isReplicaLive: () => membership.isLive });
    await seat.composer.start();
    if (seat.composer.hasLease()) await dropShortGap(settings.db, lease);
    this.unstartable.delete(site.id);
    await Promise.race([seat.composer.targets.home.probed, sleep(START_PATIENCE_MS, undefined, { ref: false })]);
  }
}
