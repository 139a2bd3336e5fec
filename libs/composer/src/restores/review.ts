// Before a composition's first write: is its workspace ahead of the database? Its watermark in Redis usually tells.
// Where that is lost, its children are read for traces of a later deploy.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { Rules } from '@plumbline/drift';
import { KubeError } from '@plumbline/kube';
import { inTurn, shortNameOf, type KubeObject } from '@plumbline/model';
import { readLive, type StoredBaseline } from '@plumbline/planner';
import type { Watermark } from '@plumbline/queue';
import { hasHeeded, hasRevision, heedWatermark, readBaselines, recordReviewed } from '@plumbline/store';
import type { CompositionHeader, Database } from '@plumbline/store';
import type { Child } from '../composition/child';
import type { Children } from '../composition/children';
import { Superseded } from '../pass/ledger';
import type { Step } from '../pass/plan-batch';
import type { Home } from '../workspace/home';
import { pauseAhead } from './pause-ahead';
import { findStray } from './strays';
import { traceIn, type Trace } from './traces';

const AGAIN_MS = 500;
/** How long it waits for a watch that has failed, and for the reviews of the other compositions. */
const WATCH_PATIENCE_MS = 10_000;
const SURVEY_PATIENCE_MS = 60_000;

/** What the watermark knows and the database does not, if anything. */
async function lostSince(db: Database, header: CompositionHeader, mark: Watermark): Promise<string | undefined> {
  // A deletion can become an orphaning, but never the reverse.
  if (mark.deletion && mark.deletion !== header.deletion && header.deletion !== 'orphan')
    return 'the composition was deleted later';
  const isCurrent = mark.generation === header.generation && mark.hash === header.hash;
  if (isCurrent || (await hasRevision(db, header.id, mark.generation, mark.hash))) return undefined;
  return `a later revision was deployed, as generation ${mark.generation}`;
}

export class Review {
  /** Children that could still show a trace. */
  private readonly unseen = new Set<Child>();
  /** Those of them that are read ahead of any pass. The others could not be, and are seen when a pass reads them. */
  private readonly unread = new Set<Child>();
  private trace?: Trace;
  private hasBegun = false;
  private waitingSince?: number;
  private written?: Watermark;

  constructor(
    private readonly home: Home,
    private readonly children: Children,
  ) {}

  /** Returns when to ask again, or undefined where a pass may go ahead. Throws once it has paused the composition. */
  async delay(header: CompositionHeader, rules: Rules): Promise<number | undefined> {
    if (!this.hasBegun) await this.begin(header);
    // A failover that loses commits takes the database back under a running composer.
    else if (this.written && header.generation <= this.written.generation) await this.compare(header, this.written);
    if (this.home.survey.unreviewed.has(header.id)) {
      if (!(await this.read(header, rules))) return Date.now() + AGAIN_MS;
      if (!this.unseen.size) await this.end(header);
    }
    this.writeWatermark(header);
    return undefined;
  }

  /** For a batch that is planned and not yet recorded. */
  async vet(header: CompositionHeader, rules: Rules, steps: Step[]): Promise<void> {
    for (const { child, subject, decision } of steps) {
      if (decision instanceof KubeError || !(decision.live ?? decision.findings) || !this.unseen.has(child)) continue;
      await inTurn(() => this.examine(header, rules, child, subject.baseline, decision.live));
    }
    await this.judge(header);
  }

  /** The watermark expires unless it is written again. */
  refresh(): void {
    this.written = undefined;
  }

  private async begin(header: CompositionHeader): Promise<void> {
    const mark = await this.home.settings.queues.watermarks.read(header.id);
    if (mark) await this.compare(header, mark);
    this.hasBegun = true;
    if (mark?.isComplete || !this.home.survey.unreviewed.has(header.id)) return this.end(header);
    for (const child of this.children.all.values()) {
      const { uid, intent, ref, status } = child.stored;
      if (intent) this.trace ??= { weight: 'hint', text: `${shortNameOf(ref)} was being written` };
      else if (uid && !status.observed) for (const set of [this.unseen, this.unread]) set.add(child);
    }
  }

  private async compare(header: CompositionHeader, mark: Watermark): Promise<void> {
    const { db } = this.home.settings;
    const lost = await lostSince(db, header, mark);
    if (!lost || (await hasHeeded(db, header.id, mark.id))) return;
    await this.pause(header, { weight: 'proof', text: lost });
    await heedWatermark(db, header.id, mark.id);
    throw new Superseded();
  }

