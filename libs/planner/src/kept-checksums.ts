// A chart restarts its pods by a checksum in their template. One that is set once is kept only while the Secrets and
// ConfigMaps of its namespace stay the same.
//
// To compare those with their baselines would not do: the Secret is written, the process restarts, and the next render
// finds the Secret unchanged though the Deployment has not followed. So the write that changes a Secret or a ConfigMap
// also stamps it, and a workload notes the stamps that its checksums go with. Until something changes there are none.
import { digestOf, fieldOf, fields, groupKindOf, isObject, jsonEqual, shortNameOf, valueAt } from '@plumbline/model';
import type { FieldPath, Json, KubeObject, ObjectRef, Step } from '@plumbline/model';
import { hookOf } from '@plumbline/render';
import type { EarlierState } from './earlier-states';

/** A stamp, on a Secret or a ConfigMap. On a workload, the digest of the stamps in its namespace. */
export const STAMP = fields('metadata', 'annotations', 'plumbline.dev/config-version');

const IN_POD_TEMPLATE = /\/((pod)?template\/metadata\/|podMetadata\/|pod(?=annotations|labels))(annotations|labels)$/i;

const nameOf = (step: Step | undefined): string => {
  if (step?.type === 'item') return String(step.keys.name);
  return step?.type === 'field' ? step.name : '';
};

/** Any annotation of a pod template counts. A label may be in a selector and a variable may be a password, so those go by name. */
export function isChecksum(path: FieldPath): boolean {
  const names = path.map(nameOf);
  if (names[0] !== 'spec') return false;
  if (names.at(-3) === 'env') return /checksum/i.test(names.at(-2)!);
  const map = names.slice(0, -1).join('/');
  return IN_POD_TEMPLATE.test(map) && (/annotations$/i.test(map) || /checksum|hash/i.test(names.at(-1)!));
}

export const isConfig = (ref: ObjectRef): boolean => ['Secret', 'ConfigMap'].includes(groupKindOf(ref));

/** A hook that is deleted once it has served would lose its stamp, and no lasting pod can use it. */
export function isLasting(manifest: KubeObject): boolean {
  const hook = hookOf(manifest);
  return hook?.skip !== false || !hook.deleteOn.includes('succeeded');
}

export function stampOf(object: KubeObject | undefined): string | undefined {
  const stamp = valueAt(object, STAMP);
  return typeof stamp === 'string' ? stamp : undefined;
}

const CONTENT = ['data', 'binaryData'];

export const contentOf = (config: KubeObject): Json[] => CONTENT.map((name) => config[name] ?? {});

/** A live object may have keys of others, which an apply leaves, and has its base64 without line breaks. */
export function hasSameData(config: KubeObject, earlier: EarlierState): boolean {
  const wanted = earlier.masked(config);
  if (earlier.isDeclared) return jsonEqual(contentOf(wanted), contentOf(earlier.object));
  return CONTENT.every((name) => {
    const isBase64 = name === 'binaryData' || config.kind === 'Secret';
    const stored = (value: Json | undefined): Json | undefined =>
      isBase64 && typeof value === 'string' ? value.replace(/[\r\n]/g, '') : value;
    const entries = isObject(wanted[name]) ? Object.entries(wanted[name]) : [];
    return entries.every(([key, value]) => stored(value) === fieldOf(earlier.object[name], key));
  });
}

/** The Secrets and ConfigMaps of one namespace. */
export class Stamps {
  /** The objects that the applied workloads with a kept checksum name, each as `Kind/name`. */
  readonly inUse = new Set<string>();
  private readonly stamps = new Map<string, string>();
  private known?: string;

  add(ref: ObjectRef, stamp: string): void {
    this.stamps.set(shortNameOf(ref), stamp);
    this.known = undefined;
  }

  get digest(): string | undefined {
    if (this.stamps.size) this.known ??= digestOf(Object.fromEntries(this.stamps));
    return this.known;
  }
}
