// Keeps one name's root and composition in step. Either may be missing, or belong to an earlier root of that name.
import { getObject, isNewer, patchObject } from '@plumbline/kube';
import {
  canonicalJson,
  DELETION_UNCONFIRMED,
  digestOf,
  limitOf,
  no,
  Problem,
  refOf,
  ROOT_FINALIZER,
  type ConditionState,
  UNLIMITED,
} from '@plumbline/model';
import type { Deletion, KubeObject, RootOwner } from '@plumbline/model';
import { readLive } from '@plumbline/planner';
import {
  findComposition,
  letRootGo,
  publicationFence,
  requestDeletion,
  storeConsumer,
  type Composition,
} from '@plumbline/store';
import { againIn, type WorkResult } from '../loop';
import { inferDeletion } from './orphaning';
import { followPruneAnnotation } from './prune-annotation';
import { permitted, type Publishing } from './publishing';
import type { RootPlace } from './root-source';
import { consumerOfRoot, submitRoot } from './root-spec';
import { rootStatusOf, showsStatus, type Report } from './root-status';
import { writeStatus } from './status-writes';

/** How soon a write is tried again that Postgres has refused because its basis was out of date. */
const STALE_RETRY_MS = 250;
/** How soon a root is looked at again that exists, but that the watch does not show yet. */
const WATCH_LAG_RETRY_MS = 1000;

const ownerOf = ({ owner }: Composition): RootOwner => owner as RootOwner;

/** An annotation changes no generation. */
const versionOf = (root: KubeObject): string =>
  `${root.metadata.uid}/${root.metadata.generation}/${String(limitOf(root))}`;

export const hasOurFinalizer = ({ metadata }: KubeObject): boolean =>
  metadata.finalizers?.includes(ROOT_FINALIZER) ?? false;

export class Root {
  /** Neither the root nor a composition is left. */
  isGone = false;
  /** Where the root is, as of the newest step. */
  private place!: RootPlace;
  /** The reply to our last request, while the watch lags behind it. */
  private written?: KubeObject;
  /** The root's UID, generation and limit when it was last submitted, and why it was refused. */
  private submitted?: { version: string; refusal?: ConditionState };
  /**
   * A digest of the last report and of the root's version after it. The server may store a status in another form than
   * it was sent in, and without this the same status would then be written without end.
   */
  private reported?: string;
  /** How the roots of this name were deleted, by UID, where that is known. */
  private readonly deletions = new Map<string, Deletion>();

  constructor(
    private readonly publishing: Publishing,
    private readonly name: string,
  ) {}

  /**
   * Notes whether the root was deleted with its children or without. Kubernetes drops its `orphan` finalizer within
   * moments, so a root without it proves a plain deletion only in the very event that begins the deletion. `before` is
   * the root as it was just before this event, where a watch has shown both.
   */
  noteDeletion(watched: KubeObject | undefined, before?: KubeObject): void {
    const { deletionTimestamp, finalizers, uid = '' } = watched?.metadata ?? {};
    const isDeleted = !watched || Boolean(deletionTimestamp);
    if (before && !before.metadata.deletionTimestamp && isDeleted)
      this.deletions.set(before.metadata.uid ?? '', 'delete');
    if (deletionTimestamp && finalizers?.includes('foregroundDeletion')) this.deletions.set(uid, 'delete');
    if (deletionTimestamp && finalizers?.includes('orphan')) this.deletions.set(uid, 'orphan');
  }

  /** Takes the next step. `watched` is the root as the watch shows it. */
  async reconcile(watched: KubeObject | undefined, place: RootPlace): Promise<WorkResult> {
    this.place = place;
    const { workspace, settings, targets } = this.publishing.home;
    const root = this.newest(watched);
    this.noteDeletion(root);
    if (targets.home.isGone) {
      // The root's children go with the workspace, or have been given up for deletion, so nothing is left to wait for.
      // A consumer's root outlives the provider, and afterwards nobody could take the finalizer off.
      if (root && (root.metadata.deletionTimestamp || place.consumer)) await this.setFinalizer(root, 'absent');
      return 'done';
    }
    const lookup = { tenantId: workspace.tenantId, workspace: workspace.name, scope: UNLIMITED };
    const composition = await findComposition(settings.db, lookup, this.name);
    this.isGone = !root && !composition;
    if (composition && ownerOf(composition).uid !== root?.metadata.uid) return this.handleLostRoot(composition, root);
    if (!root) return 'done';
    if (this.publishing.publication.withdrawn) {
      await this.setFinalizer(root, 'absent');
      return 'done';
    }
    return root.metadata.deletionTimestamp ? this.finalize(root, composition) : this.compose(root, composition);
  }

