// The requests of one run of a Job or a Pod. Each step reads the object first, and stores at most one change of the run, so
// a crash anywhere is put right by doing the step again. A name is chosen before its create, which succeeds only where
// nothing exists, and the finalizer keeps the object until its result is stored. So a hook never runs twice.
import { deleteObject, getObject, KubeError, patchObject, type WriteOptions } from '@plumbline/kube';
import { asksToStay, HOOK_FINALIZER, shortNameOf } from '@plumbline/model';
import type { Failure, HookRun, KubeObject } from '@plumbline/model';
import { failureOf, hookObjectOf, isRunBy, RECHECK_MS, releasePatch, resultOf } from '@plumbline/planner';
import { waitUntilGone, whyNotToReplace, type RenderedHook } from '@plumbline/planner';
import { logFailure, logSubjectOf } from '../failure-log';
import { isPaused, type PassContext } from '../pass/context';
import { createIn } from '../pass/creating';
import type { Informer, Subscriber } from '../workspace/informers';
import { underPermit } from '../workspace/permits';
import type { ProbedTarget } from '../workspace/target';
import { WRITE_WINDOW_MS } from '../workspace/write-window';
import type { Fate } from './fates';
import { hasEnded, type Ledger } from './ledger';

/** How often the object is read while its watch is down, and how soon a write is tried again that got no permit. */
const POLL_MS = 2000;
const FIRST_TERMINATION_CHECK_MS = 100;

/** What one step works with. */
export interface RunStep {
  readonly pass: PassContext;
  readonly run: HookRun;
  readonly fate: Fate;
  /** Set while the run is the round's, and so is still to be created. */
  readonly hook?: RenderedHook;
}

/** Of a run whose object has not been seen: no round wants it any more. */
export function isUnwanted(ledger: Ledger, { run, fate }: Pick<RunStep, 'run' | 'fate'>): boolean {
  return fate.type !== 'keep' || !ledger.isCurrent(run);
}

/** A pause has come, or the lease is lost. */
class NoPermit extends Error {}

export class AwaitedRun implements Subscriber {
  informer?: Informer;
  /** Why its last step did not go through. */
  failure?: Failure;
  /** No step is tried before this. All times here are in epoch milliseconds. */
  private restsUntil = 0;
  /** When the object is to be read, although its watch has shown nothing. */
  private readAt = 0;
  /** Until when a create that got no answer can still arrive. */
  private landsBy: number;
  private readonly ref: HookRun['ref'];

  constructor(
    private readonly ledger: Ledger,
    private readonly target: ProbedTarget,
    run: HookRun,
    private readonly wake: () => void,
  ) {
    this.ref = run.ref;
    this.landsBy = ledger.unanswered.get(run.id) ?? 0;
  }

  onEvent(): void {
    this.readAt = 0;
    this.wake();
  }

  onInformerChange(): void {
    this.onEvent();
  }

  /** Something has changed since its failure, so the next try need not wait. */
  retry(): void {
    this.restsUntil = 0;
  }

  stopWatch(): void {
    this.informer?.remove(this.ref, this);
  }

  /** When its next step is due. Infinity where only a change brings one. */
  dueAt({ pass, run, fate, hook }: RunStep): number {
    if (!this.target.isReachable) return Infinity;
    const needsWrite = fate.type !== 'keep' || hook !== undefined || (hasEnded(run) && run.remains === 'held');
    if (needsWrite && !isPaused(pass, { target: this.target })) return this.restsUntil;
    return hasEnded(run) || run.state === 'pending' ? Infinity : Math.max(this.readAt, this.restsUntil);
  }

  async step(step: RunStep): Promise<void> {
    const { pass, run, hook } = step;
    try {
      if (hasEnded(run)) this.stopWatch();
      else this.target.informers.subscribe(run.ref, false, this);
      this.readAt = Date.now() + (this.informer?.listed ? RECHECK_MS : POLL_MS);
      const found = await getObject(this.target.connection, run.ref);
      const live = found && isRunBy(run, found) ? found : undefined;
      if (hasEnded(run)) this.failure = await this.tidy(step, live);
      else if (live || run.state === 'running') this.failure = await this.follow(step, live);
      else if (hook) this.failure = await this.create(step, hook, found);
      else if (isUnwanted(this.ledger, step)) await this.ledger.callOff(pass, run);
    } catch (error) {
      if (error instanceof NoPermit) return void (this.restsUntil = Date.now() + POLL_MS);
      if (!(error instanceof KubeError)) throw error;
      this.failure = this.failureAfter(step, error);
      if (hook && this.failure.retryAt === undefined) {
        const { message } = this.failure;
        this.failure = undefined;
        return this.ledger.endRun(
          pass,
          this.ledger.runs.find(({ id }) => id === run.id)!,
          { state: 'failed', message },
        );
      }
    }
    if (this.failure) this.restsUntil = this.failure.retryAt ?? Date.now() + RECHECK_MS;
  }

