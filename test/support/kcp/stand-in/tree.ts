// The workspaces of the stand-in, and the controller that takes each through its phases.
/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratchDir } from '../../clean-up';
import { API_BINDINGS, LOGICAL_CLUSTER, WORKSPACES, type Tokens } from '../installation';
import { CRDS, startBackend, type Backend, type Master } from './backend';
import { deleteObjectsOf, isBound, isHidden } from './kinds';
import type { Situation } from './replies';

export const PHASE_MS = 150;
const NAMESPACED_CONTENT = ['configmaps', 'secrets', 'serviceaccounts'];

export interface Workspace {
  id: string;
  path: string;
  phase: 'Scheduling' | 'Initializing' | 'Ready' | 'Unavailable' | 'Deleting';
  /** Started by the first request that needs it. */
  backend?: Promise<Backend>;
  /** Ends each open watch. */
  watches: Set<() => void>;
  /** The wildcard watches that have yet to pass on its last deletions. */
  followers: Set<object>;
}

function newWorkspace(id: string, path: string, phase: Workspace['phase']): Workspace {
  return { id, path, phase, watches: new Set(), followers: new Set() };
}

export class Tree {
  /** By path. */
  readonly forced = new Map<string, Situation>();
  readonly root = newWorkspace('root', 'root', 'Ready');
  private readonly byPath = new Map([['root', this.root]]);
  private readonly lives = new Map<string, Promise<void>>();
  private readonly stopped = new AbortController();
  private readonly dir = scratchDir();
  private readonly errors: unknown[] = [];

  constructor(
    private readonly server: string,
    private readonly tokens: Tokens,
    /** Called when the bindings of a workspace have been deleted, and when it is gone. */
    private readonly onDeletion: () => void,
  ) {}

  /** `name` is a path whose first segment may be an id. Gives the canonical path, whether or not it exists. */
  pathOf(name: string): string {
    const [first, ...rest] = name.split(':');
    return [[...this.byPath.values()].find(({ id }) => id === first)?.path ?? first, ...rest].join(':');
  }

  at(path: string): Workspace | undefined {
    return this.byPath.get(path);
  }

  has(workspace: Workspace): boolean {
    return this.at(workspace.path) === workspace;
  }

  backendOf(workspace: Workspace): Promise<Backend> {
    this.stopped.signal.throwIfAborted();
    return (workspace.backend ??= startBackend(join(this.dir, workspace.id), this.tokens, {
      apiVersion: 'core.kcp.io/v1alpha1',
      kind: 'LogicalCluster',
      metadata: {
        name: 'cluster',
        annotations: { 'kcp.io/path': workspace.path },
        finalizers: ['core.kcp.io/logicalcluster-deletion'],
      },
      status: { phase: 'Ready', URL: `${this.server}/clusters/${workspace.id}` },
    }));
  }

  cutWatches(path: string): void {
    for (const end of this.at(path)?.watches ?? []) end();
  }

  /** Looks for new Workspace objects in `parent`, after a write to them. */
  async notice(parent: Workspace): Promise<void> {
    const { master } = await this.backendOf(parent);
    for (const { metadata } of (await master.ok('GET', WORKSPACES)).items) {
      if (this.lives.has(metadata.uid)) continue;
      const life = this.live(master, `${parent.path}:${metadata.name}`, `${WORKSPACES}/${metadata.name}`);
      this.lives.set(
        metadata.uid,
        life.catch((error) => void (this.stopped.signal.aborted || this.errors.push(error))),
      );
    }
  }

  /** Throws if the controller failed at any time. */
  async stop(): Promise<void> {
    this.stopped.abort();
    await Promise.all(this.lives.values());
    await Promise.all([...this.byPath.values()].map(async ({ backend }) => (await backend)?.stop()));
    if (this.errors.length > 0) throw this.errors[0];
  }

  private async until(isDone: () => boolean | Promise<boolean>): Promise<void> {
    do await sleep(PHASE_MS, undefined, { signal: this.stopped.signal });
    while (!(await isDone()));
  }

  private async live(parent: Master, path: string, object: string): Promise<void> {
    const workspace = newWorkspace(randomBytes(8).toString('hex'), path, 'Scheduling');
    const enter = async (phase: Workspace['phase'], spec?: object) => {
      workspace.phase = phase;
      await parent.ok('PATCH', object, {
        metadata: { labels: { 'tenancy.kcp.io/phase': phase } },
        spec,
        status: { phase },
      });
    };
    const isDeleted = async () => Boolean((await parent.ok('GET', object)).metadata.deletionTimestamp);
    const hold = (situation: Situation) => this.until(() => this.forced.get(path) !== situation || isDeleted());

    const first = { metadata: { finalizers: ['core.kcp.io/logicalcluster'] }, status: { phase: 'Scheduling' } };
    if ((await parent.request('PATCH', object, first)).status !== 200) return;
    this.byPath.set(path, workspace);
    await hold('scheduling');
    await enter('Initializing', { cluster: workspace.id, URL: `${this.server}/clusters/${path}` });
    await hold('initializing');
    await enter('Ready');
    await this.until(async () => {
      const phase = this.forced.get(path) === 'unavailable' ? 'Unavailable' : 'Ready';
      if (phase !== workspace.phase) await enter(phase);
      return isDeleted();
    });
    await enter('Deleting');
    this.cutWatches(path);
    if (workspace.backend) await this.empty(workspace, (await workspace.backend).master);
    this.byPath.delete(path);
    this.onDeletion();
    try {
      await this.until(() => workspace.followers.size === 0);
    } finally {
      await (await workspace.backend)?.stop();
    }
    await parent.ok('PATCH', object, { metadata: { finalizers: null } });
  }

  /**
   * As kcp does it: the CRDs go at once, whatever finalizers their objects have. Those of other objects are waited for.
   * The bindings go last, when the namespaces are empty.
   */
  private async empty({ path }: Workspace, master: Master): Promise<void> {
    const itemsAt = async (collection: string): Promise<any[]> => (await master.ok('GET', collection)).items;
    await master.ok('DELETE', LOGICAL_CLUSTER);
    await master.ok('PATCH', LOGICAL_CLUSTER, { status: { phase: 'Deleting' } });
    for (const { metadata } of (await itemsAt(CRDS)).filter((crd) => !isHidden(crd))) {
      await master.request('DELETE', `${CRDS}/${metadata.name}`);
      await master.request('PATCH', `${CRDS}/${metadata.name}`, { metadata: { finalizers: null } });
    }
    await this.until(async () => {
      await master.ok('DELETE', WORKSPACES);
      let left = (await itemsAt(WORKSPACES)).length;
      // An API server does not let the namespace `default` be deleted, so its content goes one by one.
      for (const resource of NAMESPACED_CONTENT) {
        for (const { metadata } of await itemsAt(`/api/v1/${resource}`)) {
          if (metadata.namespace === 'kube-system') continue;
          left++;
          await master.request('DELETE', `/api/v1/namespaces/${metadata.namespace}/${resource}/${metadata.name}`);
        }
      }
      for (const crd of (await itemsAt(CRDS)).filter(isBound)) {
        if (crd.spec.scope === 'Namespaced') left += await deleteObjectsOf(crd, master);
      }
      if (left > 0) return false;
      const { items: bindings } = await master.ok('DELETE', API_BINDINGS);
      this.onDeletion();
      return bindings.length === 0;
    });
    this.cutWatches(path);
  }
}