  /** The reply to our last write where the watch has not caught up with it, and else what the watch shows. */
  private newest(watched: KubeObject | undefined): KubeObject | undefined {
    const { uid, resourceVersion } = this.written?.metadata ?? {};
    const isAhead = uid === watched?.metadata.uid && isNewer(resourceVersion, watched?.metadata.resourceVersion);
    if (!isAhead) this.written = undefined;
    return this.written ?? watched;
  }

  /** For a root that is not being deleted. It gets our finalizer only once it has a composition, so a refused root has none. */
  private async compose(root: KubeObject, composition: Composition | undefined): Promise<WorkResult> {
    // A live root whose composition is ending is back from a backup. It starts anew once that composition has ended.
    if (composition && (composition.deletion ?? ownerOf(composition).isLetGo)) return 'done';
    const refusal = this.submitted?.refusal;
    const needsSubmitting = this.submitted?.version !== versionOf(root) || (!composition && !refusal);
    if (needsSubmitting) return this.submitIfReady(root, composition);

    if (composition) await this.followConsumer(root, composition);
    const current = composition ? await this.setFinalizer(root, 'present', composition) : root;
    if (composition && !refusal) {
      // The composition's status is about an older revision. Its next pass wakes this root again.
      if (composition.status.observedGeneration !== composition.generation) return 'done';
      await followPruneAnnotation(this.publishing.home, root, composition);
    }
    if (current) await this.report(current, { status: composition?.status, obstacle: refusal }, composition);
    return 'done';
  }

  /** A root's values fit the blueprint only once its workspace reads them by this generation's schema. */
  private async submitIfReady(root: KubeObject, composition: Composition | undefined): Promise<WorkResult> {
    const { isCurrentAt, admit } = this.place;
    if (!this.publishing.isInstalled || isCurrentAt === Infinity) return 'done';
    if (isCurrentAt > performance.now()) return { againAt: isCurrentAt };
    const obstacle = composition ? undefined : admit();
    if (!obstacle) return this.submit(root, composition);
    await this.report(root, { obstacle }, undefined);
    return 'done';
  }

  private async followConsumer(root: KubeObject, composition: Composition): Promise<void> {
    const consumer = consumerOfRoot(this.place, root);
    if (consumer && canonicalJson(consumer) !== canonicalJson(ownerOf(composition).consumer))
      await storeConsumer(this.publishing.home.settings.db, composition.id, consumer);
  }

  /** Makes the root's spec a revision, or notes why it is refused. The next run goes on from there. */
  private async submit(watched: KubeObject, composition: Composition | undefined): Promise<WorkResult> {
    // A watch across consumers reads them all by one schema, and an older one would have dropped the newer fields.
    const root = this.place.consumer ? await getObject(this.place.connection, refOf(watched)) : watched;
    if (!root || root.metadata.uid !== watched.metadata.uid) return againIn(WATCH_LAG_RETRY_MS);
    if (root !== watched) this.written = root;
    const version = versionOf(root);
    try {
      const outcome = await submitRoot(this.publishing, root, this.place, composition);
      if (outcome.result === 'stale') return againIn(STALE_RETRY_MS);
      if (outcome.result === 'written') this.publishing.home.settings.queues.enqueue(outcome.workspaceId, outcome.id);
      this.submitted = { version };
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      this.submitted = { version, refusal: no('Invalid', error.message) };
    }
    return againIn(0);
  }

  /**
   * For a root that is being deleted. Our finalizer stays until its composition has deleted the children, or has released
   * them after `kubectl delete --cascade=orphan`.
   */
  private async finalize(root: KubeObject, composition: Composition | undefined): Promise<WorkResult> {
    if (!composition || ownerOf(composition).isLetGo) {
      await this.setFinalizer(root, 'absent', composition);
      return 'done';
    }
    const isOrphanedSince = composition.deletion === 'delete' && this.knownDeletion(composition) === 'orphan';
    if (!composition.deletion || isOrphanedSince) return this.endComposition(composition, root);
    const { status } = composition;
    if (status.conditions.some(({ reason }) => reason === 'Deleting' || reason === 'HookFailed'))
      await this.report(root, { status }, composition);
    return 'done';
  }

