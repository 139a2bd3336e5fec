// The namespace of a root in a target. Several roots share it, so it is nobody's child: it is made by the first create that
// misses it. One that was made for a consumer is deleted once no root maps to it and nothing is left in it.
import { createObject, deleteObject, failedWith, listPages, type WriteOptions } from '@plumbline/kube';
import { cached, CONSUMER_LABEL, PROVIDER_LABEL, refOf, type HistoryDraft } from '@plumbline/model';
import type { KubeObject, RootOwner } from '@plumbline/model';
import { isEmptyNamespace } from '@plumbline/planner';
import { appendHistory, namespacesInUse, type RegisteredWorkspace } from '@plumbline/store';
import { logFailure, logSubjectOf } from '../failure-log';
import { Loop, RETRY, type WorkResult } from '../loop';
import type { ComposerSettings } from '../settings';
import type { Exports } from './exports';
import type { WatchedTarget } from './target';
import type { Targets } from './targets';

const NAMESPACES = { apiVersion: 'v1', kind: 'Namespace' };
/** A consumer that is still bound may make its root again, which would have to wait for a namespace that is being deleted. */
const LINGER_MS = 10 * 60_000;
/** A namespace that is not empty is looked at again after as long as it has been unused, within these bounds. */
const [MIN_RECHECK_MS, MAX_RECHECK_MS] = [5000, 6 * 3_600_000];
const REST_MS = 2000;

interface Owner {
  settings: ComposerSettings;
  workspace: RegisteredWorkspace;
  targets: Targets;
  exports: Exports;
  /** False once every export is withdrawn. */
  mayExport(): boolean;
  /** False, with nothing sent, during a pause and without the lease. */
  permitted(side: { target: WatchedTarget }, write: (options: WriteOptions) => Promise<unknown>): Promise<boolean>;
}

/** Times are on the monotonic clock. */
interface Unused {
  since: number;
  recheckAt: number;
}

function namespaceFor({ consumer, namespace }: RootOwner, name: string): KubeObject {
  if (!consumer) return { ...NAMESPACES, metadata: { name } };
  const labels = { [PROVIDER_LABEL]: consumer.export.provider, [CONSUMER_LABEL]: consumer.cluster };
  const annotations = { [CONSUMER_LABEL]: [consumer.path ?? consumer.cluster, namespace].filter(Boolean).join('/') };
  return { ...NAMESPACES, metadata: { name, labels, annotations } };
}

export class RootNamespaces {
  /** The provider's logical cluster, once it has an export. */
  private provider?: string;
  private readonly targetNames = new Set<string>();
  /** By the namespace's UID. */
  private unused = new Map<string, Unused>();
  private removal?: { name: string; ended: Promise<unknown> };
  private readonly loop: Loop;

  constructor(private readonly owner: Owner) {
    const { settings, workspace } = owner;
    this.loop = new Loop({
      work: () => this.sweep(),
      retry: RETRY.standard,
      restMs: () => REST_MS,
      logFailure: (error) => logFailure(settings.log, logSubjectOf(workspace), 'unused namespaces stay for now', error),
    });
  }

  /** Runs `create`, whose object is in the root's namespace `name`, and makes that where it is missing. */
  async creatingIn<T>(
    { target, root, name }: { target: WatchedTarget; root: RootOwner; name: string },
    options: WriteOptions,
    create: () => Promise<T>,
  ): Promise<T> {
    if (this.removal?.name === name) await this.removal.ended;
    try {
      return await create();
    } catch (error) {
      if (!failedWith(error, 'NamespaceNotFound')) throw error;
    }
    try {
      const made = await createObject(target.connection, namespaceFor(root, name), options);
      await this.record('namespace.created', target, made);
    } catch (error) {
      // Another child's create has made it.
      if (!failedWith(error, 'Conflict')) throw error;
    }
    return create();
  }

