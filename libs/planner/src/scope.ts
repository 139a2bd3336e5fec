// What the planner is told about a composition and the workspaces that it reaches.
import type { Baseline } from '@plumbline/drift';
import type { Connection } from '@plumbline/kube';
import type { KubeObject, ObjectRef, SpecOwner } from '@plumbline/model';
import type { Database } from '@plumbline/store';

/** A workspace that children go to. */
export interface Place {
  id: string;
  name: string;
  connection: Connection;
  /** kcp has deleted it, and all its children with it. */
  isGone?: boolean;
}

export interface CompositionScope {
  db: Database;
  salt: string;
  tenantId: string;
  tenant: string;
  home: Place;
  id: string;
  name: string;
  owner?: SpecOwner;
  /** Another workspace of the tenant. */
  placeNamed(name: string): Promise<Place | undefined>;
}

/** What a blueprint says of a child besides its manifest. */
export interface Origin {
  id: string;
  depth: number;
  secretPaths: string[];
}

/** A child as it should be, with our marks. */
export interface Desired {
  place: Place;
  ref: ObjectRef;
  object: KubeObject;
  hash: string;
  origin?: Origin;
  note?: string;
}

export interface StoredBaseline extends Baseline {
  origin?: Origin;
}
