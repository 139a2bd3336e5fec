// The roots of an export: one watch for each endpoint, however many consumers there are.
import { ENDPOINT_SLICES, endpointsIn, Slots, type KubeError } from '@plumbline/kube';
import {
  cached,
  clusterInName,
  compositionNameOf,
  refOf,
  Turns,
  type ExportRef,
  type KubeObject,
} from '@plumbline/model';
import type { Consumers } from '../workspace/consumers';
import type { Endpoint } from '../workspace/endpoint';
import { EndpointMirror } from '../workspace/endpoint-mirror';
import { Mirror } from '../workspace/mirror';
import type { Publishing } from './publishing';
import { RootQuota } from './root-quota';
import { ROOTS_AT_ONCE, SCHEMA_LAG_MS, type RootListener, type RootPlace, type RootSource } from './root-source';

export class ExportedRoots implements RootSource {
  private readonly consumers: Consumers;
  private readonly slice: Mirror;
  private readonly mirrors = new Map<Endpoint, EndpointMirror<KubeObject>>();
  private readonly startedAt = performance.now();
  private readonly listedAgain = new WeakSet<Endpoint>();
  private readonly quota: RootQuota;
  /** The consumers with so many roots that some are not cached. */
  private readonly overflowing = new Set<string>();
  /** A consumer's webhook may be slow, and then holds up only that consumer. */
  private readonly slots = new Slots(ROOTS_AT_ONCE);
  /** A consumer's roots take one step at a time, so all consumers get their turns. */
  private readonly turns = new Turns(1);

  /** `schemaName` is that of the publication's APIResourceSchema. */
  constructor(
    private readonly publishing: Publishing,
    private readonly exported: ExportRef,
    private readonly schemaName: string | undefined,
    private readonly listener: RootListener,
  ) {
    const { home, publication } = publishing;
    const consumers = home.exports.consumersOf(exported.name);
    this.consumers = consumers;
    this.quota = new RootQuota({
      maxRoots: home.settings.maxRoots,
      maxRootsPerConsumer: home.settings.maxRootsPerConsumer,
      countOf: (cluster) =>
        cluster ? (consumers.served.get(cluster)?.compositions.size ?? 0) : consumers.compositionCount,
    });
    consumers.listener = {
      onEndpointsChanged: () => this.followEndpoints(),
      onConsumerChanged: (cluster) => this.onConsumerChanged(cluster),
      onCompositionGone: () => this.wakeWaitingRoot(),
    };
    this.slice = new Mirror(home.targets.home, {
      selection: { ...ENDPOINT_SLICES, fieldSelector: `metadata.name=${exported.name}` },
      maxObjects: 1,
      keyOf: () => '',
      onChange: () => {
        const slice = this.slice.objects?.get('');
        consumers.follow(slice && endpointsIn(slice, exported));
      },
    });
    const everTargets = [...new Set([...(publication.status.everTargets ?? []), ...(publication.spec.targets ?? [])])];
    publication.status = { ...publication.status, everTargets };
    home.namespaces.follow(exported.provider, everTargets);
  }

  get isWatched(): boolean {
    const isUp = (endpoint: Endpoint): boolean =>
      Boolean(endpoint.bindings.byCluster && this.mirrors.get(endpoint)?.byCluster);
    return this.consumers.listedEndpoints?.every(isUp) ?? false;
  }

  get error(): KubeError | undefined {
    // A shard serves the kind only while it has a consumer that is bound.
    const errors = [...this.mirrors].map(
      ([{ bindings, hasBound }, roots]) => bindings.error ?? (hasBound ? roots.error : undefined),
    );
    return this.slice.error ?? errors.find(Boolean);
  }

  get summary(): RootSource['summary'] {
    const lostEndpoints = [...this.mirrors.keys()].filter(({ isLost }) => isLost).map(({ url }) => url);
    if (!this.isWatched) return { lostEndpoints };
    const sum = (sizes: number[]): number => sizes.reduce((total, size) => total + size, 0);
    return {
      consumers: sum([...this.mirrors.keys()].map(({ bindings }) => bindings.byCluster?.size ?? 0)),
      roots: sum(this.allByCluster().map(({ size }) => size)),
      lostEndpoints,
    };
  }

  *entries(): Iterable<[string, KubeObject]> {
    for (const roots of this.allByCluster()) yield* roots;
  }

  get(name: string): KubeObject | undefined {
    return this.rootsIn(clusterInName(name))?.get(name);
  }

