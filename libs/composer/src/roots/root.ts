// Keeps one name's root and composition in step. Either may be missing, or belong to an earlier root of that name.
import { isNewer, patchObject } from '@plumbline/kube';
import { DELETION_UNCONFIRMED, digestOf, no, Problem, ROOT_FINALIZER, type ConditionState } from '@plumbline/model';
import type { Deletion, KubeObject, RootOwner } from '@plumbline/model';
import { readLive } from '@plumbline/planner';
import { findComposition, letRootGo, publicationFence, requestDeletion, type Composition } from '@plumbline/store';
import { inferDeletion } from './orphaning';
import { followPruneAnnotation } from './prune-annotation';
import { permitted, type Publishing } from './publishing';
import { submitRoot } from './root-spec';
import { rootStatusOf, showsStatus, type Report } from './root-status';
import { writeStatus } from './status-writes';

const AGAIN_MS = 250;

const ownerOf = ({ owner }: Composition): RootOwner => owner as RootOwner;

const versionOf = ({ metadata }: KubeObject): string => `${metadata.uid}/${metadata.generation}`;

export const isHeld = ({ metadata }: KubeObject): boolean => metadata.finalizers?.includes(ROOT_FINALIZER) ?? false;

export class Root {
  /** Neither the root nor a composition is left. */
  isOver = false;
  /** The reply to our last write, while the watch lags behind it. */
  private written?: KubeObject;
  /** The root's UID and generation when it was last submitted, and why it was refused. */
  private submitted?: { version: string; refusal?: ConditionState };
  /** The last status that was applied, and to what. The server may keep it in another form. */
  private reported?: string;
  /** How the roots of this name were deleted, by UID, where that is known. */
  private readonly deletions = new Map<string, Deletion>();

  constructor(
    private readonly publishing: Publishing,
    private readonly name: string,
  ) {}

  /**
   * Kubernetes drops its `orphan` finalizer within moments, so its absence means something only in the very change that
   * begins the deletion. `before` is the root as it was just before this change, where a watch has shown both.
   */
  notice(watched: KubeObject | undefined, before?: KubeObject): void {
    const { deletionTimestamp, finalizers, uid = '' } = watched?.metadata ?? {};
    if (before && !before.metadata.deletionTimestamp && (!watched || deletionTimestamp))
      this.deletions.set(before.metadata.uid ?? '', 'delete');
    if (deletionTimestamp && finalizers?.includes('foregroundDeletion')) this.deletions.set(uid, 'delete');
    if (deletionTimestamp && finalizers?.includes('orphan')) this.deletions.set(uid, 'orphan');
  }

  /** Takes what the watch shows. May return in how many milliseconds to come again. */
  async reconcile(watched: KubeObject | undefined): Promise<number | void> {
    const { site, settings, targets } = this.publishing.home;
    const root = this.newest(watched);
    this.notice(root);
    if (targets.home.isGone) {
      // Its children go with the workspace, or have been given up for deletion, so nothing is left to wait for.
      if (root?.metadata.deletionTimestamp) await this.setFinalizer(root, false);
      return;
    }
    const lookup = { tenantId: site.tenantId, workspace: site.name, scope: null };
    const composition = await findComposition(settings.db, lookup, this.name);
    this.isOver = !root && !composition;
    if (composition && ownerOf(composition).uid !== root?.metadata.uid) return this.outlive(composition, root);
    if (!root) return;
    if (this.publishing.publication.withdrawn) return void (await this.setFinalizer(root, false));
    return root.metadata.deletionTimestamp ? this.finalize(root, composition) : this.compose(root, composition);
  }

  private newest(watched: KubeObject | undefined): KubeObject | undefined {
    const { uid, resourceVersion } = this.written?.metadata ?? {};
    if (uid !== watched?.metadata.uid || !isNewer(resourceVersion, watched?.metadata.resourceVersion))
      this.written = undefined;
    return this.written ?? watched;
  }

  /** The composition comes before the finalizer, so that a root that is refused is never held. */
  private async compose(root: KubeObject, composition: Composition | undefined): Promise<number | void> {
    // The root is back from a backup. It starts anew once its composition has ended.
    if (composition && (composition.deletion ?? ownerOf(composition).isLetGo)) return;
    if (this.submitted?.version !== versionOf(root) || !(composition ?? this.submitted.refusal)) {
      if (!this.publishing.isInstalled) return;
      return this.submit(root, composition);
    }
    const held = composition ? await this.setFinalizer(root, true, composition) : root;
    const obstacle = this.submitted.refusal;
    // Its pass is about to come, and brings us back.
    const isBehind = composition && composition.status.observedGeneration !== composition.generation;
    if (composition && !obstacle && !isBehind) await followPruneAnnotation(this.publishing.home, root, composition);
    if (held && (obstacle ?? !isBehind))
      await this.report(held, { status: composition?.status, obstacle }, composition);
  }

