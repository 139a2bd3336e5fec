// Where a round stands: which hook is next, and which phases are over. Pure, and for one moment.
import { groupBy, type HookPhase, type HookRun, type Round } from '@plumbline/model';
import { turnsOf, type HookTurn, type RenderedHook } from '@plumbline/planner';

export class Progress {
  /** The first hook that has not succeeded, apart from those for a failure. */
  readonly next?: HookTurn;
  /** The same among those for a failure. */
  readonly nextOnFailure?: HookTurn;
  /** Its run has failed, and nothing after it is done. */
  readonly failed?: HookRun;
  readonly hooks: ReadonlyMap<string, RenderedHook>;
  private readonly current: ReadonlyMap<string, HookRun[]>;
  private readonly newest: ReadonlyMap<string, HookRun>;
  private readonly unfinished: readonly HookTurn[];

  /** `round` is undefined where the hooks have none to run in. Until the spec `isWhole`, further hooks may join any phase. */
  constructor(
    hooks: readonly RenderedHook[],
    readonly round: Round | undefined,
    runs: readonly HookRun[],
    readonly isWhole: boolean,
  ) {
    this.hooks = new Map(hooks.map((hook) => [hook.key, hook]));
    this.newest = new Map(runs.map((run) => [run.hookKey, run]));
    this.current = groupBy(
      runs.filter(({ roundId, isRetried }) => roundId === round?.id && !isRetried),
      ({ hookKey }) => hookKey,
    );
    const mayRun = ({ phase }: HookTurn): boolean =>
      round?.state === 'open' || (round?.state === 'succeeded' && phase === 'failure');
    const turns = round ? turnsOf(hooks, round.event) : [];
    this.unfinished = turns.filter((turn) => mayRun(turn) && this.runOf(turn)?.state !== 'succeeded');
    this.next = this.unfinished.find(({ phase }) => phase !== 'failure');
    this.nextOnFailure = this.unfinished.find(({ phase }) => phase === 'failure');
    const run = this.next && this.runOf(this.next);
    this.failed = run?.state === 'failed' ? run : undefined;
  }

  runOf({ hook, phase }: HookTurn): HookRun | undefined {
    return this.current.get(hook.key)?.find((run) => run.phase === phase);
  }

  /** The hook's last run that counts for this round. */
  lastRunOf(hookKey: string): HookRun | undefined {
    return this.current.get(hookKey)?.at(-1);
  }

  /** A later run of the same hook. */
  successorOf(run: HookRun): HookRun | undefined {
    const newest = this.newest.get(run.hookKey);
    return newest?.id === run.id ? undefined : newest;
  }

  hasSucceeded(phase: HookPhase): boolean {
    return this.isWhole && !this.unfinished.some((turn) => turn.phase === phase);
  }

  /**
   * Whether a delete policy is due for the run's object. It waits for the other hooks of the phase, so an account outlives
   * the Job that runs as it. What Argo CD applies in place also serves its later phases.
   */
  isDisposable(run: HookRun): boolean {
    if (!run.deleteOn.some((result) => result === run.state)) return false;
    if (run.state === 'failed' || !this.current.get(run.hookKey)?.includes(run)) return true;
    const marks = this.hooks.get(run.hookKey)?.placement.hook;
    if (marks?.tool === 'argo' && !marks.isAwaited && run.phase !== 'failure') return this.isWhole && !this.next;
    const first = this.unfinished.find(({ phase }) => phase === run.phase);
    return first ? this.runOf(first)?.state === 'failed' : this.isWhole;
  }
}