  /** False while a watch or another review is worth waiting for. */
  private async read(header: CompositionHeader, rules: Rules): Promise<boolean> {
    const { survey, targets } = this.home;
    const waitedMs = performance.now() - (this.waitingSince ??= performance.now());
    const mayRecover = ({ type }: KubeError): boolean => type !== 'permanent' && waitedMs < WATCH_PATIENCE_MS;
    const isComing = ({ target, feed }: Child): boolean =>
      target.state === 'unknown' || (target.isReachable && !feed?.listed && (!feed?.error || mayRecover(feed.error)));
    for (const child of this.unseen) if (!this.children.has(child)) this.strike(child);
    if ([...this.unread].some(isComing)) return false;

    const reachable = [...this.unread].filter(({ target }) => target.isReachable);
    await pLimit(this.home.settings.concurrency).map(reachable, (child) => this.readChild(header, rules, child));
    if (reachable.length && this.isRestored(header) && !this.trace) {
      const stray = await findStray(header.id, this.children);
      if (stray) this.trace = { weight: 'hint', text: `${shortNameOf(stray)} is not in the inventory` };
    }
    await this.judge(header);
    if (targets.home.isReachable) survey.awaited.delete(header.id);
    // Proof from another composition would give weight to a hint.
    if (this.trace && targets.home.isReachable && survey.awaited.size && waitedMs < SURVEY_PATIENCE_MS) return false;
    this.trace = this.waitingSince = undefined;
    return true;
  }

  private async readChild(header: CompositionHeader, rules: Rules, child: Child): Promise<void> {
    const { stored, feed, target } = child;
    this.unread.delete(child);
    if (!feed?.listed || this.isConvinced(header)) return;
    if (feed.sightingOf(stored.ref)?.digest === stored.digest) return this.strike(child);
    try {
      const live = await readLive(target.connection, stored.ref, stored.status.plural);
      const baselines = await readBaselines<StoredBaseline>(this.home.settings.db, [stored.id]);
      await inTurn(() => this.examine(header, rules, child, baselines.get(stored.id), live));
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
    }
  }

  private examine(
    { id, deletion }: CompositionHeader,
    rules: Rules,
    child: Child,
    baseline: StoredBaseline | undefined,
    live: KubeObject | undefined,
  ): void {
    this.strike(child);
    if (!baseline || (deletion && !live)) return;
    const policy = rules.policyFor(baseline.declared, baseline.origin?.id);
    const trace = traceIn({ compositionId: id, child: child.stored, baseline, policy, live });
    if (!this.trace || trace?.weight === 'proof') this.trace = trace;
  }

  private strike(child: Child): void {
    this.unseen.delete(child);
    this.unread.delete(child);
  }

  private isRestored({ id }: CompositionHeader): boolean {
    const { survey } = this.home;
    const entry = survey.unreviewed.get(id);
    return entry !== undefined && (entry.isCopied || survey.isBehind);
  }

  private isConvinced(header: CompositionHeader): boolean {
    return this.trace !== undefined && (this.trace.weight === 'proof' || this.isRestored(header));
  }

  private async judge(header: CompositionHeader): Promise<void> {
    if (!this.trace || !this.isConvinced(header)) return;
    await this.pause(header, this.trace);
    throw new Superseded();
  }

  private async pause(header: CompositionHeader, { weight, text }: Trace): Promise<void> {
    this.home.survey.isBehind ||= weight === 'proof';
    await pauseAhead(this.home, text, header);
    await this.end(header);
  }

  private async end({ id }: CompositionHeader): Promise<void> {
    const { survey, settings } = this.home;
    if (survey.unreviewed.get(id)?.isCopied) await recordReviewed(settings.db, id);
    survey.end(id);
  }

  /** A paused composition acts on nothing, so its watermark stays, and also stops a second try at the same restore. */
  private writeWatermark({ id, generation, hash, deletion, paused, pausedWorkspaces }: CompositionHeader): void {
    const { survey, site, settings } = this.home;
    if (paused || pausedWorkspaces.includes(site.id)) return;
    const mark = { generation, hash, deletion, isComplete: !survey.unreviewed.has(id) };
    if (isDeepStrictEqual({ ...mark, id: this.written?.id }, this.written)) return;
    this.written = { ...mark, id: randomUUID() };
    settings.queues.watermarks.write(id, this.written);
  }
}
