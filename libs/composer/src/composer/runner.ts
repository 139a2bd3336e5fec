// When one composition's passes run. One runs at a time, and a trigger that comes during it is never dropped.
import { backoffMs } from '@plumbline/kube';
import { messageOf } from '@plumbline/model';
import { isUnavailable, readHeader, type CompositionHeader } from '@plumbline/store';
import { Composition, type Next } from '../composition/composition';
import type { Home } from '../workspace/home';
import { Superseded } from '../workspace/superseded';
import { continueTrace, inSpan, observe } from '../telemetry';

const MAX_BACKOFF_MS = 30_000;
const MAX_OUTAGE_BACKOFF_MS = 2000;

export class Runner {
  composition?: Composition;
  /** When the oldest trigger that no pass has taken came, in epoch milliseconds. */
  wantedSince?: number;
  running?: Promise<void>;
  private timer?: NodeJS.Timeout;
  private failures = 0;
  /** Something other than a watch has asked for the next pass, so the API may have changed the composition. */
  private isHeaderStale = true;
  private stopped = false;

  constructor(
    private readonly home: Home,
    readonly id: string,
    private readonly scheduler: Record<'enqueue' | 'hasten' | 'passed' | 'gone', (runner: Runner) => void>,
  ) {}

  readonly trigger = (): void => {
    this.isHeaderStale = true;
    if (this.want()) this.scheduler.enqueue(this);
  };

  /** The queue has brought a job. */
  called(): void {
    this.isHeaderStale = true;
  }

  /** For the sweep, which must not cut a back-off short. */
  remind(): void {
    if (!this.running && !this.failures) this.trigger();
  }

  async run(): Promise<void> {
    if (this.stopped) return;
    if (this.running) return this.trigger();
    const queuedAt = this.wantedSince ?? Date.now();
    this.wantedSince = undefined;
    clearTimeout(this.timer);
    this.running = this.attempt(queuedAt);
    await this.running;
    this.running = undefined;
    if (this.wantedSince !== undefined && !this.stopped)
      this.scheduler[this.isHeaderStale ? 'enqueue' : 'hasten'](this);
  }

  stop(): void {
    this.stopped = true;
    clearTimeout(this.timer);
    this.composition?.dispose();
  }

  /** A watch has shown something. */
  private readonly wake = (): void => {
    if (this.want()) this.scheduler.hasten(this);
  };

  /** True where no pass is running or wanted already. */
  private want(): boolean {
    if (this.wantedSince !== undefined || this.stopped) return false;
    this.wantedSince = Date.now();
    return !this.running;
  }

  /** A revert need not ask again: its commit is refused if a pause or a revision has come meanwhile. */
  private async header(): Promise<CompositionHeader | undefined> {
    const { settings, site, targets } = this.home;
    const known = this.composition?.header;
    const hasOnlyEdits = this.composition?.hasOnlyEdits;
    if (known && hasOnlyEdits && !this.isHeaderStale) return { ...known, served: known.wanted };
    this.isHeaderStale = false;
    return readHeader(settings.db, site.id, this.id, [...targets.all.keys()]);
  }

  private async attempt(queuedAt: number): Promise<void> {
    const { tenant } = this.home.site;
    const began = performance.now();
    observe('plumbline_queue_wait_seconds', tenant, Date.now() - queuedAt);
    const next = await this.pass(queuedAt).catch((error: unknown) => this.recover(error));
    observe('plumbline_reconcile_seconds', tenant, performance.now() - began);
    this.scheduler.passed(this);
    if (this.stopped) this.composition?.dispose();
    else if (next === 'gone') this.scheduler.gone(this);
    else if (next <= Date.now()) this.want();
    else this.timer = setTimeout(this.trigger, next - Date.now() + 1);
  }

  private async pass(queuedAt: number): Promise<Next> {
    const { site } = this.home;
    if (!this.home.hasLease()) throw new Superseded();
    const header = await this.header();
    if (!header) return 'gone';
    const composition = (this.composition ??= new Composition(this.home, this.wake));
    const isAskedFor = header.wanted > header.served;
    const attributes = { tenant: site.tenant, workspace: site.name, composition: header.name };
    const next = await continueTrace(isAskedFor ? (header.trace ?? undefined) : undefined, queuedAt, () =>
      inSpan('reconcile', attributes, () => composition.pass(header)),
    );
    this.failures = 0;
    return next;
  }

  private recover(error: unknown): Next {
    const { settings, site } = this.home;
    const composition = this.composition?.header?.name ?? this.id;
    this.composition?.dispose();
    this.composition = undefined;
    this.wantedSince = undefined;
    this.failures += 1;
    // The host reports an outage of Postgres once for all.
    const isExpected = error instanceof Superseded || isUnavailable(error) || this.stopped;
    if (!isExpected && this.failures === 1) {
      const stack = error instanceof Error ? error.stack : undefined;
      settings.log.error(
        { tenant: site.tenant, workspace: site.name, composition, cause: messageOf(error), stack },
        'a pass failed',
      );
    }
    return Date.now() + backoffMs(this.failures, 20, isExpected ? MAX_OUTAGE_BACKOFF_MS : MAX_BACKOFF_MS);
  }
}
