// The endpoints and the consumers of one export. An endpoint is watched while the export's slice lists it, or while a
// consumer with roots was last found at it: only that endpoint can show that the consumer has left.
import { LRUCache } from 'lru-cache';
import { refusesAsUnbound } from '@plumbline/kube';
import { cached, type RootConsumer } from '@plumbline/model';
import { againIn, Loop, RETRY, type WorkResult } from '../loop';
import { Consumer } from './consumer';
import { Endpoint } from './endpoint';
import type { ProbedTarget } from './target';

/** A consumer that moves to another shard may be shown by none for a moment. */
const LEAVE_PATIENCE_MS = 5000;
/** The namespaces of a leaver that is forgotten only stay some minutes longer. */
const MAX_LEAVERS = 1000;

export interface ConsumersOwner {
  provider: ProbedTarget;
  salt: string;
  /** A consumer with roots has changed: its binding, its endpoint, or whether it can be reached. */
  onConsumerChanged(consumer: Consumer): void;
  /** A root's composition or a binding has gone, so a namespace may no longer be needed. */
  onDeparture(): void;
  logFailure(error: unknown): void;
}

/** Follows the roots. */
export interface ConsumersListener {
  /** An endpoint has come or gone, or its watch has listed anew or has failed. */
  onEndpointsChanged(): void;
  onConsumerChanged(cluster: string): void;
  onCompositionGone(): void;
}

export class Consumers {
  /** By URL. */
  readonly endpoints = new Map<string, Endpoint>();
  /** Those with roots, by their logical cluster. */
  readonly served = new Map<string, Consumer>();
  /** Those whose binding was seen to end. That no endpoint shows a binding is no proof: it may be down, or not watched yet. */
  readonly leavers = new LRUCache<string, true>({ max: MAX_LEAVERS });
  compositionCount = 0;
  listener?: ConsumersListener;
  private listed: readonly string[] = [];
  private isListCurrent = false;
  private readonly leaveLoop: Loop;

  constructor(private readonly owner: ConsumersOwner) {
    this.leaveLoop = new Loop({ work: () => this.findLeavers(), retry: RETRY.standard, logFailure: owner.logFailure });
  }

  /** The endpoints that the slice lists. Undefined while that is not known. */
  get listedEndpoints(): Endpoint[] | undefined {
    return this.isListCurrent ? this.listed.map((url) => this.endpoints.get(url)!) : undefined;
  }

  /** `urls` are those of the slice. Where it cannot be read, the endpoints stay as they are. */
  follow(urls: readonly string[] | undefined): void {
    this.isListCurrent = urls !== undefined;
    this.listed = urls ?? this.listed;
    for (const url of this.listed) this.open(url);
    this.closeUnused();
    for (const endpoint of this.endpoints.values()) endpoint.isDelisted = urls?.includes(endpoint.url) === false;
    for (const consumer of this.served.values()) if (consumer.isGone) this.owner.onConsumerChanged(consumer);
    this.listener?.onEndpointsChanged();
    this.leaveLoop.wake();
  }

  /** Nobody follows the slice any more. */
  unfollow(): void {
    this.listener = undefined;
    this.listed = [];
    this.follow(undefined);
    this.owner.onDeparture();
  }

  /** The endpoint that shows the consumer's binding. */
  endpointOf(cluster: string): Endpoint | undefined {
    const current = this.served.get(cluster)?.endpoint;
    const candidates = current ? [current, ...this.endpoints.values()] : [...this.endpoints.values()];
    return candidates.find(({ bindings }) => bindings.byCluster?.has(cluster));
  }

  add({ id, name }: { id: string; name: string }, { cluster, endpoint }: RootConsumer): Consumer {
    const consumer = cached(this.served, cluster, () => {
      return new Consumer(this.owner.provider, cluster, this.endpointOf(cluster) ?? this.open(endpoint));
    });
    if (!consumer.compositions.has(name)) this.compositionCount += 1;
    consumer.compositions.set(name, id);
    if (consumer.isUnbound) this.leaveLoop.wake();
    return consumer;
  }

