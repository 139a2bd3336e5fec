// Before a composition's first write: is its workspace ahead of the database, as after a restore? If so, it is paused.
// Its watermark in Redis usually tells. Where that is lost, its children are read for traces of a later deploy. In a
// database that is known to be a restored one, any write that is due counts as such a trace.
import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { presumedPresent, referrersOfKept, type Policy, type Referrers } from '@plumbline/drift';
import { KubeError } from '@plumbline/kube';
import { shortNameOf, type KubeObject } from '@plumbline/model';
import { readBaseline, readLive, type Decision, type StoredBaseline, type Subject } from '@plumbline/planner';
import type { Watermark } from '@plumbline/queue';
import { hasHeeded, hasRevision, heedWatermark, recordRestoreChecked } from '@plumbline/store';
import type { CompositionHeader, Database } from '@plumbline/store';
import { wasRead } from '../child/decided';
import type { Child } from '../inventory/child';
import type { Inventory } from '../inventory/inventory';
import { otherWorkspacesOf } from '../inventory/other-workspaces';
import type { Revision } from '../revision/revision';
import type { Home } from '../workspace/home';
import { Superseded } from '../workspace/superseded';
import { adoptsFromLostMember } from './lost-members';
import { pauseAhead, renewLostPause } from './pause-ahead';
import { findStray } from './strays';
import { traceIn, type ChildEvidence, type Trace } from './traces';

const AGAIN_MS = 500;
/** Stands for the watermark of a fleet's lost member, whose id nobody knows any more. */
const LOST_MEMBER = 'lost member';
/** How long the check waits for a watch that has failed, and for the checks of the other compositions. */
const WATCH_PATIENCE_MS = 10_000;
const OTHERS_PATIENCE_MS = 60_000;

interface Decided {
  child: Child;
  subject: Subject;
  decision: Decision | KubeError;
}

/** What the watermark knows and the database does not, if anything. */
async function lostSince(db: Database, header: CompositionHeader, mark: Watermark): Promise<string | undefined> {
  // A deletion can become an orphaning, but never the reverse.
  if (mark.deletion && mark.deletion !== header.deletion && header.deletion !== 'orphan')
    return 'the composition was deleted later';
  const isCurrent = mark.generation === header.generation && mark.hash === header.hash;
  if (isCurrent || (await hasRevision(db, header.id, mark.generation, mark.hash))) return undefined;
  return `a later revision was deployed, as generation ${mark.generation}`;
}

/** What is left to do of a rendered spec, if anything. */
function unfinishedIn(revision: Revision, { sets }: Inventory, isApplied: boolean): string | undefined {
  if (revision.onlyObserves) return undefined;
  const [toApply] = sets.toApply;
  if (toApply) return `${shortNameOf(toApply.state.stored.ref)} would be applied`;
  const toRemove = [...sets.toRemove].find(({ state }) => state.stored.uid);
  if (toRemove) return `${shortNameOf(toRemove.state.stored.ref)} would be removed`;
  if (!isApplied && revision.lastRender.order.hooks.length) return 'its hooks may have run since';
  return revision.isWhole ? undefined : 'part of the spec is still to be applied';
}

function dutyOf({ deletion }: CompositionHeader, { spec }: Revision): ChildEvidence['duty'] {
  if (deletion) return 'remove';
  return spec.mode === 'revert' ? 'revert' : 'report';
}

/** Each of its three public steps throws `Superseded` once it has paused the composition. */
export class RestoreCheck {
  /** The children that could still show a trace. */
  private readonly unseen = new Set<Child>();
  /** Those of them that are still to be read ahead of any batch. One that cannot be is seen when a batch reads it. */
  private readonly unread = new Set<Child>();
  private trace?: Trace;
  private hasBegun = false;
  /** How many pauses were in force at the last pass. */
  private pauses = 0;
  private waitingSince?: number;
  private written?: Watermark;

  constructor(
    private readonly home: Home,
    private readonly inventory: Inventory,
  ) {}

