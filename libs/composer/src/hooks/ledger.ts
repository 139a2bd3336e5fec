// A composition's round and its runs, as Postgres has them. Memory changes only after a commit, so nothing is ever done or
// reported on the strength of a result that a crash could take back.
import pLimit, { type LimitFunction } from 'p-limit';
import {
  hookPhrase,
  storableText,
  type HistoryDraft,
  type HookResult,
  type HookRun,
  type Round,
} from '@plumbline/model';
import { commitHooks, permittedMs, readRound, readRuns, type HookChanges, type Load } from '@plumbline/store';
import type { PassContext } from '../pass/context';
import type { Home } from '../workspace/home';
import { Superseded } from '../workspace/superseded';

export const hasEnded = ({ state }: HookRun): boolean => state === 'succeeded' || state === 'failed';

/** It has not ended, or its Job or Pod may still exist. */
export const isLive = (run: HookRun): boolean => !hasEnded(run) || run.remains !== undefined;

export class Ledger {
  round?: Round;
  /** In the order in which they began. It is replaced at each change, as `round` is. */
  runs: readonly HookRun[] = [];
  /** For each run whose create an earlier composer may have sent: until when that can arrive, in epoch milliseconds. */
  readonly unanswered = new Map<string, number>();
  private load: Load = { number: 0 };
  /** The `requested` counter for which the retries were read. A `reconcile` raises it. */
  private retriesReadFor?: number;
  /** Made when it is first needed, since most compositions have no hooks. */
  private limit?: LimitFunction;

  constructor(private readonly home: Home) {}

  /** Without a round there is nothing to read. */
  async open(compositionId: string, load: Load, hasRound: boolean): Promise<void> {
    this.load = load;
    if (!hasRound) return;
    const { settings, targets } = this.home;
    this.round = await readRound(settings.db, compositionId);
    this.runs = await readRuns(settings.db, compositionId);
    for (const { targetId } of this.runs) await targets.byId(targetId);
    for (const { id } of this.runs.filter(({ state }) => state === 'starting'))
      this.unanswered.set(id, Date.now() + (await permittedMs(settings.db, compositionId)));
  }

  /** Whether its result counts for the round. */
  isCurrent({ roundId, isRetried }: HookRun): boolean {
    return roundId === this.round?.id && !isRetried;
  }

  async readRetries({ header }: PassContext): Promise<void> {
    const hasFailed = this.runs.some((run) => run.state === 'failed' && this.isCurrent(run));
    if (!hasFailed || header.requested === this.retriesReadFor) return;
    this.retriesReadFor = header.requested;
    await this.oneAtATime(async () => {
      this.runs = await readRuns(this.home.settings.db, header.id);
    });
  }

  /** `hooks` are those of a deletion. */
  beginRound(pass: PassContext, round: Round, hooks?: readonly unknown[]): Promise<void> {
    return this.commit(pass, () => ({ round, hooks }));
  }

  /** Does nothing where another round has begun meanwhile. */
  moveRound(pass: PassContext, round: Round, state: Round['state']): Promise<void> {
    return this.commit(pass, () => (this.round?.id === round.id ? { round: { ...round, state } } : {}));
  }

  beginRun(pass: PassContext, run: HookRun): Promise<void> {
    const history = [this.entryOf(pass, 'hook.started', run)];
    return this.commit(pass, () => ({ runs: [run], history, writesTo: run.targetId }));
  }

  /** Goes before the create of a Job or a Pod. */
  async willCreate(pass: PassContext, before: HookRun): Promise<HookRun> {
    const run: HookRun = { ...before, state: 'starting', remains: 'held' };
    await this.commit(pass, () => ({ runs: [run], writesTo: run.targetId }));
    return run;
  }

  /** It has done nothing, so if its round goes on after all, the hook gets another run. */
  callOff(pass: PassContext, run: HookRun): Promise<void> {
    return this.endRun(pass, run, { state: 'failed', message: 'it was called off before it began', isRetried: true });
  }

  async endRun(pass: PassContext, before: HookRun, end: { state: HookResult } & Partial<HookRun>): Promise<void> {
    const run = { ...before, ...end, message: end.message && storableText(end.message, 1000) };
    await this.commit(pass, () => ({ runs: [run], history: [this.entryOf(pass, `hook.${end.state}`, run)] }));
    if (!end.isRetried) this.home.tally.addHookRun(end.state);
  }

  update(pass: PassContext, run: HookRun): Promise<void> {
    return this.commit(pass, () => ({ runs: [run] }));
  }

  drop(pass: PassContext, runs: readonly HookRun[]): Promise<void> {
    return this.commit(pass, () => ({ removed: runs.map(({ id }) => id) }));
  }

  private entryOf({ header, revision }: PassContext, type: HistoryDraft['type'], run: HookRun): HistoryDraft {
    const { workspace, targets } = this.home;
    const isOfRevision = run.generation === revision.generation && run.event !== 'delete';
    return {
      type,
      workspace: workspace.name,
      composition: header.name,
      generation: run.generation,
      child: { workspace: targets.all.get(run.targetId)!.name, ...run.ref, uid: run.uid },
      message: run.message ? `${hookPhrase(run)}: ${run.message}` : hookPhrase(run),
      ...(isOfRevision && revision.authorship),
    };
  }

  /** A pass may begin a round while a step of the last one is being stored, so commits take turns. */
  private commit({ header }: PassContext, changesNow: () => HookChanges): Promise<void> {
    return this.oneAtATime(async () => {
      const { settings, lease } = this.home;
      const changes = changesNow();
      if (!(await commitHooks(settings.db, lease, { header, load: this.load }, changes))) throw new Superseded();
      const runs = new Map(this.runs.map((run) => [run.id, run]));
      for (const run of changes.runs ?? [])
        runs.set(run.id, { ...run, isRetried: run.isRetried || runs.get(run.id)?.isRetried === true });
      for (const id of changes.removed ?? []) runs.delete(id);
      this.runs = [...runs.values()];
      this.round = changes.round ?? this.round;
    });
  }

  private oneAtATime<T>(work: () => Promise<T>): Promise<T> {
    return (this.limit ??= pLimit(1))(work);
  }
}
