// The hooks of one composition. A pass finds their round, tells the inventory what they hold back, and starts their next
// step. That step runs beside the passes, so no revert waits for a hook's request, and it asks for a pass when it is done.
import { appliedGenerationOf, cached, hookPhrase, shortNameOf } from '@plumbline/model';
import type { CompositionStatus, Deletion, Failure, HookRun } from '@plumbline/model';
import { refusal, type HookTurn, type RenderedHook } from '@plumbline/planner';
import { WAVE, waveOfTurn } from '@plumbline/schedule';
import { isPaused, type PassContext } from '../pass/context';
import { NO_BARRIER, type Barrier } from '../pass/waves';
import type { Revision } from '../revision/revision';
import type { Home } from '../workspace/home';
import { AwaitedRun, isUnwanted, type RunStep } from './awaited-run';
import { roundOfDeletion } from './delete-round';
import { fateOf } from './fates';
import { directChildren, type Direction } from './in-place';
import { hasEnded, isLive, Ledger } from './ledger';
import { Progress } from './progress';
import { NO_ROUND, roundOfRevision, type FoundRound } from './rounds';
import { endingInPlace, turnStep, type Step } from './turn-steps';

const HOLDS_ALL: Barrier = { wave: WAVE.start, removes: 'none' };

const NO_HOOKS: readonly RenderedHook[] = [];

/** What the hooks have to say in the conditions. */
export interface HookReport {
  /** The round has not succeeded, or is not known yet. */
  readonly isOutstanding: boolean;
  readonly failures: readonly Failure[];
  readonly next?: { readonly turn: HookTurn; readonly name: string; readonly hasBegun: boolean };
}

const nameOf = (run: Pick<HookRun, 'event' | 'phase' | 'ref'>): string =>
  `the ${hookPhrase(run)} ${shortNameOf(run.ref)}`;

export class Hooks {
  readonly ledger: Ledger;
  /** When a step is due without any news, in epoch milliseconds. */
  dueAt = Infinity;
  /** What `found` is the round of. */
  private subject?: { revision: Revision; deletion: Deletion | null };
  private found?: FoundRound;
  /** What the children were last told. Undefined while the round is not known. */
  private progress?: Progress;
  /** What that was worked out from. */
  private lastInputs: unknown[] = [];
  /** What each hook that is applied in place was told last. Every render gives new hooks. */
  private readonly told = new WeakMap<RenderedHook, Direction>();
  private readonly awaited = new Map<string, AwaitedRun>();
  private running?: Promise<void>;
  /** What a step has thrown. The next pass throws it, and the composition is loaded again. */
  private error?: { thrown: unknown };
  private isDisposed = false;

  /** `wake` asks for a pass, when a step has ended or a watch has shown something. */
  constructor(
    private readonly home: Home,
    private readonly wake: () => void,
  ) {
    this.ledger = new Ledger(home);
  }

  /** A restart must render the revision, since a hook of it may still run. */
  get needsRender(): boolean {
    return this.ledger.round !== undefined && this.ledger.round.state !== 'closed';
  }

  /** No hook is still to run, and nothing remains of any. */
  get isOver(): boolean {
    const { progress } = this;
    return progress !== undefined && progress.round?.state !== 'open' && !this.ledger.runs.some(isLive);
  }

  /** Before the batches of a pass. With `isHeldBack`, the revision waits for other compositions, and begins no round. */
  async follow(pass: PassContext, status: CompositionStatus, isHeldBack: boolean): Promise<void> {
    if (this.error) throw this.error.thrown;
    const { header, revision } = pass;
    if (this.subject?.revision !== revision || this.subject.deletion !== header.deletion) this.found = undefined;
    this.subject = { revision, deletion: header.deletion };
    await this.ledger.readRetries(pass);

    const earlier = this.found?.type === 'failed' ? this.found.failure : undefined;
    // A blueprint may give its first hook only in a later render.
    const isProvisional = this.found === NO_ROUND && !header.deletion;
    const isDue = !this.found || isProvisional || (this.found.againAt ?? Infinity) <= Date.now();
    if (isDue) this.found = isHeldBack ? undefined : await this.findRound(pass, status, earlier);
    this.direct(pass);
  }

  /** After the batches of a pass: starts the next step, unless one is running. With `mayTurn` false, no hook begins. */
  advance(pass: PassContext, mayTurn: boolean): void {
    this.dueAt = this.found?.againAt ?? Infinity;
    if (this.running || this.error || this.isDisposed || !this.ledger.round) return;
    // A step may have ended during the batches.
    this.direct(pass);
    const step = this.nextStep(pass, mayTurn);
    this.running = step?.()
      .catch((thrown: unknown) => void (this.error = { thrown }))
      .then(() => {
        this.running = undefined;
        if (this.isDisposed) this.dispose();
        else this.wake();
      });
  }

  /** Someone has asked, or a workspace answers again, so what has failed need not wait for its timer. A failed run stays so. */
  retry(): void {
    for (const run of this.awaited.values()) run.retry();
    if (this.found?.type === 'failed') this.found = undefined;
  }

  report(): HookReport {
    if (this.found?.type === 'failed') return { isOutstanding: true, failures: [this.found.failure] };
    const { progress } = this;
    if (!progress) return { isOutstanding: true, failures: [] };
    const { round, next, failed } = progress;
    const failures = this.ledger.runs.flatMap((run) => {
      const failure = this.awaited.get(run.id)?.failure;
      return failure && run.phase !== 'failure' ? { ...failure, message: `${nameOf(run)}: ${failure.message}` } : [];
    });
    if (failed) failures.unshift(refusal('HookFailed', `${nameOf(failed)} has failed: ${failed.message}`));
    const isOutstanding = round?.state === 'open';
    if (!round || !next) return { isOutstanding, failures };
    const run = progress.runOf(next);
    const name = nameOf(run ?? { event: round.event, phase: next.phase, ref: next.hook.ref });
    return { isOutstanding, failures, next: { turn: next, name, hasBegun: run !== undefined } };
  }

