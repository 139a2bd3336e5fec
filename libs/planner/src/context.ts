// What the planner is told about a composition and the workspaces that it reaches.
import type { Baseline } from '@plumbline/drift';
import type { Connection, KubeError } from '@plumbline/kube';
import type { KubeObject, ObjectRef, SpecOwner } from '@plumbline/model';
import type { Placement } from '@plumbline/render';
import type { Database, findOtherOwner } from '@plumbline/store';

/** A workspace that children go to. */
export interface Target {
  id: string;
  name: string;
  connection: Connection;
  /** kcp has deleted it, and all its children with it. */
  isGone?: boolean;
  /** Of a consumer: why no object of this kind can be reached, if its claim is not accepted or not in force yet. */
  claimObstacle?(kind: string): KubeError | undefined;
}

export interface CompositionContext {
  db: Database;
  salt: string;
  tenantId: string;
  tenant: string;
  home: Target;
  /** Where an exported root is. It has the id and the name of `home`. */
  consumer?: Target;
  id: string;
  name: string;
  owner?: SpecOwner;
  /** The revision is one of release 0.1.0, which is applied as that did: with no waves, hooks or dependencies. */
  predatesOrder?: boolean;
  /** Another workspace of the tenant. */
  targetNamed(name: string): Promise<Target | undefined>;
  /** Another composition that owns the object, or is about to. */
  otherOwnerOf(object: Parameters<typeof findOtherOwner>[1]): ReturnType<typeof findOtherOwner>;
}

/** What a blueprint says of a child besides its manifest. */
export interface Origin {
  id: string;
  depth: number;
  secretPaths: string[];
}

/** A child as it should be, with our marks. */
export interface Desired {
  target: Target;
  ref: ObjectRef;
  object: KubeObject;
  hash: string;
  origin?: Origin;
  placement?: Placement;
  note?: string;
}

/** What a revision declares, by each manifest's hash. */
export type Manifests = ReadonlyMap<string, Pick<Desired, 'object' | 'origin'>>;

export interface StoredBaseline extends Baseline {
  origin?: Origin;
}
