// Before a composition's first write: is its workspace ahead of the database? Its watermark in Redis usually tells.
// Where that is lost, its children are read for traces of a later deploy. In a database that is known to be a restored
// one, any write that is due counts as such a trace.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { KubeError } from '@plumbline/kube';
import { shortNameOf, type KubeObject } from '@plumbline/model';
import { readLive, type StoredBaseline } from '@plumbline/planner';
import type { Watermark } from '@plumbline/queue';
import { hasHeeded, hasRevision, heedWatermark, readBaselines, recordReviewed } from '@plumbline/store';
import type { CompositionHeader, Database } from '@plumbline/store';
import type { Child } from '../composition/child';
import type { Children } from '../composition/children';
import type { Goal } from '../composition/goal';
import { Superseded } from '../pass/ledger';
import type { Step } from '../pass/plan-batch';
import type { Home } from '../workspace/home';
import { adoptsFromLostMember } from './lost-members';
import { pauseAhead, renewLostPause } from './pause-ahead';
import { findStray } from './strays';
import { traceIn, type Trace } from './traces';

const AGAIN_MS = 500;
/** Stands for the watermark of a fleet's lost member, whose id nobody knows any more. */
const LOST_MEMBER = 'lost member';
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

/** What is left to do of a rendered spec, if anything. */
function unfinishedIn(goal: Goal, { sets }: Children): string | undefined {
  if (goal.spec.mode === 'observe') return undefined;
  const [pending] = sets.pending;
  if (pending) return `${shortNameOf(pending.stored.ref)} would be applied`;
  const leaving = [...sets.leaving].find(({ stored }) => stored.uid);
  if (leaving) return `${shortNameOf(leaving.stored.ref)} would be removed`;
  return goal.isWhole ? undefined : 'part of the spec is still to be applied';
}

export class Review {
  /** Children that could still show a trace. */
  private readonly unseen = new Set<Child>();
  /** Those of them that are read ahead of any pass. The others could not be, and are seen when a pass reads them. */
  private readonly unread = new Set<Child>();
  private trace?: Trace;
  private hasBegun = false;
  /** How many pauses held it at the last pass. */
  private pauses = 0;
  private waitingSince?: number;
  private written?: Watermark;

  constructor(
    private readonly home: Home,
    private readonly children: Children,
  ) {}

  /** Returns when to ask again, or undefined where a pass may go ahead. Throws once it has paused the composition. */
  async delay(header: CompositionHeader, goal: Goal, isApplied: boolean): Promise<number | undefined> {
    const pauses = Number(header.paused) + header.pausedWorkspaces.length;
    // A pause that ends under a running composer may have been lost in a failover.
    if (pauses < this.pauses) await this.renewPauses(header);
    this.pauses = pauses;
    if (!this.hasBegun) await this.begin(header);
    // A failover that loses commits takes the database back under a running composer.
    else if (this.written && header.generation <= this.written.generation) await this.compare(header, this.written);
    if (this.home.survey.unreviewed.has(header.id)) {
      if (!(await this.read(header, goal, isApplied))) return Date.now() + AGAIN_MS;
      if (!this.unseen.size && !this.isRestored(header)) await this.end(header);
    }
    this.writeWatermark(header);
    return undefined;
  }

  /** After a render. What a restored database has left to apply or to prune may have been called off since. */
  async vetGoal(header: CompositionHeader, goal: Goal): Promise<void> {
    if (!this.isRestored(header) || !goal.isRendered) return;
    const text = header.deletion ? undefined : unfinishedIn(goal, this.children);
    if (text) this.trace = { weight: 'hint', text };
    await this.judge(header);
    if (this.unseen.size) return;
    await this.end(header);
    this.writeWatermark(header);
  }

  /** For a batch that is planned and not yet recorded. */
  async vet(header: CompositionHeader, goal: Goal, steps: Step[]): Promise<void> {
    if (steps.some((step) => adoptsFromLostMember(this.home.site, header, step)))
      await this.pauseOnce(header, LOST_MEMBER, 'its fleet deployed here later');
    for (const { child, subject, decision } of steps) {
      if (decision instanceof KubeError || !(decision.live ?? decision.findings) || !this.unseen.has(child)) continue;
      await this.examine(header, goal, child, subject.baseline, decision.live);
    }
    await this.judge(header);
  }

  /** The watermark expires unless it is written again. */
  refresh(): void {
    this.written = undefined;
  }