  remove({ id, name }: { id: string; name: string }, consumer: Consumer): void {
    // A new root of that name may have its composition already.
    if (consumer.compositions.get(name) !== id) return;
    consumer.compositions.delete(name);
    this.compositionCount -= 1;
    if (consumer.hasLeft || consumer.endpoint.bindingOf(consumer.cluster)?.isEnding)
      this.leavers.set(consumer.cluster, true);
    if (!consumer.compositions.size) {
      this.served.delete(consumer.cluster);
      this.closeUnused();
    }
    this.listener?.onCompositionGone();
    this.owner.onDeparture();
  }

  stop(): void {
    this.leaveLoop.stop();
    for (const endpoint of this.endpoints.values()) endpoint.close();
  }

  private open(url: string): Endpoint {
    const known = this.endpoints.get(url);
    if (known) return known;
    const { provider, salt } = this.owner;
    const endpoint = new Endpoint(url, provider, salt, (cluster) => this.onBindingChanged(cluster));
    this.endpoints.set(url, endpoint);
    return endpoint;
  }

  private closeUnused(): void {
    const unlisted = [...this.endpoints.values()].filter(({ url }) => !this.listed.includes(url));
    for (const endpoint of unlisted) {
      if ([...this.served.values()].some((consumer) => consumer.endpoint === endpoint)) continue;
      endpoint.close();
      this.endpoints.delete(endpoint.url);
      this.listener?.onEndpointsChanged();
    }
  }

  private onBindingChanged(cluster: string | undefined): void {
    const affected = cluster ? [this.served.get(cluster) ?? []].flat() : [...this.served.values()];
    for (const consumer of affected) this.locate(consumer);
    if (cluster) this.noteWhetherLeaving(cluster);
    this.closeUnused();
    if (cluster) this.listener?.onConsumerChanged(cluster);
    else this.listener?.onEndpointsChanged();
    if (!cluster || !this.endpointOf(cluster)) this.owner.onDeparture();
    if (!cluster || affected[0]?.isUnbound) this.leaveLoop.wake();
  }

  private noteWhetherLeaving(cluster: string): void {
    const binding = this.endpointOf(cluster)?.bindingOf(cluster);
    if (!binding || binding.isEnding) this.leavers.set(cluster, true);
    else this.leavers.delete(cluster);
  }

  private locate(consumer: Consumer): void {
    const endpoint = this.endpointOf(consumer.cluster);
    if (endpoint && endpoint !== consumer.endpoint) consumer.moveTo(endpoint);
    if (endpoint) consumer.hasLeft = false;
    if (!consumer.isUnbound) consumer.unboundSince = undefined;
    this.owner.onConsumerChanged(consumer);
  }

  /** A consumer has left once every endpoint answers, none shows its binding, and its own refuses it. */
  private async findLeavers(): Promise<WorkResult> {
    const areAllWatched = (): boolean => this.listedEndpoints?.every(({ bindings }) => bindings.byCluster) ?? false;
    const unbound = [...this.served.values()].filter((consumer) => consumer.isUnbound && !consumer.hasLeft);
    if (!unbound.length || !areAllWatched()) return 'done';
    for (const consumer of unbound) {
      consumer.unboundSince ??= performance.now();
      if (performance.now() < consumer.unboundSince + LEAVE_PATIENCE_MS) continue;
      const isRefused = await refusesAsUnbound(consumer.endpoint.connection, consumer.cluster);
      if (!isRefused || !consumer.isUnbound || !areAllWatched()) continue;
      consumer.hasLeft = true;
      this.owner.onConsumerChanged(consumer);
      this.listener?.onConsumerChanged(consumer.cluster);
    }
    return againIn(LEAVE_PATIENCE_MS / 2);
  }
}