  private async submit(root: KubeObject, composition: Composition | undefined): Promise<number> {
    const version = versionOf(root);
    try {
      const outcome = await submitRoot(this.publishing, root, composition);
      if (outcome.result === 'stale') return AGAIN_MS;
      if (outcome.result === 'written') this.publishing.home.settings.queues.enqueue(outcome.workspaceId, outcome.id);
      this.submitted = { version };
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      this.submitted = { version, refusal: no('Invalid', error.message) };
    }
    return 0;
  }

  /** Children first. `kubectl delete --cascade=orphan` releases them instead. */
  private async finalize(root: KubeObject, composition: Composition | undefined): Promise<number | void> {
    if (!composition || ownerOf(composition).isLetGo) return void (await this.setFinalizer(root, false, composition));
    const isOrphanedSince = composition.deletion === 'delete' && this.knownDeletion(composition) === 'orphan';
    if (!composition.deletion || isOrphanedSince) return this.end(composition, root);
    const { status } = composition;
    if (status.conditions.some(({ reason }) => reason === 'Deleting')) await this.report(root, { status }, composition);
  }

  /** The composition's root has vanished or been replaced, unless the watch only lags: a read must prove it. */
  private async outlive(composition: Composition, successor: KubeObject | undefined): Promise<number | void> {
    const { home, publication } = this.publishing;
    const owner = ownerOf(composition);
    if (!composition.deletion && !owner.isLetGo) {
      const live = await readLive(home.targets.home.connection, owner, publication.rootType.plural);
      return live?.metadata.uid === owner.uid ? AGAIN_MS * 4 : this.end(composition);
    }
    const earlier = 'the children of an earlier root of this name';
    const obstacle = composition.deletion
      ? no('Progressing', `${earlier} are still being deleted`)
      : no(DELETION_UNCONFIRMED, `${earlier} stay until someone deletes the composition ${composition.name}`);
    if (successor) await this.report(successor, { obstacle }, composition);
  }

  private knownDeletion(composition: Composition): Deletion | undefined {
    return this.deletions.get(ownerOf(composition).uid);
  }

  private async end(composition: Composition, root?: KubeObject): Promise<number | void> {
    const { home, publication } = this.publishing;
    const { db, queues } = home.settings;
    const owner = ownerOf(composition);
    const inferred = this.knownDeletion(composition) ?? (await inferDeletion(home, composition.id, owner));
    // Its last edit may have come with its deletion, and may mark children to be kept.
    if (inferred === 'delete' && root && this.submitted?.version !== versionOf(root)) {
      if (!this.deletions.has(owner.uid)) this.deletions.set(owner.uid, inferred);
      return this.submit(root, composition);
    }
    const deletion = this.knownDeletion(composition) ?? inferred;
    const fence = publicationFence(home.lease, publication);
    const isStored = await (deletion
      ? requestDeletion(db, composition, { deletion, fence })
      : letRootGo(db, composition, fence));
    if (isStored) queues.enqueue(composition.workspaceId, composition.id);
    else return AGAIN_MS;
  }

  /** Returns the root as it is then, or undefined under a pause. */
  private async setFinalizer(
    root: KubeObject,
    holds: boolean,
    composition?: Composition,
  ): Promise<KubeObject | undefined> {
    if (isHeld(root) === holds) return root;
    const others = root.metadata.finalizers?.filter((one) => one !== ROOT_FINALIZER) ?? [];
    const patch = { metadata: { finalizers: holds ? [...others, ROOT_FINALIZER] : others } };
    const { connection } = this.publishing.home.targets.home;
    const reply = await permitted(this.publishing, composition?.id, (options) =>
      patchObject(connection, root, patch, options),
    );
    this.written = reply ?? this.written;
    return reply;
  }

  private async report(root: KubeObject, report: Report, composition: Composition | undefined): Promise<void> {
    const stateOf = ({ metadata }: KubeObject): string => digestOf([report, metadata.uid, metadata.resourceVersion]);
    const status = rootStatusOf(root, report, new Date());
    if (showsStatus(root, status) || this.reported === stateOf(root)) return;
    const { connection } = this.publishing.home.targets.home;
    const reply = await writeStatus(root, status, (write) =>
      permitted(this.publishing, composition?.id, (options) => write(connection, options)),
    );
    if (reply) Object.assign(this, { written: reply, reported: stateOf(reply) });
  }
}
