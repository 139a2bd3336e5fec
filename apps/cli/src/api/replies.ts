// The parts of the API's replies that the client reads. JSON and YAML output shows a reply whole.
import type { StandingEdit } from '@plumbline/audit';
import type {
  AcceptedFate,
  GrantTerms,
  Health,
  Json,
  Rights,
  Restraint,
  RevisionCause,
  ChildRef,
  CompositionStatus,
  Condition,
  HistoryEntry,
  HookRun as StoredRun,
  Link,
  Mode,
  SubscriptionFormat,
  SubscriptionStatus,
} from '@plumbline/model';

export interface Tenant {
  name: string;
  limits: { workspaces?: number; children?: number; requestsPerSecond?: number };
  createdAt: string;
}

export interface Token extends Rights {
  id: string;
  name: string;
  expiresAt?: string;
  createdAt: string;
}

export interface Grant extends GrantTerms {
  name: string;
  expiresAt?: string;
  createdAt: string;
}

export interface Subscription {
  name: string;
  url: string;
  format: SubscriptionFormat;
  filter?: Record<string, string[] | boolean>;
  workspaces?: string[];
  expiresAt?: string;
  createdAt: string;
  status: SubscriptionStatus;
  secret?: string;
}

export interface Whoami {
  name: string;
  admin: boolean;
  expiresAt?: string;
  access: (Rights & { tenant: string })[];
  message?: string;
  claims?: object;
}

export interface Workspace {
  name: string;
  server: string;
  path?: string;
  labels: Record<string, string>;
  createdAt: string;
  status: { conditions: Condition[]; credentialExpiresAt?: string; lastAuditEventAt?: string };
}

export interface Composition {
  name: string;
  workspace: string;
  generation: number;
  mode: Mode;
  childCount: number;
  owner?: { type: string; name: string; consumer?: { cluster: string; path?: string } };
  deletion?: string;
  createdAt: string;
  status: CompositionStatus;
  /** In the reply to a change. */
  accepted?: AcceptedFate[];
}

export interface CompositionOverview extends Composition {
  health: Health;
  source?: string;
}

export interface Summary {
  compositions: Record<Health, number>;
  workspaces: { reachable: number; unreachable: number };
  openDrift: number;
}

export interface AcceptedEdit extends Pick<AcceptedFate, 'child' | 'path' | 'reason'> {
  value: Json;
  expiresAt?: string;
}

export interface Child extends ChildRef {
  state: string;
  ready: boolean;
  message?: string;
  drift?: string;
  heldUntil?: string;
  wave?: number;
  warnings?: string[];
  inConsumer?: boolean;
}

export interface HookRun extends ChildRef, Pick<StoredRun, 'generation' | 'event' | 'phase' | 'message'> {
  state: string;
  startedAt: string;
}

export interface Revision {
  generation: number;
  actor: string;
  cause?: RevisionCause;
  source?: string;
  createdAt: string;
}

export interface Blueprint {
  name: string;
  version: number;
  actor: string;
  createdAt: string;
}

export interface Verification {
  intact: boolean;
  entries: number;
  head: Link;
  checkpoint?: Link;
  brokenAt?: number;
  message?: string;
}

export interface HistoryObject extends Pick<
  HistoryEntry,
  'child' | 'composition' | 'generation' | 'object' | 'objectDigest' | 'message'
> {
  state: string;
  edits: StandingEdit[];
  covered: boolean;
}

export interface Publication {
  blueprint: string;
  version: number;
  kind: string;
  overridable?: string[];
  targets?: string[];
  defaultTarget?: string;
  export?: boolean;
  drift?: object;
  createdAt: string;
  status: { conditions: Condition[]; consumers?: number; roots?: number };
}

export interface FleetMember {
  workspace: string;
  state: string;
  stage?: string;
  message?: string;
  keptBy?: Restraint;
}

export interface Fleet {
  /** In the reply to a change. */
  accepted?: AcceptedFate[];
  name: string;
  generation: number;
  createdAt: string;
  status: { state: string; members: FleetMember[]; unmatched: string[]; soak?: { stage: string; until?: string } };
}