  private async create(
    { pass, run }: RunStep,
    hook: RenderedHook,
    found: KubeObject | undefined,
  ): Promise<Failure | undefined> {
    const { composition, revision, header } = pass;
    if (isPaused(pass, hook)) return undefined;
    if (found) {
      const refusal = whyNotToReplace(composition, { adopt: revision.spec.adopt, deletion: header.deletion }, found);
      if (refusal) return refusal;
      const left = await this.remove(pass, found);
      return left && this.stillThere(left);
    }
    const starting = await this.ledger.willCreate(pass, run);
    try {
      const object = hookObjectOf(hook, run);
      const { metadata } = await this.write(pass, (options) => createIn(pass, this.target, object, options));
      await this.ledger.update(pass, { ...starting, state: 'running', uid: metadata.uid });
      return undefined;
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
      if (error.mayStillLand) this.landsBy = Date.now() + WRITE_WINDOW_MS;
      // With nothing of it in the workspace, the run can be called off without a request, which might be refused too.
      const isRefused = error.type === 'permanent' && !error.mayHaveLanded && Date.now() >= this.landsBy;
      if (isRefused) await this.ledger.update(pass, { ...starting, state: 'pending', remains: undefined });
      throw error;
    }
  }

  private async follow({ pass, run, fate }: RunStep, live: KubeObject | undefined): Promise<undefined> {
    // An object that we have not seen being made is that of the create which got no answer.
    if (!run.uid) this.landsBy = 0;
    const seen: HookRun = { ...run, uid: live?.metadata.uid ?? run.uid, remains: 'held' };
    const isCutShort = fate.type !== 'keep' && !isPaused(pass, { target: this.target });
    const result = resultOf(live) ?? (isCutShort ? ({ state: 'failed', message: fate.why } as const) : undefined);
    if (result) await this.ledger.endRun(pass, seen, result);
    else if (run.state !== 'running') await this.ledger.update(pass, { ...seen, state: 'running' });
  }

  /** Takes the finalizer off, and carries out the fate. */
  private async tidy({ pass, run, fate }: RunStep, live: KubeObject | undefined): Promise<undefined> {
    const { connection } = this.target;
    // A create that is still on its way would bring the object back with no run to answer for it, and it would run again.
    const mayStillLand = Date.now() < this.landsBy;
    let remains: HookRun['remains'];
    if (mayStillLand && (!live || fate.type === 'delete' || fate.type === 'prune') && !this.isNameTaken(run)) {
      this.restsUntil = this.landsBy;
      remains = live ? 'free' : run.remains;
      if (live) await this.unhold(pass, live);
    } else if (live && (fate.type === 'keep' || fate.type === 'handOver')) {
      await this.unhold(pass, live);
      remains = fate.type === 'keep' ? 'free' : undefined;
    } else if (live && (fate.type === 'release' || (fate.type === 'prune' && asksToStay(live)))) {
      const free = await this.unhold(pass, live);
      await this.write(pass, (options) => patchObject(connection, free, releasePatch(pass.composition, free), options));
    } else if (live) {
      await this.remove(pass, live);
    }
    if (remains !== run.remains) await this.ledger.update(pass, { ...run, remains });
  }

  /** A later run has the name, and its create replaces whatever it finds there. */
  private isNameTaken(run: HookRun): boolean {
    const newest = this.ledger.runs.findLast(({ hookKey }) => hookKey === run.hookKey);
    return newest?.id !== run.id && newest?.ref.name === run.ref.name;
  }

  private async unhold(pass: PassContext, live: KubeObject): Promise<KubeObject> {
    const { finalizers = [] } = live.metadata;
    if (!finalizers.includes(HOOK_FINALIZER)) return live;
    const patch = { metadata: { finalizers: finalizers.filter((name) => name !== HOOK_FINALIZER) } };
    return this.write(pass, (options) => patchObject(this.target.connection, live, patch, options));
  }

  /** Returns the object, where it may still be there. */
  private async remove(pass: PassContext, live: KubeObject): Promise<KubeObject | undefined> {
    const free = await this.unhold(pass, live);
    if (free.metadata.deletionTimestamp) return free;
    const { left } = await this.write(pass, async (options) => ({
      left: await deleteObject(this.target.connection, free, options),
    }));
    return left;
  }

  private stillThere(left: KubeObject): Failure {
    const attempts = (this.failure?.attempts ?? 0) + 1;
    const retryAt = Date.now() + Math.min(FIRST_TERMINATION_CHECK_MS * 2 ** attempts, POLL_MS);
    return { ...waitUntilGone(left, 'create').failure, attempts, retryAt };
  }

  private async write<T extends object>(
    { home, header }: PassContext,
    write: (options: WriteOptions) => Promise<T>,
  ): Promise<T> {
    const reply = await underPermit(home, { target: this.target, compositionId: header.id }, write);
    if (!reply) throw new NoPermit();
    return reply;
  }

  private failureAfter({ pass: { home, header }, run, hook }: RunStep, error: KubeError): Failure {
    if (error.isOutage) this.target.suspect();
    const secretPaths = hook?.origin?.secretPaths;
    const failure = failureOf(error, { objects: [hook?.object], secretPaths, earlier: this.failure });
    const subject = { ...logSubjectOf(home.workspace), composition: header.name, child: shortNameOf(run.ref) };
    logFailure(home.settings.log, subject, 'a request for a hook failed', error, () => failure.message);
    // Someone has deleted it between the read and the write.
    return error.reason === 'NotFound' ? { ...failure, reason: 'Progressing', stalls: false, retryAt: 0 } : failure;
  }
}