  private async begin(header: CompositionHeader): Promise<void> {
    const [mark] = await Promise.all([this.home.settings.queues.watermarks.read(header.id), this.renewPauses(header)]);
    if (mark) await this.compare(header, mark);
    this.hasBegun = true;
    if (mark?.isComplete || !this.home.survey.unreviewed.has(header.id)) return this.end(header);
    for (const child of this.children.all.values()) {
      const { uid, intent, ref, status } = child.stored;
      if (intent) this.trace ??= { weight: 'hint', text: `${shortNameOf(ref)} was being written` };
      else if (uid && !status.observed) for (const set of [this.unseen, this.unread]) set.add(child);
    }
  }

  private async renewPauses({ id, name }: CompositionHeader): Promise<void> {
    const { home, children } = this;
    const targets = new Set([home.targets.home, ...[...children.all.values()].map(({ target }) => target)]);
    const subjects = [
      { id, workspace: home.site.name, composition: name },
      ...[...targets].map((target) => ({ id: target.id, workspace: target.name })),
    ];
    const renewed = await Promise.all(subjects.map((subject) => renewLostPause(home, subject)));
    if (renewed.includes(true)) throw new Superseded();
  }

  private async compare(header: CompositionHeader, mark: Watermark): Promise<void> {
    const lost = await lostSince(this.home.settings.db, header, mark);
    if (lost) await this.pauseOnce(header, mark.id, lost);
  }

  /** The proof outlasts the pause, so a resume has to be remembered. */
  private async pauseOnce(header: CompositionHeader, watermarkId: string, text: string): Promise<void> {
    const { db } = this.home.settings;
    if (await hasHeeded(db, header.id, watermarkId)) return;
    await this.pause(header, { weight: 'proof', text });
    await heedWatermark(db, header.id, watermarkId);
    throw new Superseded();
  }

  /** False while a watch or another review is worth waiting for. */
  private async read(header: CompositionHeader, goal: Goal, isApplied: boolean): Promise<boolean> {
    const { survey, targets } = this.home;
    const waitedMs = performance.now() - (this.waitingSince ??= performance.now());
    const mayRecover = ({ type }: KubeError): boolean => type !== 'permanent' && waitedMs < WATCH_PATIENCE_MS;
    const isComing = ({ target, feed }: Child): boolean =>
      target.state === 'unknown' || (target.isReachable && !feed?.listed && (!feed?.error || mayRecover(feed.error)));
    for (const child of this.unseen) if (!this.children.has(child)) this.strike(child);
    if ([...this.unread].some(isComing)) return false;

    const reachable = [...this.unread].filter(({ target }) => target.isReachable);
    await pLimit(this.home.settings.concurrency).map(reachable, (child) => this.readChild(header, goal, child));
    if (reachable.length && this.isRestored(header) && !this.trace) {
      const stray = await findStray(header.id, this.children);
      if (stray) this.trace = { weight: 'hint', text: `${shortNameOf(stray)} is not in the inventory` };
    }
    await this.judge(header);
    if (targets.home.isReachable) survey.awaited.delete(header.id);
    // Proof from another composition would give weight to a hint, and to a spec that is still to be applied.
    const isInDoubt = this.trace !== undefined || !isApplied;
    if (isInDoubt && targets.home.isReachable && survey.awaited.size && waitedMs < SURVEY_PATIENCE_MS) return false;
    this.trace = this.waitingSince = undefined;
    return true;
  }

  private async readChild(header: CompositionHeader, goal: Goal, child: Child): Promise<void> {
    const { stored, feed, target } = child;
    this.unread.delete(child);
    if (!feed?.listed || this.isConvinced(header)) return;
    // The digest of a child with an open record is that of its edit.
    const isSettled = !stored.record && !header.deletion;
    if (isSettled && feed.sightingOf(stored.ref)?.digest === stored.digest) return this.strike(child);
    try {
      const live = await readLive(target.connection, stored.ref, stored.status.plural);
      const baselines = await readBaselines<StoredBaseline>(this.home.settings.db, [stored.id]);
      await this.examine(header, goal, child, baselines.get(stored.id), live);
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
    }
  }

  private async examine(
    { id, deletion }: CompositionHeader,
    goal: Goal,
    child: Child,
    baseline: StoredBaseline | undefined,
    live: KubeObject | undefined,
  ): Promise<void> {
    this.strike(child);
    if (!baseline || (deletion && !live)) return;
    const policy = goal.rules.policyFor(baseline.declared, baseline.origin?.id);
    const duty = deletion ? 'remove' : goal.spec.mode === 'revert' ? 'revert' : 'report';
    const trace = await traceIn({ compositionId: id, child: child.stored, baseline, policy, live, duty });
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
