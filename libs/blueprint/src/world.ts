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

/** Has either a name or a selector. An empty selector matches everything, and without a namespace it spans them all. */
export interface ExternalRef {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name?: string;
  selector?: string;
}

export interface World {
  /** Called once for each rendered child, in dependency order. Gives the live object once it is applied as rendered. */
  child(rendered: RenderedChild): Promise<KubeObject | undefined>;
  /** Undefined where the caller may not read them. */
  external(ref: ExternalRef): Promise<KubeObject[] | undefined>;
}

export interface Delay {
  id: string;
  message: string;
}

export interface Evaluation {
  /** Resources that could not be rendered yet. Their children may exist, and are not to be pruned. */
  waiting: Delay[];
  /** Resources whose `readyWhen` does not hold. */
  unready: Delay[];
  /** Already redacted. */
  status: JsonObject;
}
