// What is stored about a child between passes.
import type { ConditionReason } from './condition';
import type { HookPhase } from './hook';
import type { ManagedFieldsEntry } from './kube-object';

export interface Failure {
  readonly reason: ConditionReason;
  readonly message: string;
  /** Waiting will not help. */
  readonly stalls: boolean;
  /** Epoch milliseconds. Without it, only a change brings another try. */
  readonly retryAt?: number;
  readonly attempts: number;
  /** The hash of the manifest that failed. */
  readonly hash?: string;
}

/** What a child's hold annotation has asked for. It stays on record after its end. */
export interface Hold {
  /** The annotation's value, until someone takes it off. */
  readonly value?: string;
  readonly until: number;
  /** No renewal goes past this. */
  readonly limit?: number;
  /** Why the value holds nothing. */
  readonly refusal?: 'unreadable' | 'spent';
  /** The digest of a Deployment's pod template when the annotation was last seen. A rollout undo changes both at once. */
  readonly template?: string;
}

/** The recent reverts of one path, or of the whole child. */
export interface Contest {
  readonly times: readonly number[];
  /** How long a revert waits. It is set once the path or the child is contested. */
  readonly delayMs?: number;
}

/** Stands for the class of a claim that names none, and gets the default one as soon as there is one. */
export const DEFAULT_CLASS = '';

export interface Unready {
  readonly message: string;
  readonly failed: boolean;
  /** Set for a claim whose binding has not begun. It is ready after all if this class binds on first use. */
  readonly storageClass?: string;
}

/** What its manifest's annotations add to a child's place in the order of kinds. */
export interface Place {
  readonly wave?: number;
  /** Set for a hook that is applied in place: the first phase in which it runs. */
  readonly hook?: HookPhase;
  /** It is such a hook, which only an install applies. */
  readonly isForInstall?: true;
  /** The length of the longest chain of `depends-on` behind it. */
  readonly depth?: number;
  /** The tier of a dependency that would otherwise be removed before it. */
  readonly leavesWith?: string;
}

export interface ChildStatus {
  /** The child is compared with its manifest, but not owned. */
  readonly observed?: boolean;
  /** The child was observed until lately, so marks of ours that it still bears give no right to it. */
  readonly wasObserved?: boolean;
  /** The child's newest manifest, which is not applied yet, would have it released rather than deleted. */
  readonly stays?: boolean;
  /** The child is part of a large prune that nobody has confirmed yet. */
  readonly awaitsConfirmation?: boolean;
  /** The child has left the spec, and its prune was put off until the workloads that used it have rolled out. */
  readonly awaitsRollout?: boolean;
  /** What the pod template of a workload names, each as `Kind/name`, for as long as it has not rolled out. */
  readonly uses?: readonly string[];
  /** What its earlier templates named, for as long as pods of theirs may be left. */
  readonly formerUses?: readonly string[];
  /** The pull Secrets that its pods got from their account, and that the account names no more. */
  readonly inherited?: {
    readonly uses: readonly string[];
    /** The digest of the pod template when the account changed. */
    readonly template: string;
    /** The template is another by now, so its rollout ends those pods. */
    readonly isReplaced: boolean;
  };
  /** What an account, a claim or a volume names, and a pod that uses it therefore needs too. */
  readonly needs?: readonly string[];
  /** The workload whose pod template it runs, as `Kind/name`, where it has none of its own. */
  readonly follows?: string;
  /** The generation of that workload from which on `formerUses` are not in the template. */
  readonly followedGeneration?: number;
  /** Why the object itself does not show the child ready. `unreadinessIn` has the last word. */
  readonly unready?: Unready;
  /** The claim's class, where that was found to bind on first use. */
  readonly delayingClass?: string;
  /** Names the fields of its last apply that the server did not store. */
  readonly unstored?: string;
  /** What the API server warned of at its last apply, such as a deprecated version. */
  readonly warnings?: readonly string[];
  /** Why its apply, prune or release does not go through. */
  readonly failure?: Failure;
  /** Why its revert does not go through, and the digest of the object that refused it. */
  readonly blocked?: Failure & { readonly digest: string };
  readonly hold?: Hold;
  /** The end of the hold that the history has as started, and not yet as ended. */
  readonly heldUntil?: number;
  /** How many allowed edits there have been in the minute that ends at `until`. */
  readonly allowedEdits?: { readonly count: number; readonly until: number };
  /** A salted digest of the edits that the history has as standing ahead of a waiting revision. */
  readonly earlyEdits?: string;
  /** Someone has deleted the child, a rule allows that, and the history has it. */
  readonly isMissing?: true;
  /** The last overtaken write since the baseline was stored. */
  readonly overtaken?: Overtaken;
  readonly contests?: Readonly<Record<string, Contest>>;
  readonly lastRevert?: Readonly<{ at: number; generation: number; summary: string; count: number }>;
  /** The child is a Job with a time to live, which may vanish. */
  readonly expires?: boolean;
  /**
   * Set where the child's baseline lists allowed changes, which other rules may turn into drift. It is the digest of the
   * service's own rules that judged them, or true where that is not known.
   */
  readonly keeps?: string | true;
  /** The sorts of referrer outside the composition on which what is allowed of the child rests, each by its `says`. */
  readonly outsideReferrers?: readonly string[];
  /** The plural of the child's kind, by which its CRD is found once discovery has lost the kind. */
  readonly plural?: string;
  /** The child's depth in a blueprint's graph. */
  readonly depth?: number;
  /** As of the newest revision that declared it. A child that leaves has no manifest to say so. */
  readonly place?: Place;
  /** A rule of the spec has judged its readiness. */
  readonly hasReadinessRule?: boolean;
}

/** Why the child is not ready. Undefined when it is. */
export function unreadinessIn({ unready, delayingClass }: ChildStatus): Unready | undefined {
  return delayingClass !== undefined && unready?.storageClass === delayingClass ? undefined : unready;
}

/** A write that has landed and has its entry, though its outcome was lost, since a later write or removal came. */
export interface Overtaken {
  readonly uid: string;
  readonly hash: string;
  readonly generation?: number;
  /** Where it, or an overtaken write before it, may have left a blueprint's secret values. */
  readonly secretPaths?: readonly string[];
}

/** A write that is recorded, and may or may not have reached the workspace. */
export type Intent =
  | {
      readonly type: 'create' | 'adopt' | 'update' | 'revert';
      readonly hash: string;
      readonly managedFields?: ManagedFieldsEntry[];
      /** The write may delete the child, on the way to making it anew. */
      readonly mayDelete?: true;
      /** No write of another manifest is unfinished, so only this one can have changed the child. */
      readonly isSole?: true;
      /** The revision that first sent the manifest. A revert needs neither this nor the next two. */
      readonly generation?: number;
      /** The time of our entry in managedFields before that. It is empty where there was none. */
      readonly appliedAt?: string;
      /** Where the unfinished writes have put a blueprint's secret values. */
      readonly secretPaths?: readonly string[];
    }
  | { readonly type: 'prune' | 'release' };
