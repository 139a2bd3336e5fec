// Where a publication's roots come from: its own workspace, or the consumers of its export.
import type { Connection, KubeError } from '@plumbline/kube';
import type { ConditionState, KubeObject, RootConsumer } from '@plumbline/model';
import type { PublicationStatus } from '@plumbline/store';

/** The workspace that one root is in. */
export interface RootPlace {
  connection: Connection;
  consumer?: Omit<RootConsumer, 'targetNamespace'>;
  /** The consumer has left, and so the root is gone, though no read can show that. */
  hasLeft?: boolean;
  /** From when on it reads the root by the publication's schema, on the monotonic clock. Infinity while that is not known. */
  isCurrentAt: number;
  /** Asks for room for a new composition, and says why there is none. The root is woken once there is. */
  admit(): ConditionState | undefined;
}

export interface RootListener {
  /** `before` is the root just before a watch event, where one is the cause. */
  onRootChanged(name: string, before?: KubeObject): void;
  /** Any root may have changed. */
  onReset(): void;
  /** Only the number of consumers has. */
  onCountChanged(): void;
}

/** A root goes by the name of its composition. */
export interface RootSource {
  /** Every watch is up. */
  readonly isWatched: boolean;
  readonly error: KubeError | undefined;
  /** What the publication's status says of it. The counts are left out while a watch is down. */
  readonly summary: Pick<PublicationStatus, 'consumers' | 'roots' | 'lostEndpoints'>;
  /** The roots that the watches show. */
  entries(): Iterable<[string, KubeObject]>;
  get(name: string): KubeObject | undefined;
  /** Undefined while no watch can tell whether there is such a root. */
  placeOf(name: string): RootPlace | undefined;
  /** Neither a root nor a composition of this name is known, and none would be while its place is not. */
  isForgotten(name: string): boolean;
  /** Runs one step of a root, when its turn has come. */
  inTurn<T>(name: string, step: () => Promise<T>): Promise<T>;
  /** Cuts short the waits of the watches that are down. */
  wake(): void;
  stop(): void;
}

/** This is below a workspace's concurrency, so that a flood of roots leaves room for reverts. */
export const ROOTS_AT_ONCE = 4;
/** For a moment after a kind's schema has changed, the server still reads objects by the old one. */
export const SCHEMA_LAG_MS = 1000;
