// One life of a composer, from its load to its crash. The inventory, the watch's filter, the pass, the planner and the
// writer are the product's own. Only the workspace and what has been committed are in memory.
import { guardDigest } from '@plumbline/drift';
import type { KubeObject, ObjectRef } from '@plumbline/model';
import { childKey, type Desired } from '@plumbline/planner';
import { added, loaded } from '../src/child/loaded';
import { declared, revised, undeclared } from '../src/child/rendered';
import { Inventory } from '../src/inventory/inventory';
import type { PassStore } from '../src/inventory/pass-store';
import type { PassContext } from '../src/pass/context';
import { Pass } from '../src/pass/pass';
import { selectBatch } from '../src/pass/select';
import { Waves } from '../src/pass/waves';
import type { CacheEntry, Informer, Subscriber } from '../src/workspace/informers';
import type { ProbedTarget } from '../src/workspace/target';
import type { CommitLog } from './commit-log';
import { COMPOSITION_ID, CONTEXT, RULES, TARGET } from './examples';
import type { MemoryWorkspace, WorkspaceRequest } from './memory-workspace';

/** Every commit and every request goes through here, and may fail on the way. */
export interface Wires {
  commit: PassStore['commit'];
  send(request: WorkspaceRequest): unknown;
}

const CONFIG_MAPS = { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps', namespaced: true };
const ignore = (): undefined => undefined;

function cacheEntryOf(object: KubeObject): CacheEntry {
  return { version: object.metadata.resourceVersion, digest: guardDigest(object, CONTEXT.salt), unready: undefined };
}

/** Its informer tells of a change at once, so the echo of a write always comes before the reply. */
export function targetOf(workspace: MemoryWorkspace, send: Wires['send']): ProbedTarget {
  const subscribers = new Map<string, Subscriber>();
  workspace.onChange = (object, isGone) =>
    subscribers.get(object.metadata.name)?.onEvent(object, isGone ? undefined : cacheEntryOf(object));
  const informer: Partial<Informer> = {
    listed: { at: performance.now(), version: `${workspace.version}` },
    cached: ({ name }) => {
      const object = workspace.read(name);
      return object && cacheEntryOf(object);
    },
    remove: ({ name }, subscriber) => {
      subscribers.delete(name);
      subscriber.informer = undefined;
    },
  };
  const subscribe = ({ name }: ObjectRef, _isObserved: boolean, subscriber: Subscriber): void => {
    subscribers.set(name, subscriber);
    subscriber.informer = informer as Informer;
  };
  const connection = {
    discovery: { find: async () => CONFIG_MAPS, require: async () => CONFIG_MAPS, pluralOf: () => CONFIG_MAPS.plural },
    send: async (request: WorkspaceRequest, guard?: () => Promise<void>) => {
      await guard?.();
      return send(request);
    },
  };
  const trails = { writing: ignore, isFollowing: ignore, looked: ignore, deleted: ignore, storeSoon: ignore };
  const target = { ...TARGET, connection, informers: { subscribe }, trails, isReachable: true, suspect: ignore };
  return target as unknown as ProbedTarget;
}

/** What a pass reads of its composition: one in revert mode, with manifests that all render, that is never paused. */
export function passContextOf(inventory: Inventory, store: PassStore): PassContext {
  const home = {
    workspace: { ...TARGET, tenant: 'acme' },
    settings: { concurrency: 2, log: { warn: ignore } },
    salt: CONTEXT.salt,
    hasLease: () => true,
    isLeaseConfirmed: () => true,
    events: { add: ignore, postpone: ignore },
    tally: { add: ignore },
  };
  const revision = {
    rules: RULES,
    spec: { mode: 'revert', adopt: false },
    authorship: CONTEXT.authorship,
    isWhole: true,
    lastRender: { references: new Set() },
    definesKindOf: () => false,
  };
  return {
    inventory,
    store,
    home,
    revision,
    waves: new Waves(inventory),
    header: { id: COMPOSITION_ID, name: 'shop', generation: 1, paused: false, pausedWorkspaces: [], deletion: null },
    composition: { id: COMPOSITION_ID, salt: CONTEXT.salt, otherOwnerOf: async () => undefined },
    restoreCheck: { checkDecisions: ignore },
    storedMarks: { stays: ignore },
  } as unknown as PassContext;
}

export class MemoryComposer {
  private readonly inventory = new Inventory({
    hasBlueprint: () => false,
    onLiveObjectChange: ignore,
    wake: () => this.runningPass?.wake(),
  });
  private readonly target: ProbedTarget;
  private readonly context: PassContext;
  private runningPass?: Pass;
  private rendered?: readonly Desired[];

  constructor(workspace: MemoryWorkspace, log: CommitLog, wires: Wires) {
    this.target = targetOf(workspace, wires.send);
    const store = {
      commit: wires.commit,
      readBaselines: (ids: string[]) => log.readBaselines(ids),
      manifestsOf: log.manifestsOf,
    };
    this.context = passContextOf(this.inventory, store);
    for (const stored of log.readInventory())
      this.inventory.add(loaded(stored, TARGET.name, performance.now()), this.target);
  }

  /** Returns when the next pass is due. */
  async pass(spec: readonly Desired[]): Promise<number> {
    const { inventory, context } = this;
    if (spec !== this.rendered) this.render(spec);
    this.runningPass = new Pass(context, { conclude: (unit) => inventory.saveUpdates(unit), report: ignore });
    await this.runningPass.run();
    if (selectBatch(context, 1).length) return 0;
    return Math.min(...[...inventory.sets.timed].map(({ state }) => state.dueAt!));
  }

  private render(spec: readonly Desired[]): void {
    const { inventory, target } = this;
    const facts = { isNew: true, hasBlueprint: false, rulesDigest: RULES.serviceDigest };
    inventory.updateEach(inventory.all.values(), (state) => revised(state, facts));

    const named = spec.map((desired) => {
      const known = inventory.all.get(childKey(target.id, desired.ref));
      const child = known ?? inventory.add(added(crypto.randomUUID(), target, desired.ref), target);
      inventory.update(child, (state) => declared(state, desired, false));
      return child;
    });
    for (const child of [...inventory.all.values()].filter((one) => !named.includes(one))) {
      if (child.state.isStored) inventory.update(child, (state) => undeclared(state, true));
      else inventory.discard(child);
    }
    this.rendered = spec;
  }
}
