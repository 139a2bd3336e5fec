// A workspace, a spec and the commits so far, with a composer that is crashed and loaded again. It needs jest's fake clocks.
import { KubeError } from '@plumbline/kube';
import type { Desired } from '@plumbline/planner';
import { CommitLog } from './commit-log';
import { configMap, desiredOf } from './examples';
import { MemoryComposer, type Wires } from './memory-composer';
import { MemoryWorkspace } from './memory-workspace';

/** Someone changes the workspace. An `edit` sets a value that is never used again. */
export type HandChange =
  | { type: 'edit'; child: string; key: string; manager: string }
  | { type: 'unset'; child: string; key: string }
  | { type: 'delete'; child: string };

/** A revision that gives the child a new manifest, or no longer names it. */
export type SpecChange = { type: 'deploy' | 'drop'; child: string };

/** What befalls one step of the protocol, which is a commit or a write. A change by hand comes just before the step. */
export type Fate =
  | 'succeeds'
  | 'crash before'
  | 'crash after'
  /** A write is refused, lost on its way, or carried out with no reply. A commit that fails ends a load as a crash does. */
  | 'refused'
  | 'lost'
  | 'unanswered'
  | HandChange;

const MAX_PASSES = 100;

class Crash extends Error {}

export class Simulation {
  readonly workspace = new MemoryWorkspace();
  readonly log = new CommitLog();
  spec: readonly Desired[] = [];
  /** The steps that have been carried out, and the crashes, in their order. */
  readonly steps: string[] = [];
  private composer?: MemoryComposer;
  private fates: Fate[] = [];
  private edits = 0;
  private revisions = 0;

  change(change: HandChange | SpecChange): void {
    const { child } = change;
    const others = this.spec.filter(({ ref }) => ref.name !== child);
    switch (change.type) {
      case 'edit':
        return this.workspace.edit(child, change.key, `edit ${++this.edits}`, change.manager);
      case 'unset':
        return this.workspace.edit(child, change.key, undefined, '');
      case 'delete':
        return this.workspace.deleteByHand(child);
      case 'deploy': {
        const desired = desiredOf(configMap({ revision: `${++this.revisions}`, color: 'blue' }, child));
        this.log.manifests.set(desired.hash, desired);
        this.spec = [...others, desired];
        return;
      }
      case 'drop':
        this.spec = others;
    }
  }

  /** Runs one pass, whose steps meet these fates in turn. */
  async pass(fates: readonly Fate[]): Promise<void> {
    this.fates = [...fates];
    await this.passAndWait();
  }

  /** Runs passes until nothing is left to do. Their steps meet these fates in turn, and succeed after that. */
  async settle(fates: readonly Fate[] = []): Promise<void> {
    this.fates = [...fates];
    for (let passes = 0; passes < MAX_PASSES; passes++) if ((await this.passAndWait()) === 'settled') return;
    throw new Error(`the composer is still busy after ${MAX_PASSES} passes`);
  }

  /** Lets the clocks run on to the next pass. */
  private async passAndWait(): Promise<'settled' | 'busy'> {
    this.composer ??= this.load();
    jest.advanceTimersByTime(1);
    try {
      const next = await this.composer.pass(this.spec);
      if (next === Infinity) return 'settled';
      jest.advanceTimersByTime(Math.max(Math.ceil(next - Date.now()), 0));
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
      this.composer = undefined;
    }
    return 'busy';
  }

  private load(): MemoryComposer {
    // Other writes of a batch are still under way when one crashes. None of them may get through afterwards.
    let isAlive = true;
    const crash = (): never => {
      if (isAlive) this.steps.push('crash');
      isAlive = false;
      throw new Crash();
    };
    const nextFate = (): Fate => {
      const fate = this.fates.shift() ?? 'succeeds';
      if (typeof fate === 'object') this.change(fate);
      return fate;
    };

    const wires: Wires = {
      commit: async (changes) => {
        if (!isAlive) crash();
        const fate = nextFate();
        if (fate === 'crash before' || fate === 'refused' || fate === 'lost') crash();
        this.steps.push('commit');
        await this.log.commit(changes);
        if (changes.removed.length) this.workspace.keepEditsOf(this.log.readInventory().map(({ ref }) => ref.name));
        return fate === 'crash after' || fate === 'unanswered' ? crash() : true;
      },
      send: (request) => {
        if (!isAlive) crash();
        if (request.verb === 'get' || request.path.includes('dryRun')) return this.workspace.answer(request);
        const fate = nextFate();
        if (fate === 'crash before') crash();
        if (fate === 'refused') throw new KubeError('Throttled', 'too many requests');
        if (fate === 'lost') throw new KubeError('Unreachable', 'the request timed out');
        const reply = this.workspace.answer(request);
        this.steps.push(request.verb);
        if (fate === 'unanswered') throw new KubeError('Unreachable', 'the request timed out');
        return fate === 'crash after' ? crash() : reply;
      },
    };
    return new MemoryComposer(this.workspace, this.log, wires);
  }
}
