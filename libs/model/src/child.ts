// What is stored about a child between passes.
import type { ConditionReason } from './condition';
import type { ManagedFieldsEntry } from './kube-object';

export interface Failure {
  reason: ConditionReason;
  message: string;
  /** Waiting will not help. */
  stalls: boolean;
  /** Epoch milliseconds. Without it, only a change brings another try. */
  retryAt?: number;
  attempts: number;
  /** The hash of the manifest that failed. */
  hash?: string;
}

/** What a child's hold annotation has asked for. It stays on record after its end. */
export interface Hold {
  /** The annotation's value, until someone takes it off. */
  value?: string;
  until: number;
  /** No renewal goes past this. */
  limit?: number;
  /** Why the value holds nothing. */
  refusal?: 'unreadable' | 'spent';
  /** The digest of a Deployment's pod template when the annotation was last seen. A rollout undo changes both at once. */
  template?: string;
}

/** The recent reverts of one path, or of the whole child. */
export interface Contest {
  times: number[];
  /** Set once it is contested. */
  delayMs?: number;
}

export interface ChildStatus {
  /** Compared with its manifest, but not owned. */
  observed?: boolean;
  /** Observed until lately, so marks of ours that it still bears give no right to it. */
  wasObserved?: boolean;
  /** By its newest manifest, which is not applied yet, it is released rather than deleted. */
  stays?: boolean;
  /** It is part of a large prune that nobody has confirmed yet. */
  awaitsConfirmation?: boolean;
  /** Why the child is not ready. Absent when it is. */
  unready?: { message: string; failed: boolean };
  /** Why its apply, prune or release does not go through. */
  failure?: Failure;
  /** Why its revert does not go through, and the digest of the object that refused it. */
  blocked?: Failure & { digest: string };
  hold?: Hold;
  contests?: Record<string, Contest>;
  lastRevert?: { at: number; generation: number; summary: string; count: number };
  /** A Job with a time to live, which may vanish. */
  expires?: boolean;
  /** Its baseline holds allowed changes, which other rules may turn into drift. The digest of the service's own rules that judged them, if known. */
  keeps?: string | true;
  /** Names its CRD after discovery has lost the kind. */
  plural?: string;
  /** Its depth in a blueprint's graph. */
  depth?: number;
}

/** A write that is recorded, and may or may not have reached the workspace. */
export type Intent =
  | {
      type: 'create' | 'adopt' | 'update' | 'revert';
      hash: string;
      managedFields?: ManagedFieldsEntry[];
      /** It may delete the child, on the way to making it anew. */
      mayDelete?: true;
      /** No write of another manifest is unfinished, so only this one can have changed the child. */
      isSole?: true;
    }
  | { type: 'prune' | 'release' };
