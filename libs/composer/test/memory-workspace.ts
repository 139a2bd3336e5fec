// A workspace of ConfigMaps in memory. It knows who manages each key of `data`, and notes what the composer's writes do.
import { KubeError } from '@plumbline/kube';
import { FIELD_MANAGER, jsonEqual, type JsonObject, type KubeObject, type ManagedFieldsEntry } from '@plumbline/model';

type Data = Record<string, string>;

/** A change by hand, as a drift record should list it. A removal or a deletion has neither a value nor a manager. */
export interface Edit {
  child: string;
  path: string;
  found: string | undefined;
  manager: string | null;
}

export interface WorkspaceRequest {
  verb: string;
  path: string;
  body?: string;
}

export type Effect = 'child.created' | 'child.updated' | 'child.pruned';

interface Entry {
  manifest: KubeObject;
  uid: string;
  version: number;
  /** When an apply last changed it, to the second. */
  appliedAt?: string;
  data: Data;
  /** The keys of `data`, by the manager that has them. */
  keysOf: Record<string, string[]>;
}

const without = (keys: string[], dropped: string[]): string[] => keys.filter((key) => !dropped.includes(key));
const fieldsOf = (keys: string[]): JsonObject => Object.fromEntries(keys.map((key) => [`f:${key}`, {}]));

function takeKeys(entry: Entry, keys: string[]): void {
  for (const [manager, its] of Object.entries(entry.keysOf)) entry.keysOf[manager] = without(its, keys);
}

function managedFieldsOf({ keysOf, manifest, appliedAt }: Entry): ManagedFieldsEntry[] {
  const labels = { 'f:metadata': { 'f:labels': fieldsOf(Object.keys(manifest.metadata.labels ?? {})) } };
  return Object.entries(keysOf).flatMap(([manager, keys]) => {
    const isOurs = manager === FIELD_MANAGER;
    if (!isOurs && !keys.length) return [];
    const fieldsV1 = { ...(keys.length > 0 && { 'f:data': fieldsOf(keys) }), ...(isOurs && labels) };
    const how = isOurs ? { operation: 'Apply', time: appliedAt } : { operation: 'Update' };
    return { manager, ...how, apiVersion: 'v1', fieldsType: 'FieldsV1', fieldsV1 };
  });
}

function objectOf(entry: Entry): KubeObject {
  const { manifest, uid, version, data } = entry;
  const metadata = { ...manifest.metadata, uid, resourceVersion: `${version}`, managedFields: managedFieldsOf(entry) };
  return JSON.parse(JSON.stringify({ ...manifest, metadata, data })) as KubeObject;
}

/** A forced server-side apply. It takes the keys that it changes, and drops those that it alone had and now leaves out. */
function afterApply(before: Entry, manifest: KubeObject): Entry {
  const entry = { ...structuredClone(before), manifest };
  const declared = manifest.data as Data;
  const keys = Object.keys(declared);
  const leftOut = without(entry.keysOf[FIELD_MANAGER] ?? [], keys);
  const changed = keys.filter((key) => declared[key] !== entry.data[key]);
  takeKeys(entry, changed);
  entry.keysOf[FIELD_MANAGER] = keys;
  for (const key of without(leftOut, Object.values(entry.keysOf).flat())) delete entry.data[key];
  entry.data = { ...entry.data, ...declared };
  if (!jsonEqual(entry.data, before.data)) entry.appliedAt = new Date().toISOString().replace(/\.\d+/, '');
  return entry;
}

/** A patch of managedFields. */
function afterClaim(before: Entry, managedFields: ManagedFieldsEntry[]): Entry {
  const keysIn = (fields: unknown): string[] =>
    Object.keys((fields as JsonObject)['f:data'] ?? {}).map((field) => field.slice('f:'.length));
  const keysOf = Object.fromEntries(managedFields.map(({ manager, fieldsV1 }) => [manager, keysIn(fieldsV1)]));
  return { ...before, keysOf };
}

export class MemoryWorkspace {
  /** The edits that a write of the composer has undone. */
  readonly overwritten: Edit[] = [];
  /** Each create, update and prune of the composer, as `child.created web`. A revert is none of them. */
  readonly effects: `${Effect} ${string}`[] = [];
  /** The names of the children that were deleted by hand. */
  readonly deletions: string[] = [];
  /** Gets the object's last state where it `isGone`. */
  onChange?: (object: KubeObject, isGone: boolean) => void;
  version = 1;
  private readonly entries = new Map<string, Entry>();
  /** The edits that still show. */
  private standing: Edit[] = [];
  private readonly lastApplied = new Map<string, Data>();

  get names(): string[] {
    return [...this.entries.keys()];
  }