  placeOf(name: string): RootPlace | undefined {
    const cluster = clusterInName(name);
    const served = this.consumers.served.get(cluster);
    const endpoint = served?.hasLeft ? served.endpoint : this.consumers.endpointOf(cluster);
    if (!endpoint || !(served?.hasLeft || this.mirrors.get(endpoint)?.byCluster)) return undefined;
    const { path, schema, movedAt = -Infinity } = endpoint.bindingOf(cluster) ?? {};
    return {
      connection: endpoint.connection.toConsumer(cluster),
      consumer: { export: this.exported, cluster, path, endpoint: endpoint.url },
      hasLeft: served?.hasLeft,
      isCurrentAt: schema === this.schemaName ? movedAt + SCHEMA_LAG_MS : Infinity,
      admit: () => this.quota.admit(name),
    };
  }

  isForgotten(name: string): boolean {
    return !this.get(name) && !this.isComposed(name);
  }

  inTurn<T>(name: string, step: () => Promise<T>): Promise<T> {
    return this.turns.take(clusterInName(name), async () => {
      try {
        return await this.slots.run(step, () => true);
      } finally {
        this.quota.release(name);
        if (!this.get(name)) this.quota.forget(name);
        this.wakeWaitingRoot();
      }
    });
  }

  wake(): void {
    this.slice.wake();
    for (const [{ bindings }, roots] of this.mirrors) for (const mirror of [bindings, roots]) mirror.wake();
  }

  stop(): void {
    this.slice.watch.stop();
    for (const mirror of this.mirrors.values()) mirror.stop();
    this.consumers.unfollow();
  }

  private allByCluster(): Map<string, KubeObject>[] {
    return [...this.mirrors.values()].flatMap(({ byCluster }) => [...(byCluster?.values() ?? [])]);
  }

  private rootsIn(cluster: string): Map<string, KubeObject> | undefined {
    const endpoint = this.consumers.endpointOf(cluster);
    return endpoint && this.mirrors.get(endpoint)?.byCluster?.get(cluster);
  }

  private isComposed(name: string): boolean {
    return this.consumers.served.get(clusterInName(name))?.compositions.has(name) ?? false;
  }

  private followEndpoints(): void {
    const open = new Set(this.consumers.endpoints.values());
    for (const [endpoint, mirror] of this.mirrors) {
      if (open.has(endpoint)) continue;
      mirror.stop();
      this.mirrors.delete(endpoint);
    }
    for (const endpoint of open) cached(this.mirrors, endpoint, () => this.watchRootsAt(endpoint)).wake();
    this.listener.onReset();
  }

  private watchRootsAt(endpoint: Endpoint): EndpointMirror<KubeObject> {
    const { home, publication } = this.publishing;
    const { apiVersion, kind } = publication.rootType;
    const { maxRootsPerConsumer } = home.settings;
    const mirror: EndpointMirror<KubeObject> = new EndpointMirror(endpoint.connection, {
      selection: { apiVersion, kind },
      keyOf: (root, cluster) => compositionNameOf(refOf(root), cluster),
      // Up to twice the limit, a root is told that it waits. More than that cost nothing, and are listed again later.
      entryOf: (root, { cluster, key, others }) => {
        if (others.size < 2 * maxRootsPerConsumer || others.has(key) || this.isComposed(key))
          return { ...root, metadata: { ...root.metadata, managedFields: undefined } };
        this.overflowing.add(cluster);
        return undefined;
      },
      onChange: (cluster, name, before) => {
        this.listener.onRootChanged(name, before);
        const hasRoom = (mirror.byCluster?.get(cluster)?.size ?? 0) < maxRootsPerConsumer;
        if (hasRoom && this.overflowing.delete(cluster)) mirror.listAgain();
      },
      onReset: () => this.listener.onReset(),
    });
    return mirror;
  }

  private onConsumerChanged(cluster: string): void {
    // A shard serves the kind only from its first binding on.
    for (const mirror of this.mirrors.values()) mirror.wake();
    this.listAgainIfMoved(cluster);
    const composed = this.consumers.served.get(cluster)?.compositions.keys() ?? [];
    for (const name of new Set([...composed, ...(this.rootsIn(cluster)?.keys() ?? [])]))
      this.listener.onRootChanged(name);
    this.listener.onCountChanged();
  }

  /** A watch that began or resumed while its shard was changing the kind's schema may stay silent. */
  private listAgainIfMoved(cluster: string): void {
    const endpoint = this.consumers.endpointOf(cluster);
    const { schema, movedAt = -Infinity } = endpoint?.bindingOf(cluster) ?? {};
    if (!endpoint || schema !== this.schemaName || movedAt < this.startedAt || this.listedAgain.has(endpoint)) return;
    this.listedAgain.add(endpoint);
    this.mirrors.get(endpoint)?.listAgain();
  }

  private wakeWaitingRoot(): void {
    const name = this.quota.takeNext();
    if (name) this.listener.onRootChanged(name);
  }
}
