// Keeps one name's root and composition in step. Either may be missing, or belong to an earlier root of that name.
import { applyObject, failedWith, isNewer, patchObject } from '@plumbline/kube';
import { digestOf, no, Problem, refOf, ROOT_FINALIZER, type Verdict } from '@plumbline/model';
import type { JsonObject, KubeObject, RootOwner } from '@plumbline/model';
import { readLive } from '@plumbline/planner';
import { findComposition, publicationFence, requestDeletion, type Composition } from '@plumbline/store';
import { permitted, type Publishing } from './publishing';
import { submitRoot } from './root-spec';
import { rootStatusOf, showsStatus, type Report } from './root-status';

const AGAIN_MS = 250;

const ownerOf = ({ owner }: Composition): RootOwner => owner as RootOwner;

export const isHeld = ({ metadata }: KubeObject): boolean => metadata.finalizers?.includes(ROOT_FINALIZER) ?? false;

export class Root {
  /** Neither the root nor a composition is left. */
  isOver = false;
  /** The reply to our last write, while the watch lags behind it. */
  private written?: KubeObject;
  /** The root's UID and generation when it was last submitted, and why it was refused. */
  private submitted?: { version: string; refusal?: Verdict };
  /** The last status that was applied, and to what. The server may keep it in another form. */
  private reported?: string;
  /** The UID of the root, once it is known to be deleted with `--cascade=orphan`. */
  private orphaning?: string;

  constructor(
    private readonly publishing: Publishing,
    private readonly name: string,
  ) {}

  /** Kubernetes drops its `orphan` finalizer within moments, so it may be gone by this root's turn. */
  notice(watched: KubeObject | undefined): void {
    const { deletionTimestamp, finalizers, uid } = watched?.metadata ?? {};
    if (deletionTimestamp && finalizers?.includes('orphan')) this.orphaning = uid;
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
    const place = { tenantId: site.tenantId, workspace: site.name, scope: null };
    const composition = await findComposition(settings.db, place, this.name);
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
    if (composition?.deletion) return; // The root is back from a backup. It starts anew once that has ended.
    const version = `${root.metadata.uid}/${root.metadata.generation}`;
    if (this.submitted?.version !== version || !(composition ?? this.submitted.refusal)) {
      if (!this.publishing.isInstalled) return;
      return this.submit(root, composition, version);
    }
    const held = composition ? await this.setFinalizer(root, true, composition) : root;
    const obstacle = this.submitted.refusal;
    // Its pass is about to come, and brings us back.
    const isBehind = composition && composition.status.observedGeneration !== composition.generation;
    if (held && (obstacle ?? !isBehind))
      await this.report(held, { status: composition?.status, obstacle }, composition);
  }

  private async submit(root: KubeObject, composition: Composition | undefined, version: string): Promise<number> {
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
    if (!composition) return void (await this.setFinalizer(root, false));
    if (!composition.deletion) return this.end(composition);
    const { status } = composition;
    if (status.conditions.some(({ reason }) => reason === 'Deleting')) await this.report(root, { status }, composition);
  }

  /** The composition's root has vanished or been replaced, unless the watch only lags: a read must prove it. */
  private async outlive(composition: Composition, successor: KubeObject | undefined): Promise<number | void> {
    const { home, publication } = this.publishing;
    if (!composition.deletion) {
      const owner = ownerOf(composition);
      const live = await readLive(home.targets.home.connection, owner, publication.rootType.plural);
      return live?.metadata.uid === owner.uid ? AGAIN_MS * 4 : this.end(composition);
    }
    const obstacle = no('Progressing', 'the children of an earlier root of this name are still being deleted');
    if (successor) await this.report(successor, { obstacle }, composition);
  }

  private async end(composition: Composition): Promise<number | void> {
    const { home, publication } = this.publishing;
    const deletion = ownerOf(composition).uid === this.orphaning ? 'orphan' : 'delete';
    const fence = publicationFence(home.lease, publication);
    if (!(await requestDeletion(home.settings.db, composition, { deletion, fence }))) return AGAIN_MS;
    home.settings.queues.enqueue(composition.workspaceId, composition.id);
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
    const versionOf = ({ metadata }: KubeObject): string => digestOf([report, metadata.uid, metadata.resourceVersion]);
    const status = rootStatusOf(root, report, new Date());
    if (showsStatus(root, status) || this.reported === versionOf(root)) return;
    const reply = await this.applyStatus(root, status, composition).catch((error: unknown) => {
      if (!failedWith(error, 'Invalid', 'SchemaMismatch')) throw error;
      // A field of the blueprint that does not fit the CRD must not hide the conditions.
      return this.applyStatus(root, { state: status.state, conditions: status.conditions }, composition);
    });
    if (reply) Object.assign(this, { written: reply, reported: versionOf(reply) });
  }

  private applyStatus(
    root: KubeObject,
    status: JsonObject,
    composition?: Composition,
  ): Promise<KubeObject | undefined> {
    const { apiVersion, kind, namespace, name } = refOf(root);
    const body = { apiVersion, kind, metadata: { namespace, name }, status };
    const { connection } = this.publishing.home.targets.home;
    return permitted(this.publishing, composition?.id, (options) =>
      applyObject(connection, body, root, { ...options, subresource: 'status' }),
    );
  }
}
