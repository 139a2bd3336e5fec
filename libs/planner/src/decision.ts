// What the planner is asked about one child, and its answer: an action as data.
import type { Finding, Referrers, Rules, WriteGoal } from '@plumbline/drift';
import type { ChildStatus, Deletion, Failure, KubeObject, Mode, Scope } from '@plumbline/model';
import type { Task } from '@plumbline/schedule';
import type { StoredChild } from '@plumbline/store';
import type { CompositionContext, Desired, Manifests, Origin, Target, StoredBaseline } from './context';
import type { LastRemoval, OwnAccess } from './own-access';
import type { StoredMarks } from './stored-marks';
import type { User, UsersOf } from './users';

/** What is the same for every child of the composition. */
export interface Situation {
  context: CompositionContext;
  rules: Rules;
  mode: Mode;
  adopt: boolean;
  /** The revision's. */
  scope: Scope;
  /** The spec does not ignore the order. */
  runsHooks: boolean;
  /** Set while the composition is being deleted. */
  deletion?: Deletion;
  /** Every object of the spec is rendered, so a child that the render lacks has really left the spec. */
  isWhole: boolean;
  /** What the composition's own autoscalers and other referrers name, from `referencesIn`. */
  references: ReadonlySet<string>;
  /** Whether the spec declares the object with this UID. A key would not tell, since one workspace can go by two names. */
  isDesired(uid: string): boolean;
  storedMarks: StoredMarks;
  /** Those of an earlier revision, whose write is unfinished. */
  manifestsOf(generation: number): Promise<Manifests>;
  usersOf: UsersOf;
  ownAccess: OwnAccess;
}

/** The child to decide about. */
export interface Subject {
  child: StoredChild;
  target: Target;
  /** Absent until the outcome of the child's first write is stored. */
  baseline?: StoredBaseline;
  /** The child's newest manifest. The composer leaves it out once it is applied. */
  desired?: Desired;
  /** What is due besides checking the child for drift. */
  task?: Task;
  /** The revision has not reached the child, so its newest manifest excuses no edit. */
  isHeldBack?: boolean;
  /** No manifest names the child any more, and no pod needs it. */
  leaving: boolean;
  /** Its removal was put off by `goLast`. */
  goesLast?: boolean;
  paused: boolean;
  /** For a plan, which shows the apply that a hold only puts off. */
  looksPastHold?: boolean;
  /** The object from the watch event that led to this decision. Without one, the child is read. */
  editedObject?: KubeObject;
  /** Nothing hints that the child exists, so it is not read before its create. If it does exist, the create fails and does no harm. */
  presumedAbsent?: boolean;
  /** Those that name the child, as far as a rule asks for them. `decide` adds them once it has read the child. */
  referrers?: Referrers;
}

/** What the actions that apply a manifest have in common. */
interface ManifestWrite {
  purpose: 'create' | 'adopt' | 'update' | 'revert';
  /** The manifest's hash, which becomes the child's `appliedHash`. */
  hash: string;
  origin?: Origin;
}

export type Action =
  /** Write nothing. `until` is when a hold or a delayed revert ends, and the child needs a new decision. */
  | { type: 'none'; until?: number }
  | ({ type: 'create'; object: KubeObject } & ManifestWrite)
  /** Bring the existing object `live` to a manifest, by the `writeSteps` of `goal`. */
  | ({ type: 'write'; goal: WriteGoal; live: KubeObject } & ManifestWrite)
  /** `cause` says why a child is released although its own marks would have it pruned. */
  | { type: 'prune' | 'release'; live: KubeObject; cause?: string }
  /** The child is to be pruned, but not before these workloads have rolled out. */
  | { type: 'awaitRollout'; users: readonly User[] }
  /** The workspace's credential rests on the child, which is to be removed after the others. */
  | ({ type: 'goLast'; cause: string } & LastRemoval)
  /** Drop the child from the inventory with no write, since it is `gone` or is not ours to remove. */
  | { type: 'forget'; gone: boolean }
  /** What is due cannot be done. Where it only has to wait, `next` says what it is. */
  | { type: 'refuse'; failure: Failure; next?: 'create' | 'prune' | 'release' };

export interface Decision {
  action: Action;
  /** Undefined where the child is absent, or was not read. */
  live?: KubeObject;
  /** The drift that stands now. Undefined where the child was not compared. */
  findings?: Finding[];
  /** Those of the findings whose revert waits because they are contested. */
  contested?: Finding[];
  /** Edits that cannot be undone. They are not among the findings, and have joined `baseline`. */
  irreversible?: Finding[];
  /** Edits that a rule lets stay, and that go into the history. Each is found once, since it joins `baseline`. */
  allowed?: Finding[];
  /** The edits that stand because a waiting revision has their values. Each look finds them again. */
  early?: Finding[];
  /** A new baseline to store. It is set where changes that are not drift have joined the stored one. */
  baseline?: StoredBaseline;
  hold?: ChildStatus['hold'];
  outsideReferrers?: ChildStatus['outsideReferrers'];
}