  read(name: string): KubeObject | undefined {
    const entry = this.entries.get(name);
    return entry && objectOf(entry);
  }

  /** Sets a key by hand. Without a value, it removes a declared key. */
  edit(child: string, key: string, value: string | undefined, manager: string): void {
    const entry = this.entries.get(child);
    if (!entry || entry.data[key] === value) return;
    const isDeclared = key in this.lastApplied.get(child)!;
    if (value === undefined && !isDeclared) return;

    takeKeys(entry, [key]);
    if (value === undefined) {
      delete entry.data[key];
    } else {
      entry.data[key] = value;
      entry.keysOf[manager] = [...(entry.keysOf[manager] ?? []), key];
    }
    const path = `.data.${key}`;
    this.endEdits((edit) => edit.child === child && edit.path === path);
    this.standing.push({ child, path, found: value, manager: value === undefined ? null : manager });
    this.store(child, entry);
  }

  deleteByHand(child: string): void {
    if (!this.entries.has(child)) return;
    this.remove(child);
    this.deletions.push(child);
    this.standing.push({ child, path: '.', found: undefined, manager: null });
  }

  /** The deletion of any other object is no edit, since that is not a child any more. */
  keepEditsOf(children: string[]): void {
    this.endEdits(({ child }) => !children.includes(child));
  }

  /** Answers one request of the composer, or throws as a connection does. */
  answer({ verb, path, body = '{}' }: WorkspaceRequest): unknown {
    const { pathname, searchParams } = new URL(path, 'memory:/');
    const name = pathname.split('/').at(-1)!;
    const sent = JSON.parse(body);
    const entry = this.entries.get(name);
    if (verb === 'apply' && !entry && !sent.metadata.uid) return this.create(name, sent);
    if (!entry) throw new KubeError(verb === 'apply' ? 'Conflict' : 'NotFound', `${name} does not exist`);
    if (verb === 'get') return objectOf(entry);

    const replacement = Array.isArray(sent) ? sent[0].value : undefined;
    const { uid, resourceVersion } = sent.preconditions ?? (replacement ?? sent).metadata;
    if (uid !== entry.uid || resourceVersion !== `${entry.version}`)
      throw new KubeError('Conflict', `${name} has been modified`);

    // This workspace has no defaults and no webhooks, so a replace would store just what it is given.
    if (searchParams.has('dryRun')) return replacement ?? objectOf(afterApply(entry, sent));
    if (verb === 'apply') return this.update(name, entry, sent);
    if (verb === 'patch') return this.store(name, afterClaim(entry, sent.metadata.managedFields));
    this.remove(name);
    this.effects.push(`child.pruned ${name}`);
    return { kind: 'Status' };
  }

  private create(name: string, manifest: KubeObject): KubeObject {
    const deletion = this.endEdits(({ child }) => child === name);
    const isRevised = this.noteApplied(name, manifest);
    this.overwritten.push(...deletion);
    if (isRevised || !deletion.length) this.effects.push(`child.created ${name}`);
    const empty = { manifest, uid: `uid-${this.version}`, version: 0, data: {}, keysOf: {} };
    return this.store(name, afterApply(empty, manifest));
  }

  private update(name: string, before: Entry, manifest: KubeObject): KubeObject {
    const entry = afterApply(before, manifest);
    const isUndone = ({ child, path, found }: Edit): boolean =>
      child === name && entry.data[path.slice('.data.'.length)] !== found;
    this.overwritten.push(...this.endEdits(isUndone));
    if (this.noteApplied(name, manifest)) this.effects.push(`child.updated ${name}`);
    return this.store(name, entry);
  }

  /** True where the manifest is of another revision than the last one, which its `revision` key tells. */
  private noteApplied(name: string, manifest: KubeObject): boolean {
    const data = manifest.data as Data;
    const isRevised = data.revision !== this.lastApplied.get(name)?.revision;
    if (isRevised) this.lastApplied.set(name, data);
    return isRevised;
  }

  private endEdits(hasEnded: (edit: Edit) => boolean): Edit[] {
    const ended = this.standing.filter(hasEnded);
    this.standing = this.standing.filter((edit) => !hasEnded(edit));
    return ended;
  }

  private store(name: string, entry: Entry): KubeObject {
    entry.version = ++this.version;
    this.entries.set(name, entry);
    this.onChange?.(objectOf(entry), false);
    return objectOf(entry);
  }

  private remove(name: string): void {
    const last = objectOf({ ...this.entries.get(name)!, version: ++this.version });
    this.entries.delete(name);
    this.endEdits(({ child }) => child === name);
    this.onChange?.(last, true);
  }
}
