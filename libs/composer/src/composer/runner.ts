// Decides when one composition's passes run. Whatever asks for one comes in at `wake`:
//
//   wake ─► loop ─► runInSlot, which waits for one of the workspace's slots ─► loop ─► attempt ─► Composition.pass
import type { Slots } from '@plumbline/kube';
import { messageOf, type Turns } from '@plumbline/model';
import { isUnavailable, readHeader, type CompositionHeader } from '@plumbline/store';
import { logSubjectOf } from '../failure-log';
import { Composition, type Next } from '../composition/composition';
import { againIn, Loop, RETRY, type WorkResult } from '../loop';
import { continueTrace, inSpan, observe } from '../telemetry';
import type { Home } from '../workspace/home';
import { Superseded } from '../workspace/superseded';

export type WakeCause =
  /** A watch has shown a change of a child or of an external object. */
  | 'watch'
  /** A watch has failed, or has listed anew. */
  | 'informer'
  /** The queue has brought a job, from any replica. */
  | 'job'
  /** The composer has started. */
  | 'start'
  /** A target has become reachable, or has ceased to be. */
  | 'target'
  /** Postgres shows a request of the API that no pass has served. The sweep repeats this until one has. */
  | 'sweep';

/** What the runners of one workspace need of their composer. */
export interface RunnerOwner {
  /** Limits the passes that run at once, apart from those that wait for a slow write. */
  slots: Slots;
  /** Limits those of each consumer's roots, so that a flood of them leaves slots for the others. */
  turns: Turns;
  onPassEnded(header: CompositionHeader): void;
  onCompositionGone(id: string): void;
}

/** The host logs an outage of Postgres once for all, and a pass that is superseded has only lost a race. */
const isExpected = (error: unknown): boolean => error instanceof Superseded || isUnavailable(error);

export class Runner {
  /** Undefined before the first pass, and after one that has failed. */
  composition?: Composition;
  private readonly loop = new Loop({
    dispatch: (cause) => void (this.dispatched = this.runInSlot(cause)),
    work: (waitedMs) => this.attempt(waitedMs),
    retry: RETRY.pass(isExpected),
    logFailure: (error, failures) => this.logFailure(error, failures),
  });
  /** The composition's name for the log, once it has been read. */
  private name?: string;
  /** Something other than a watch has asked for the next pass, so the API may have changed the composition. */
  private isHeaderStale = true;
  /** A pass is asked for, in the line of outages. */
  private isInLine = false;
  /** Resolves when the pass that waits for a slot, or has one, has ended. */
  private dispatched = Promise.resolve();
  private isStopped = false;

  constructor(
    private readonly home: Home,
    readonly id: string,
    private readonly owner: RunnerOwner,
  ) {}

  /** No pass is running, and no child waits to be compared. */
  get isCompared(): boolean {
    return !this.loop.isRunning && this.composition?.isCompared === true;
  }

  wake(cause: WakeCause): void {
    // A request stays unserved while its pass runs or backs off. The sweep would double the one and cut the other short.
    if (cause === 'sweep' && (this.loop.isRunning || this.loop.failures > 0)) return;
    if (cause !== 'watch' && cause !== 'informer') {
      this.isHeaderStale = true;
      this.composition?.noteStaleHeader();
    }
    if (cause === 'target' || cause === 'informer') this.wakeInLine();
    else this.loop.wake();
  }

  /** Starts no further pass. `passEnded` waits for one that is running. */
  stop(): void {
    this.isStopped = true;
    this.loop.stop();
    this.composition?.dispose();
  }

  passEnded(): Promise<void> {
    return this.loop.runEnded();
  }

  /** An edit does not wait for this, and its pass serves both. */
  private wakeInLine(): void {
    if (this.isInLine) return;
    this.isInLine = true;
    void this.home.settings.outages.run(async () => {
      if (!this.isInLine) return;
      this.loop.wake();
      await this.dispatched;
    });
  }

  private async runInSlot(cause: 'wake' | 'timer'): Promise<void> {
    if (cause === 'timer') this.isHeaderStale = true;
    const { slots, turns } = this.owner;
    await this.home.targets.home.probed;
    const isSlow = (): boolean => this.composition?.waitsForSlowWrite ?? false;
    const inSlot = (): Promise<void> => slots.run(() => this.loop.run(), isSlow);
    const consumer = this.home.exports.consumerOf(this.id);
    await (consumer ? turns.take(consumer.cluster, inSlot) : inSlot());
  }

  private async attempt(waitedMs: number): Promise<WorkResult> {
    const { tenant } = this.home.workspace;
    const beganAt = performance.now();
    this.isInLine = false;
    try {
      const pass = this.pass(Date.now() - waitedMs);
      this.home.settings.rightOfWay.claim(pass);
      const next = await pass;
      if (this.composition?.header) this.owner.onPassEnded(this.composition.header);
      // A pass that was running at the stop may have subscribed to watches since.
      if (this.isStopped) this.composition?.dispose();
      else if (next === 'gone') this.owner.onCompositionGone(this.id);
      if (next === 'gone') return 'done';
      // `Date.now()` drops fractions, so without the added millisecond the next pass might find nothing due yet.
      return againIn(next > Date.now() ? next - Date.now() + 1 : 0);
    } catch (error) {
      // Memory may now disagree with Postgres, so the next pass loads the composition again.
      this.composition?.dispose();
      this.composition = undefined;
      throw error;
    } finally {
      observe('plumbline_queue_wait_seconds', tenant, waitedMs);
      observe('plumbline_reconcile_seconds', tenant, performance.now() - beganAt);
    }
  }

  private async pass(queuedAt: number): Promise<Next> {
    const { workspace } = this.home;
    if (!this.home.hasLease()) throw new Superseded();
    if (this.composition?.hasMoved) throw new Superseded();
    const header = await this.currentHeader();
    if (!header) return 'gone';
    this.name = header.name;
    const composition = (this.composition ??= new Composition(this.home, (cause) => this.wake(cause)));
    const servesRequest = header.requested > header.served;
    const traceparent = servesRequest ? (header.trace ?? undefined) : undefined;
    const attributes = { ...logSubjectOf(workspace), composition: header.name };
    return continueTrace(traceparent, queuedAt, () => inSpan('reconcile', attributes, () => composition.pass(header)));
  }

  /**
   * A pass that only reverts edits reuses the last header, which saves it a query. That is safe because Postgres refuses
   * its commit if a pause or a revision has come meanwhile.
   */
  private async currentHeader(): Promise<CompositionHeader | undefined> {
    const { settings, workspace, targets } = this.home;
    const known = this.composition?.header;
    const hasOnlyEdits = this.composition?.hasOnlyEdits;
    // The last pass has served the requests in that header, and this one must not serve them again.
    if (known && hasOnlyEdits && !this.isHeaderStale) return { ...known, served: known.requested };
    this.isHeaderStale = false;
    return readHeader(settings.db, workspace.id, this.id, [...targets.all.keys()]);
  }

  private logFailure(error: unknown, failures: number): void {
    if (failures > 1 || isExpected(error)) return;
    const { settings, workspace } = this.home;
    const subject = { ...logSubjectOf(workspace), composition: this.name ?? this.id };
    const stack = error instanceof Error ? error.stack : undefined;
    settings.log.error({ ...subject, cause: messageOf(error), stack }, 'a pass failed');
  }
}
