// One shard's virtual workspace of an export: who binds it there, and the watches on the children in those consumers.
import { API_BINDINGS, bindingIn, type Binding, type Connection } from '@plumbline/kube';
import { canonicalJson, type KubeObject } from '@plumbline/model';
import { EndpointMirror } from './endpoint-mirror';
import { Informers } from './informers';
import type { ProbedTarget } from './target';

export interface SeenBinding extends Binding {
  /** When it was seen to move from one schema to another, on the monotonic clock. */
  movedAt?: number;
}

/** kcp writes a binding's status often. One that says the same to us stays the same entry, and so is no change. */
function seenBindingOf(object: KubeObject, before: SeenBinding | undefined): SeenBinding {
  const binding = bindingIn(object);
  const hasMoved = before?.schema !== undefined && before.schema !== binding.schema;
  const seen = { ...binding, movedAt: hasMoved ? performance.now() : before?.movedAt };
  return before && canonicalJson(before) === canonicalJson(seen) ? before : seen;
}

export class Endpoint {
  readonly connection: Connection;
  readonly bindings: EndpointMirror<SeenBinding>;
  readonly informers: Informers;
  /** The export's slice has been read, and does not list it. */
  isDelisted = false;

  /** `onChange` gets the consumer whose binding has changed, or none where any may have. */
  constructor(
    readonly url: string,
    provider: ProbedTarget,
    salt: string,
    onChange: (cluster?: string) => void,
  ) {
    this.connection = provider.connection.toEndpoint(url);
    this.informers = new Informers(this.connection, salt, undefined, provider.id, () => undefined);
    this.bindings = new EndpointMirror(this.connection, {
      selection: API_BINDINGS,
      keyOf: ({ metadata }) => metadata.name,
      entryOf: (object, { key, others }) => seenBindingOf(object, others.get(key)),
      onChange: (cluster) => onChange(cluster),
      onReset: () => {
        if (this.bindings.byCluster) this.informers.wake();
        onChange();
      },
    });
  }

  /** It neither answers nor is listed, as when its shard has been retired. That proves nothing of its consumers. */
  get isLost(): boolean {
    return this.isDelisted && this.bindings.error !== undefined;
  }

  get hasBound(): boolean {
    for (const cluster of this.bindings.byCluster?.keys() ?? []) if (this.bindingOf(cluster)?.schema) return true;
    return false;
  }

  /** A consumer may bind twice, as when it replaces its binding. Only one of them serves it. */
  bindingOf(cluster: string): SeenBinding | undefined {
    const all = [...(this.bindings.byCluster?.get(cluster)?.values() ?? [])];
    return all.find(({ schema, isEnding }) => schema && !isEnding) ?? all.find(({ schema }) => schema) ?? all[0];
  }

  close(): void {
    this.bindings.stop();
    this.informers.stop();
    this.connection.shut('the endpoint was closed');
  }
}
