// A consumer that has roots, as the target of the children that go beside them.
import { KubeError, type Connection } from '@plumbline/kube';
import { CLAIMABLE, isClaimable } from '@plumbline/model';
import type { Endpoint } from './endpoint';
import type { Informers } from './informers';
import type { ProbedTarget, TargetState, WatchedTarget } from './target';

const UNBOUND = new KubeError('Unreachable', "no endpoint of the export shows the consumer's binding");

export class Consumer implements WatchedTarget {
  /** The ids of its roots' compositions, by their names. */
  readonly compositions = new Map<string, string>();
  connection: Connection;
  /** Its binding is proven to be gone, and so are its roots. */
  hasLeft = false;
  /** Since when its endpoint has shown no binding of it, on the monotonic clock. */
  unboundSince?: number;

  /** `endpoint` is where it was last found. */
  constructor(
    private readonly provider: ProbedTarget,
    readonly cluster: string,
    public endpoint: Endpoint,
  ) {
    this.connection = endpoint.connection.toConsumer(cluster);
  }

  get id(): string {
    return this.provider.id;
  }

  get name(): string {
    return this.provider.name;
  }

  get informers(): Informers {
    return this.endpoint.informers;
  }

  get state(): TargetState {
    const { byCluster, error } = this.endpoint.bindings;
    if (!byCluster) return error ?? 'unknown';
    return byCluster.has(this.cluster) ? 'reachable' : UNBOUND;
  }

  get isReachable(): boolean {
    return this.state === 'reachable';
  }

  get isUnbound(): boolean {
    return this.state === UNBOUND;
  }

  /** Nothing leads to it any more, so a child in it that is to leave is left to its owner reference. */
  get isGone(): boolean {
    return this.hasLeft || this.provider.isGone || this.endpoint.isLost;
  }

  get outage(): KubeError | undefined {
    const { state } = this;
    return state instanceof KubeError ? state : undefined;
  }

  claimObstacle(kind: string): KubeError | undefined {
    const binding = this.endpoint.bindingOf(this.cluster);
    const type = { apiVersion: 'v1', kind };
    if (!binding || !isClaimable(type)) return undefined;
    const claim = `the permission claim for ${CLAIMABLE[type.kind]}`;
    if (!binding.accepted.includes(type.kind))
      return new KubeError(
        'Forbidden',
        `the APIBinding does not accept ${claim}; apply the one that the provider hands out`,
      );
    return binding.applied.includes(type.kind)
      ? undefined
      : new KubeError('Throttled', `kcp has not applied ${claim} yet`);
  }

  /** The watch on the bindings stands in for a probe. */
  suspect(): void {}

  moveTo(endpoint: Endpoint): void {
    this.endpoint = endpoint;
    this.connection = endpoint.connection.toConsumer(this.cluster);
  }
}
