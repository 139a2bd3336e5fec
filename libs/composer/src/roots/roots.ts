// Reconciles a name of one publication whenever its root or its composition has changed.
import { failedWith, KubeError } from '@plumbline/kube';
import { fields, redactText, type KubeObject } from '@plumbline/model';
import { rootCompositionNames } from '@plumbline/store';
import { logStepFailure, logSubjectOf } from '../failure-log';
import { Loop, RETRY, type WorkResult } from '../loop';
import type { Publishing } from './publishing';
import { hasOurFinalizer, Root } from './root';
import type { RootListener, RootSource } from './root-source';

/** The publication's counts follow this much later, so that a flood of roots is stored in few writes. */
const COUNT_DELAY_MS = 500;

export class Roots {
  readonly source: RootSource;
  /** The writes that the credential may not make, by the root's name. */
  readonly refusals = new Map<string, KubeError>();
  /** By the name of the root's composition. */
  private readonly byName = new Map<string, { root: Root; loop: Loop }>();
  /** Wakes every root. That takes a query, which may fail, and so it is a loop. */
  private readonly resyncLoop: Loop;
  private isStopped = false;

  /** `wakePublisher` is called when something has changed that the publication's status or its withdrawal depends on. */
  constructor(
    private readonly publishing: Publishing,
    openSource: (listener: RootListener) => RootSource,
    private readonly wakePublisher: (delayMs?: number) => void,
  ) {
    this.resyncLoop = this.loopFor(() => this.resync());
    this.source = openSource({
      onRootChanged: (name, before) => {
        this.wakeRoot(name, before);
        if (publishing.publication.withdrawn) wakePublisher();
        else if (!before || !this.source.get(name)) wakePublisher(COUNT_DELAY_MS);
      },
      onReset: () => {
        this.resyncLoop.wake();
        wakePublisher();
      },
      onCountChanged: () => wakePublisher(COUNT_DELAY_MS),
    });
  }

  /** The watches are up, and show no root that bears our finalizer. */
  get areFinalizersRemoved(): boolean {
    return this.source.isWatched && ![...this.source.entries()].some(([, root]) => hasOurFinalizer(root));
  }

  /** Wakes every root. After a pause, an outage or a new schema, any of them may have work left. */
  wake(): void {
    this.source.wake();
    this.resyncLoop.wake();
  }

  /** Where a watch event is the cause, `before` is the root as it was just before that event. */
  wakeRoot(name: string, before?: KubeObject): void {
    if (this.isStopped) return;
    const { root, loop } = this.byName.get(name) ?? this.add(name);
    // A root that is missing because its consumer's binding is not known has not been seen to go.
    if (this.source.placeOf(name)) root.noteDeletion(this.source.get(name), before);
    loop.wake();
  }

  stop(): void {
    this.isStopped = true;
    this.source.stop();
    this.resyncLoop.stop();
    for (const { loop } of this.byName.values()) loop.stop();
  }

  private add(name: string): { root: Root; loop: Loop } {
    const root = new Root(this.publishing, name);
    const loop: Loop = this.loopFor(() => this.source.inTurn(name, () => this.reconcile(name, root, loop)), name);
    this.byName.set(name, { root, loop });
    return { root, loop };
  }

  private loopFor(work: () => Promise<WorkResult>, composition?: string): Loop {
    const { home, publication } = this.publishing;
    const subject = { ...logSubjectOf(home.workspace), publication: publication.blueprint, composition };
    return new Loop({ work, retry: RETRY.standard, logFailure: logStepFailure(home.settings.log, subject) });
  }

  /** The names of the compositions are woken too, because their roots may have vanished while nobody watched. */
  private async resync(): Promise<WorkResult> {
    const { home, publication } = this.publishing;
    const composed = await rootCompositionNames(home.settings.db, home.workspace.id, publication.blueprint);
    const watched = [...this.source.entries()].map(([name]) => name);
    for (const name of new Set([...composed, ...watched, ...this.byName.keys()])) this.wakeRoot(name);
    return 'done';
  }

  private async reconcile(name: string, root: Root, loop: Loop): Promise<WorkResult> {
    const { source } = this;
    const target = this.publishing.home.targets.home;
    // Every root is woken again when the watch or the workspace is back.
    if (this.isStopped || !(target.isReachable || target.isGone)) return 'done';
    const place = source.placeOf(name);
    try {
      let result = place ? await root.reconcile(source.get(name), place) : 'done';
      // A root that has just got its composition gets its finalizer in the same turn, and not behind a flood of others.
      const next = result !== 'done' && result.againAt <= performance.now() && source.placeOf(name);
      if (next) result = await root.reconcile(source.get(name), next);
      if (this.refusals.delete(name)) this.wakePublisher();
      // A wake during this run may be for a new root of the same name, so then the entry stays.
      if ((place ? root.isGone : source.isForgotten(name)) && !loop.hasNextRun) this.byName.delete(name);
      return result;
    } catch (error) {
      // The server may quote the root's values, and any of them may be a secret.
      if (error instanceof KubeError) error.message = redactText(error.message, [source.get(name)], [fields('spec')]);
      // What a consumer's own admission denies says nothing of the publication.
      if (failedWith(error, 'Forbidden') && !(place?.consumer && error.isDenial) && !this.refusals.has(name)) {
        this.refusals.set(name, error);
        this.wakePublisher();
      }
      throw error;
    }
  }
}
