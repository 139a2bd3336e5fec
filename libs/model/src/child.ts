// What is stored about a child between passes.
import type { ManagedFieldsEntry } from './kube-object';

export interface Failure {
  reason: string;
  message: string;
  /** Waiting will not help. */
  stalls: boolean;
  /** Epoch milliseconds. Without it, only a change brings another try. */
  retryAt?: number;
  attempts: number;
}

/** The recent reverts of one path. */
export interface Contest {
  times: number[];
  /** Set once the path is contested. */
  delayMs?: number;
}

export interface ChildStatus {
  /** Compared with its manifest, but not owned. */
  observed?: boolean;
  /** Why the child is not ready. Absent when it is. */
  unready?: { message: string; failed: boolean };
  /** Why its apply, prune or release does not go through. */
  failure?: Failure;
  /** Why its revert does not go through, and the digest of the object that refused it. */
  blocked?: Failure & { digest: string };
  hold?: { value: string; until: number };
  contests?: Record<string, Contest>;
  lastRevert?: { at: number; generation: number; summary: string };
  /** A Job with a time to live, which may vanish. */
  expires?: boolean;
}

/** A write that is recorded, and may or may not have reached the workspace. */
export type Intent =
  | { type: 'create' | 'adopt' | 'update' | 'revert'; hash: string; managedFields?: ManagedFieldsEntry[] }
  | { type: 'prune' | 'release' };
