// Watches the roots of one publication, and reconciles a name whenever its root or its composition has changed.
import pLimit from 'p-limit';
import { failedWith, KubeError } from '@plumbline/kube';
import { compositionNameOf, fields, redactText, refOf, type KubeObject } from '@plumbline/model';
import { rootCompositionNames } from '@plumbline/store';
import { logStepFailure, logSubjectOf } from '../failure-log';
import { Loop, RETRY, type WorkResult } from '../loop';
import { Mirror } from '../workspace/mirror';
import type { Publishing } from './publishing';
import { hasOurFinalizer, Root } from './root';

const MAX_ROOTS = 10_000;
/** This is below a workspace's concurrency, so that a flood of roots leaves room for reverts. */
const ROOTS_AT_ONCE = 4;

export class Roots {
  readonly mirror: Mirror;
  /** The writes that the credential may not make, by the root's name. */
  readonly refusals = new Map<string, KubeError>();
  /** By the name of the root's composition. */
  private readonly byName = new Map<string, { root: Root; loop: Loop }>();
  private readonly slots = pLimit(ROOTS_AT_ONCE);
  /** Wakes every root. That takes a query, which may fail, and so it is a loop. */
  private readonly resyncLoop: Loop;
  private isStopped = false;

  /** `wakePublisher` is called when something has changed that the publication's status or its withdrawal depends on. */
  constructor(
    private readonly publishing: Publishing,
    private readonly wakePublisher: () => void,
  ) {
    const { home, publication } = publishing;
    const { apiVersion, kind } = publication.rootType;
    this.resyncLoop = this.loopFor(() => this.resync());
    this.mirror = new Mirror(home.targets.home, {
      selection: { apiVersion, kind },
      maxObjects: MAX_ROOTS,
      keyOf: (root) => compositionNameOf(refOf(root)),
      onChange: (name, before) => {
        if (name === undefined) this.resyncLoop.wake();
        else this.wakeRoot(name, before);
        if (name === undefined || publication.withdrawn) wakePublisher();
      },
    });
  }

  /** The watch is up, and shows no root that bears our finalizer. */
  get areFinalizersRemoved(): boolean {
    return this.mirror.objects !== undefined && ![...this.mirror.objects.values()].some(hasOurFinalizer);
  }

  /** Wakes every root. After a pause, an outage or a new CRD, any of them may have work left. */
  wake(): void {
    if (this.mirror.error) this.mirror.watch.wake();
    this.resyncLoop.wake();
  }

  /** Where a watch event is the cause, `before` is the root as it was just before that event. */
  wakeRoot(name: string, before?: KubeObject): void {
    if (this.isStopped) return;
    const { root, loop } = this.byName.get(name) ?? this.add(name);
    root.noteDeletion(this.mirror.objects?.get(name), before);
    loop.wake();
  }

  stop(): void {
    this.isStopped = true;
    this.mirror.watch.stop();
    this.resyncLoop.stop();
    for (const { loop } of this.byName.values()) loop.stop();
  }

  private add(name: string): { root: Root; loop: Loop } {
    const root = new Root(this.publishing, name);
    const loop: Loop = this.loopFor(() => this.slots(() => this.reconcile(name, root, loop)), name);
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
    if (!this.mirror.objects) return 'done';
    const composed = await rootCompositionNames(home.settings.db, home.workspace.id, publication.blueprint);
    const watched = this.mirror.objects?.keys() ?? [];
    for (const name of new Set([...composed, ...watched])) this.wakeRoot(name);
    return 'done';
  }

  private async reconcile(name: string, root: Root, loop: Loop): Promise<WorkResult> {
    const { objects } = this.mirror;
    const target = this.publishing.home.targets.home;
    // Every root is woken again when the watch or the workspace is back.
    if (this.isStopped || !objects || !(target.isReachable || target.isGone)) return 'done';
    try {
      const result = await root.reconcile(objects.get(name));
      if (this.refusals.delete(name)) this.wakePublisher();
      // A wake during this run may be for a new root of the same name, so then the entry stays.
      if (root.isGone && !loop.hasNextRun) this.byName.delete(name);
      return result;
    } catch (error) {
      // The server may quote the root's values, and any of them may be a secret.
      if (error instanceof KubeError) error.message = redactText(error.message, [objects.get(name)], [fields('spec')]);
      if (failedWith(error, 'Forbidden') && !this.refusals.has(name)) {
        this.refusals.set(name, error);
        this.wakePublisher();
      }
      throw error;
    }
  }
}