  /** At the start of a pass. Returns when to ask again, or undefined where the pass may go ahead. */
  async delay(header: CompositionHeader, revision: Revision, isApplied: boolean): Promise<number | undefined> {
    const pauses = Number(header.paused) + header.pausedWorkspaces.length;
    // A pause that ends under a running composer may have been lost in a failover.
    if (pauses < this.pauses) await this.renewPauses(header);
    this.pauses = pauses;
    if (!this.hasBegun) await this.begin(header);
    // A failover that loses commits takes the database back under a running composer.
    else if (this.written && header.generation <= this.written.generation) await this.compare(header, this.written);
    if (this.home.restores.unchecked.has(header.id)) {
      if (!(await this.readChildren(header, revision, isApplied))) return Date.now() + AGAIN_MS;
      if (!this.unseen.size && !this.isRestored(header)) await this.end(header);
    }
    this.writeWatermark(header);
    return undefined;
  }

  /** After the render. What a restored database has left to apply or to prune may have been called off since. */
  async checkRender(header: CompositionHeader, revision: Revision, isApplied: boolean): Promise<void> {
    if (!this.isRestored(header) || !revision.isRendered) return;
    const text = header.deletion ? undefined : unfinishedIn(revision, this.inventory, isApplied);
    if (text) this.trace = { weight: 'hint', text };
    await this.pauseIfConvinced(header);
    if (this.unseen.size) return;
    await this.end(header);
    this.writeWatermark(header);
  }

  /** After a batch has decided, and before it records anything. */
  async checkDecisions(header: CompositionHeader, revision: Revision, batch: readonly Decided[]): Promise<void> {
    const adopts = ({ decision }: Decided): boolean =>
      !(decision instanceof KubeError) && adoptsFromLostMember(this.home.workspace, header, decision);
    if (batch.some(adopts)) await this.pauseOnce(header, LOST_MEMBER, 'its fleet deployed here later');
    for (const { child, subject, decision } of batch) {
      if (decision instanceof KubeError || !wasRead(decision) || !this.unseen.has(child)) continue;
      await this.examine(header, revision, child, subject.baseline, decision.live);
    }
    await this.pauseIfConvinced(header);
  }

  /** The watermark expires unless it is written again, which the next pass then does. */
  renewWatermark(): void {
    this.written = undefined;
  }

  private async begin(header: CompositionHeader): Promise<void> {
    const [mark] = await Promise.all([this.home.settings.queues.watermarks.read(header.id), this.renewPauses(header)]);
    if (mark) await this.compare(header, mark);
    this.hasBegun = true;
    if (mark?.isComplete || !this.home.restores.unchecked.has(header.id)) return this.end(header);
    for (const child of this.inventory.all.values()) {
      const { uid, intent, ref, status } = child.state.stored;
      if (intent) {
        this.trace ??= { weight: 'hint', text: `${shortNameOf(ref)} was being written` };
      } else if (uid && !status.observed) {
        this.unseen.add(child);
        this.unread.add(child);
      }
    }
  }

  private async renewPauses({ id, name }: CompositionHeader): Promise<void> {
    const { home, inventory } = this;
    const targets = new Set([home.targets.home, ...inventory.targets]);
    const subjects = [
      { id, workspace: home.workspace.name, composition: name },
      ...[...targets].map((target) => ({ id: target.id, workspace: target.name })),
    ];
    const renewed = await Promise.all(subjects.map((subject) => renewLostPause(home, subject)));
    if (renewed.includes(true)) throw new Superseded();
  }

  private async compare(header: CompositionHeader, mark: Watermark): Promise<void> {
    const lost = await lostSince(this.home.settings.db, header, mark);
    if (lost) await this.pauseOnce(header, mark.id, lost);
  }

  /** The watermark is still there after a resume, and would pause the composition again unless it is noted as heeded. */
  private async pauseOnce(header: CompositionHeader, watermarkId: string, text: string): Promise<void> {
    const { db } = this.home.settings;
    if (await hasHeeded(db, header.id, watermarkId)) return;
    await this.pause(header, { weight: 'proof', text });
    await heedWatermark(db, header.id, watermarkId);
    throw new Superseded();
  }