  /** For a composition whose root the watch no longer shows. `successor` is a new root of the same name. */
  private async handleLostRoot(composition: Composition, successor: KubeObject | undefined): Promise<WorkResult> {
    const { connection, hasLeft } = this.place;
    const owner = ownerOf(composition);
    if (!composition.deletion && !owner.isLetGo) {
      // The watch may only lag, so a read must prove that the root is gone.
      const live = hasLeft ? undefined : await readLive(connection, owner, this.publishing.publication.rootType.plural);
      return live?.metadata.uid === owner.uid ? againIn(WATCH_LAG_RETRY_MS) : this.endComposition(composition);
    }
    const earlier = 'the children of an earlier root of this name';
    const obstacle = composition.deletion
      ? no('Progressing', `${earlier} are still being deleted`)
      : no(DELETION_UNCONFIRMED, `${earlier} stay until someone deletes the composition ${composition.name}`);
    if (successor) await this.report(successor, { obstacle }, composition);
    return 'done';
  }

  private knownDeletion(composition: Composition): Deletion | undefined {
    return this.deletions.get(ownerOf(composition).uid);
  }

  /**
   * Asks for the composition to be deleted in the way that its root was. Where nothing tells which way that was, the
   * composition and its children stay until a user decides.
   */
  private async endComposition(composition: Composition, root?: KubeObject): Promise<WorkResult> {
    const { home, publication } = this.publishing;
    const { db, queues } = home.settings;
    const owner = ownerOf(composition);
    const inferred = this.knownDeletion(composition) ?? (await inferDeletion(home, composition.id, owner));
    // The root's last edit may have come along with its deletion, and may mark children to be kept.
    if (inferred === 'delete' && root && this.submitted?.version !== versionOf(root)) {
      if (!this.deletions.has(owner.uid)) this.deletions.set(owner.uid, inferred);
      return this.submit(root, composition);
    }
    // While `inferDeletion` read the children, the watch may have shown how the root was deleted.
    const deletion = this.knownDeletion(composition) ?? inferred;
    const fence = publicationFence(home.lease, publication);
    const isStored = deletion
      ? await requestDeletion(db, composition, { deletion, fence })
      : await letRootGo(db, composition, fence);
    if (!isStored) return againIn(STALE_RETRY_MS);
    queues.enqueue(composition.workspaceId, composition.id);
    return 'done';
  }

  /** Returns the root as it is afterwards, or undefined where a pause forbids the write. */
  private async setFinalizer(
    root: KubeObject,
    wanted: 'present' | 'absent',
    composition?: Composition,
  ): Promise<KubeObject | undefined> {
    if (hasOurFinalizer(root) === (wanted === 'present')) return root;
    const others = root.metadata.finalizers?.filter((one) => one !== ROOT_FINALIZER) ?? [];
    const patch = { metadata: { finalizers: wanted === 'present' ? [...others, ROOT_FINALIZER] : others } };
    const { connection } = this.place;
    const reply = await permitted(this.publishing, composition?.id, (options) =>
      patchObject(connection, root, patch, options),
    );
    this.written = reply ?? this.written;
    return reply;
  }

  /** Writes the root's status, unless it shows `report` already. */
  private async report(root: KubeObject, report: Report, composition: Composition | undefined): Promise<void> {
    const stateOf = ({ metadata }: KubeObject): string => digestOf([report, metadata.uid, metadata.resourceVersion]);
    const { connection, consumer } = this.place;
    const status = rootStatusOf(root, { ...report, cluster: consumer?.cluster }, new Date());
    if (showsStatus(root, status) || this.reported === stateOf(root)) return;
    const reply = await writeStatus(root, status, connection, (write) =>
      permitted(this.publishing, composition?.id, (options) => write(connection, options)),
    );
    if (!reply) return;
    this.written = reply;
    this.reported = stateOf(reply);
  }
}