  /** From now on, the unused namespaces of this provider's consumers are looked for, in these targets too. */
  follow(provider: string, targetNames: readonly string[]): void {
    this.provider = provider;
    for (const name of targetNames) this.targetNames.add(name);
    this.wake();
  }

  wake(): void {
    if (this.provider) this.loop.wake(REST_MS);
  }

  stop(): void {
    this.loop.stop();
  }

  private async sweep(): Promise<WorkResult> {
    const { targets } = this.owner;
    for (const name of this.targetNames) await targets.byName(name);
    const found = new Map<string, Unused>();
    const errors: unknown[] = [];
    let againAt = Infinity;
    for (const target of [...targets.all.values()].filter(({ isReachable }) => isReachable)) {
      for (const namespace of await this.unusedIn(target).catch((error: unknown) => (errors.push(error), []))) {
        const uid = namespace.metadata.uid!;
        const unused = cached(this.unused, uid, () => ({ since: performance.now(), recheckAt: 0 }));
        found.set(uid, unused);
        if (this.dueAt(namespace, unused) <= performance.now()) {
          const unusedMs = performance.now() - unused.since;
          unused.recheckAt = performance.now() + Math.min(Math.max(unusedMs, MIN_RECHECK_MS), MAX_RECHECK_MS);
          await this.remove(target, namespace).catch((error: unknown) => errors.push(error));
        }
        againAt = Math.min(againAt, this.dueAt(namespace, unused));
      }
    }
    if (errors.length) throw errors[0];
    this.unused = found;
    return againAt === Infinity ? 'done' : { againAt };
  }

  private dueAt({ metadata }: KubeObject, { since, recheckAt }: Unused): number {
    const { exports, targets, mayExport } = this.owner;
    const isOver = targets.home.isGone || !mayExport() || exports.isLeftBy(metadata.labels?.[CONSUMER_LABEL] ?? '');
    return Math.max(isOver ? 0 : since + LINGER_MS, recheckAt);
  }

  private async unusedIn({ connection }: WatchedTarget): Promise<KubeObject[]> {
    const { settings, workspace } = this.owner;
    const selection = { ...NAMESPACES, labelSelector: `${PROVIDER_LABEL}=${this.provider}` };
    const made: KubeObject[] = [];
    try {
      for await (const { objects } of listPages(connection, selection))
        made.push(...objects.filter(({ metadata }) => !metadata.deletionTimestamp));
    } catch (error) {
      if (!failedWith(error, 'Forbidden')) throw error;
    }
    const inUse = await namespacesInUse(
      settings.db,
      workspace.id,
      made.map(({ metadata }) => metadata.name),
    );
    return made.filter(({ metadata }) => !inUse.has(metadata.name));
  }

  /** A root has its composition before its first create. So either this finds the composition, or the create waits for this. */
  private async remove(target: WatchedTarget, namespace: KubeObject): Promise<void> {
    const { settings, workspace, permitted } = this.owner;
    const { name } = namespace.metadata;
    const removeIfEmpty = async (): Promise<void> => {
      if ((await namespacesInUse(settings.db, workspace.id, [name])).size) return;
      if (!(await isEmptyNamespace(target.connection, name))) return;
      if (await permitted({ target }, (options) => deleteObject(target.connection, namespace, options)))
        await this.record('namespace.deleted', target, namespace);
    };
    const removing = removeIfEmpty().finally(() => (this.removal = undefined));
    this.removal = { name, ended: Promise.allSettled([removing]) };
    await removing;
  }

  private record(type: HistoryDraft['type'], target: WatchedTarget, namespace: KubeObject): Promise<void> {
    const { settings, workspace } = this.owner;
    const { uid, annotations } = namespace.metadata;
    const child = { workspace: target.name, ...refOf(namespace), uid };
    const message = annotations?.[CONSUMER_LABEL] && `for ${annotations[CONSUMER_LABEL].slice(0, 1100)}`;
    return appendHistory(settings.db, workspace.tenantId, [{ type, workspace: workspace.name, child, message }]);
  }
}