  dispose(): void {
    this.isDisposed = true;
    for (const run of this.awaited.values()) run.stopWatch();
  }

  /** Undefined where that cannot be told yet. */
  private async findRound(
    pass: PassContext,
    status: CompositionStatus,
    earlier?: Failure,
  ): Promise<FoundRound | undefined> {
    const { header, revision } = pass;
    const { home } = this.home.targets;
    if (header.deletion === 'orphan' || revision.onlyObserves || home.isGone) return NO_ROUND;
    if (header.deletion) return roundOfDeletion(pass, this.ledger, status, earlier);
    const mayHaveRound = this.ledger.round !== undefined || revision.lastRender.order.hooks.length > 0;
    if (!mayHaveRound || revision.isRenderSkipped) return NO_ROUND;
    // A revision that a pause keeps back may be overtaken, and then has never been one for the hooks.
    const isBegun = [this.ledger.round?.generation, appliedGenerationOf(status)].includes(revision.generation);
    // One that only accepts edits begins no round. Held back, its edits would count as drift until the pause ends.
    const mayBegin = isBegun || pass.waves.isWaived || !isPaused(pass, { target: home });
    return revision.isRendered && mayBegin ? roundOfRevision(pass, this.ledger, status, earlier) : undefined;
  }

  private direct(pass: PassContext): void {
    const { header, revision, waves } = pass;
    const { found, ledger } = this;
    const isKnown = found?.type === 'found';
    const hooks = header.deletion ? (isKnown && found.deleteHooks) || NO_HOOKS : revision.lastRender.order.hooks;
    const round = isKnown && found.round ? ledger.round : undefined;
    const inputs = [found, revision.lastRender, round, ledger.runs];
    if (inputs.every((input, index) => input === this.lastInputs[index])) return;
    this.lastInputs = inputs;

    const progress = new Progress(hooks, round, ledger.runs, revision.isWhole);
    directChildren(pass, progress, this.told);
    this.progress = isKnown ? progress : undefined;
    waves.barrier = isKnown ? this.barrierOf(pass, progress) : HOLDS_ALL;
  }

  private barrierOf({ header }: PassContext, { round, next }: Progress): Barrier {
    if (header.deletion) {
      if (next?.phase === 'before') return HOLDS_ALL;
      return round?.state === 'open' || this.ledger.runs.some(isLive)
        ? { ...NO_BARRIER, removes: 'allButLast' }
        : NO_BARRIER;
    }
    return next && next.phase !== 'after' ? { wave: waveOfTurn(next), removes: 'none' } : NO_BARRIER;
  }

  /** What has begun is seen to first, so that an earlier run is out of the way before the next begins. */
  private nextStep(pass: PassContext, mayTurn: boolean): Step | undefined {
    const { ledger, progress } = this;
    const spent = ledger.runs.filter((run) => !isLive(run) && !ledger.isCurrent(run));
    if (spent.length) return () => ledger.drop(pass, spent);
    const live = ledger.runs.filter(isLive);
    this.forgetAllBut(live);

    for (const run of live) {
      const isInPlace = run.state === 'running' && !run.remains;
      const step = isInPlace ? progress && endingInPlace(pass, ledger, progress, run) : this.awaitedStep(pass, run);
      if (step) return step;
    }
    const setbacks = live.flatMap(({ id, phase }) => (phase !== 'failure' && this.awaited.get(id)?.failure) || []);
    return progress && mayTurn ? turnStep(pass, ledger, progress, setbacks) : undefined;
  }

  private awaitedStep(pass: PassContext, run: HookRun): Step | undefined {
    const { ledger, home, progress } = this;
    const target = home.targets.all.get(run.targetId)!;
    if (target.isGone) {
      if (hasEnded(run)) return () => ledger.update(pass, { ...run, remains: undefined });
      return () => ledger.endRun(pass, run, { state: 'failed', message: 'its workspace is gone' });
    }
    const awaited = cached(this.awaited, run.id, () => new AwaitedRun(ledger, target, run, this.wake));
    const fate = fateOf(pass, progress, run);
    if (run.state === 'pending' && isUnwanted(ledger, { run, fate })) return () => ledger.callOff(pass, run);
    const isUnseen = run.state === 'pending' || run.state === 'starting';
    const isToCreate = isUnseen && fate.type === 'keep' && progress?.lastRunOf(run.hookKey) === run;
    // A child of its name is removed first, as a child.
    if (isToCreate && pass.inventory.all.has(run.hookKey)) return undefined;
    const step: RunStep = { pass, run, fate, hook: isToCreate ? progress.hooks.get(run.hookKey) : undefined };
    const dueAt = awaited.dueAt(step);
    if (dueAt <= Date.now()) return () => awaited.step(step);
    this.dueAt = Math.min(this.dueAt, dueAt);
    return undefined;
  }

  private forgetAllBut(runs: readonly HookRun[]): void {
    const kept = new Set(runs.map(({ id }) => id));
    for (const [id, awaited] of this.awaited) {
      if (kept.has(id)) continue;
      awaited.stopWatch();
      this.awaited.delete(id);
    }
  }
}
