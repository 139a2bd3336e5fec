// What goes into an evaluation, and what comes out.
import type { JsonObject, KubeObject } from '@plumbline/model';

export interface Instance {
  name: string;
  namespace: string;
  uid: string;
  values: JsonObject;
}

export interface RenderedChild {
  id: string;
  object: JsonObject;
  /** The fields that were filled from a Secret, or from a value that reaches one. */
  secretPaths: string[];
  /** 0 for a resource that depends on no other, else one more than its deepest dependency. */
  depth: number;
}

/**
 * A reference has a name or a selector. An empty selector matches everything, and one with no namespace spans them all.
 */
export interface ExternalRef {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name?: string;
  selector?: string;
}

/** What a resource's template says in so many words, whatever the values are. */
export interface Written {
  hasFixedNamespace: boolean;
  mayGoToConsumer: boolean;
}

/** How an evaluation hands over what it renders, and learns what exists. */
export interface LiveObjects {
  /** Called once for each rendered child, in dependency order. Gives the live object once it is applied as rendered. */
  child(rendered: RenderedChild, written: Written): Promise<KubeObject | undefined>;
  /** Reads the objects of an `externalRef`. Gives undefined if the caller may not read them. */
  external(ref: ExternalRef, written: Written): Promise<KubeObject[] | undefined>;
}

/** Why a resource is not rendered yet, or not ready. */
export interface Delay {
  id: string;
  message: string;
}

export interface Evaluation {
  /** Resources that could not be rendered yet. Their children may exist, and are not to be pruned. */
  waiting: Delay[];
  /** Resources whose `readyWhen` is not true yet. */
  unready: Delay[];
  /** The blueprint's status, with its secrets already masked. */
  status: JsonObject;
}
