// The fleet or the root that a composition belongs to.
import type { ObjectRef } from './kube-object';

/** What writes a composition's spec, where its users do not. */
export type SpecOwner = { type: 'fleet'; name: string } | RootOwner;

export interface ExportRef {
  /** The provider's logical cluster. */
  provider: string;
  name: string;
}

/** Whose an exported root is. It is stored with the root's composition. */
export interface RootConsumer {
  export: ExportRef;
  cluster: string;
  path?: string;
  /** The URL of the virtual workspace at which it was last found. */
  endpoint: string;
  /** What the root's namespace maps to in a target. */
  targetNamespace: string;
}

export interface RootOwner extends ObjectRef {
  type: 'root';
  uid: string;
  /** The paths of its children that its overrides may change. */
  overridable: string[];
  /** The root is deleted, and nothing tells whether its children were to go with it. */
  isLetGo?: true;
  /** Set where the root is in a consumer of an export. */
  consumer?: RootConsumer;
}

export const consumerOf = (owner: SpecOwner | null | undefined): RootConsumer | undefined =>
  owner?.type === 'root' ? owner.consumer : undefined;