  /** False while a watch, or the check of another composition, is worth waiting for. */
  private async readChildren(header: CompositionHeader, revision: Revision, isApplied: boolean): Promise<boolean> {
    const { restores, targets } = this.home;
    this.waitingSince ??= performance.now();
    const waitedMs = performance.now() - this.waitingSince;
    const isListComing = ({ target, watch: { informer } }: Child): boolean => {
      if (target.state === 'unknown') return true;
      if (!target.isReachable || informer?.listed) return false;
      return !informer?.error || (informer.error.type !== 'permanent' && waitedMs < WATCH_PATIENCE_MS);
    };
    for (const child of this.unseen) if (!this.inventory.has(child)) this.markSeen(child);
    if ([...this.unread].some(isListComing)) return false;

    const reachable = [...this.unread].filter(({ target }) => target.isReachable);
    await pLimit(this.home.settings.concurrency).map(reachable, (child) => this.readChild(header, revision, child));
    if (reachable.length && this.isRestored(header) && !this.trace) {
      const stray = await findStray(header.id, this.inventory);
      if (stray) this.trace = { weight: 'hint', text: `${shortNameOf(stray)} is not in the inventory` };
    }
    await this.pauseIfConvinced(header);
    if (targets.home.isReachable) restores.awaited.delete(header.id);
    // Proof from another composition would give weight to a hint, and to a spec that is still to be applied.
    const isInDoubt = this.trace !== undefined || !isApplied;
    if (isInDoubt && targets.home.isReachable && restores.awaited.size && waitedMs < OTHERS_PATIENCE_MS) return false;
    this.trace = undefined;
    this.waitingSince = undefined;
    return true;
  }

  private async readChild(header: CompositionHeader, revision: Revision, child: Child): Promise<void> {
    const { stored } = child.state;
    const { informer } = child.watch;
    this.unread.delete(child);
    if (!informer?.listed || this.isConvinced(header)) return;
    // An equal digest shows that no write is due, unless the child has an open record or is to be deleted.
    const isSettled = !stored.record && !header.deletion;
    if (isSettled && informer.cached(stored.ref, child.watch.cluster)?.digest === stored.digest)
      return this.markSeen(child);
    try {
      const live = await readLive(child.target.connection, stored.ref, stored.status.plural);
      const baseline = await readBaseline(this.home.settings.db, stored.id);
      await this.examine(header, revision, child, baseline, live);
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
    }
  }

  private async examine(
    header: CompositionHeader,
    revision: Revision,
    child: Child,
    baseline: StoredBaseline | undefined,
    live: KubeObject | undefined,
  ): Promise<void> {
    this.markSeen(child);
    if (!baseline || (header.deletion && !live)) return;
    const policyUnder = (referrers?: Referrers): Policy =>
      revision.rules.policyFor(baseline.declared, baseline.origin?.id, referrers);
    // What an autoscaler was allowed to set is no sign of a later revision.
    const policy = policyUnder(presumedPresent(live ? await referrersOfKept(policyUnder(), baseline, live) : []));
    const duty = dutyOf(header, revision);
    const trace = await traceIn({ compositionId: header.id, child: child.state.stored, baseline, policy, live, duty });
    if (!this.trace || trace?.weight === 'proof') this.trace = trace;
  }

  private markSeen(child: Child): void {
    this.unseen.delete(child);
    this.unread.delete(child);
  }

  private isRestored({ id }: CompositionHeader): boolean {
    const { restores } = this.home;
    const entry = restores.unchecked.get(id);
    return entry !== undefined && (entry.isCopied || restores.isBehind);
  }

  private isConvinced(header: CompositionHeader): boolean {
    return this.trace !== undefined && (this.trace.weight === 'proof' || this.isRestored(header));
  }

  private async pauseIfConvinced(header: CompositionHeader): Promise<void> {
    if (!this.trace || !this.isConvinced(header)) return;
    await this.pause(header, this.trace);
    throw new Superseded();
  }

  private async pause(header: CompositionHeader, { weight, text }: Trace): Promise<void> {
    const { home, inventory } = this;
    home.restores.isBehind ||= weight === 'proof';
    await pauseAhead(home, text, { ...header, concerns: otherWorkspacesOf(home, header, inventory) });
    await this.end(header);
  }

  private async end({ id }: CompositionHeader): Promise<void> {
    const { restores, settings } = this.home;
    if (restores.unchecked.get(id)?.isCopied) await recordRestoreChecked(settings.db, id);
    restores.end(id);
  }

  /** A paused composition acts on nothing, so its watermark stays, and also stops a second try at the same restore. */
  private writeWatermark({ id, generation, hash, deletion, paused, pausedWorkspaces }: CompositionHeader): void {
    const { restores, workspace, settings } = this.home;
    if (paused || pausedWorkspaces.includes(workspace.id)) return;
    const mark = { generation, hash, deletion, isComplete: !restores.unchecked.has(id) };
    if (isDeepStrictEqual({ ...mark, id: this.written?.id }, this.written)) return;
    this.written = { id: randomUUID(), ...mark };
    settings.queues.watermarks.write(id, this.written);
  }
}
