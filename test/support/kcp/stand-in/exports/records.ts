// The exports and bindings as the controller last saw them. Virtual workspaces answer from here, as kcp's do from caches.
/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import { createHash } from 'node:crypto';
import type { Workspace } from '../tree';

/** On each binding. Its value is the `key` of the export. */
export const EXPORT_LABEL = 'internal.apis.kcp.io/export';

export interface Export {
  key: string;
  provider: Workspace;
  object: any;
  /** The APIResourceSchemas that it names, as far as they exist. */
  schemas: any[];
}

export interface Binding {
  exportKey: string;
  consumer: Workspace;
  object: any;
  /** Each as `<plural>.<group>`, from when the consumer serves it. */
  kinds: Set<string>;
}

/** Fits in a label, and is the same for an export that is made again. */
export function exportKey(providerId: string, name: string): string {
  return createHash('sha256').update(`${providerId}/${name}`).digest('hex').slice(0, 38);
}

export class Records {
  /** By key. */
  readonly exports = new Map<string, Export>();
  /** By UID. */
  readonly bindings = new Map<string, Binding>();
  /** By export's key, all that have ever bound it: what it has claimed stays in its lists after the binding has gone. */
  readonly consumers = new Map<string, Set<Workspace>>();
  readonly listeners = new Set<() => void>();

  bindingsOf(key: string): Binding[] {
    return [...this.bindings.values()].filter((binding) => binding.exportKey === key);
  }

  bindingIn(id: string, key: string): Binding | undefined {
    return this.bindingsOf(key).find(({ consumer }) => consumer.id === id);
  }

  noteBinding(key: string, consumer: Workspace, object: any): Binding {
    const kinds = this.bindings.get(object.metadata.uid)?.kinds ?? new Set<string>();
    const binding = { exportKey: key, consumer, object, kinds };
    this.bindings.set(object.metadata.uid, binding);
    this.consumers.set(key, (this.consumers.get(key) ?? new Set<Workspace>()).add(consumer));
    return binding;
  }

  forget(workspace: Workspace): void {
    for (const [key, { provider }] of this.exports) if (provider === workspace) this.exports.delete(key);
    for (const [uid, { consumer }] of this.bindings) if (consumer === workspace) this.bindings.delete(uid);
    for (const consumers of this.consumers.values()) consumers.delete(workspace);
  }

  announce(): void {
    for (const listener of this.listeners) listener();
  }
}
