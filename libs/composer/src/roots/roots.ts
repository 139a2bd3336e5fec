// Watches the roots of one publication, and gives each name its turn when its root or its composition has changed.
import pLimit from 'p-limit';
import { failedWith, KubeError } from '@plumbline/kube';
import { compositionNameOf, fields, redactText, refOf, type KubeObject } from '@plumbline/model';
import { rootCompositionNames } from '@plumbline/store';
import { Chore } from '../chore';
import type { LogSubject } from '../failure-log';
import { Mirror } from '../workspace/mirror';
import type { Publishing } from './publishing';
import { isHeld, Root } from './root';

const MAX_ROOTS = 10_000;
/** Below a workspace's concurrency, so that a flood of roots leaves room for reverts. */
const WIDTH = 4;

export class Roots {
  readonly mirror: Mirror;
  /** The writes that the credential may not make, by the root's name. */
  readonly refusals = new Map<string, KubeError>();
  private readonly tended = new Map<string, { root: Root; chore: Chore }>();
  private readonly slots = pLimit(WIDTH);
  private readonly survey: Chore;
  private stopped = false;

  /** `onNews` is for what the publication's status shows. */
  constructor(
    private readonly publishing: Publishing,
    private readonly onNews: () => void,
  ) {
    const { home, publication } = publishing;
    const { apiVersion, kind } = publication.rootType;
    this.survey = new Chore(() => this.touchAll(), home.settings.log, this.subjectOf());
    this.mirror = new Mirror(home.targets.home, {
      selection: { apiVersion, kind },
      most: MAX_ROOTS,
      keyOf: (root) => compositionNameOf(refOf(root)),
      onChange: (name, before) => {
        if (name === undefined) this.survey.trigger();
        else this.touch(name, before);
        if (name === undefined || publication.withdrawn) onNews();
      },
    });
  }

  /** No root bears our finalizer. */
  get areReleased(): boolean {
    return this.mirror.objects !== undefined && ![...this.mirror.objects.values()].some(isHeld);
  }

  /** After a pause, an outage or a new CRD, any of them may have work left. */
  resume(): void {
    if (this.mirror.error) this.mirror.watch.hurry();
    this.survey.trigger();
  }

  /** `before` is the root as it was just before the change that a watch has shown. */
  touch(name: string, before?: KubeObject): void {
    if (this.stopped) return;
    if (!this.tended.has(name)) {
      const root = new Root(this.publishing, name);
      const work = (): Promise<number | void> => this.slots(() => this.serve(name, root));
      this.tended.set(name, { root, chore: new Chore(work, this.publishing.home.settings.log, this.subjectOf(name)) });
    }
    const { root, chore } = this.tended.get(name)!;
    root.notice(this.mirror.objects?.get(name), before);
    chore.trigger();
  }

  stop(): void {
    this.stopped = true;
    this.mirror.watch.stop();
    this.survey.stop();
    for (const { chore } of this.tended.values()) chore.stop();
  }

  private subjectOf(composition?: string): LogSubject {
    const { home, publication } = this.publishing;
    return { tenant: home.site.tenant, workspace: home.site.name, publication: publication.blueprint, composition };
  }

  /** With the compositions, because their roots may have vanished while nobody watched. */
  private async touchAll(): Promise<void> {
    const { home, publication } = this.publishing;
    if (!this.mirror.objects) return;
    const composed = await rootCompositionNames(home.settings.db, home.site.id, publication.blueprint);
    for (const name of new Set([...composed, ...(this.mirror.objects?.keys() ?? [])])) this.touch(name);
  }

  private async serve(name: string, root: Root): Promise<number | void> {
    const { objects } = this.mirror;
    const target = this.publishing.home.targets.home;
    if (this.stopped || !objects || !(target.isReachable || target.isGone)) return;
    try {
      const againMs = await root.reconcile(objects.get(name));
      if (this.refusals.delete(name)) this.onNews();
      if (root.isOver && this.tended.get(name)?.chore.isCurrent) this.tended.delete(name);
      return againMs;
    } catch (error) {
      // The server may quote the root's values, and any of them may be a secret.
      if (error instanceof KubeError) error.message = redactText(error.message, [objects.get(name)], [fields('spec')]);
      if (failedWith(error, 'Forbidden') && !this.refusals.has(name)) {
        this.refusals.set(name, error);
        this.onNews();
      }
      throw error;
    }
  }
}
