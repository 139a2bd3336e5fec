// The order of one composition's revision: the compositions that it depends on, its hooks and its waves.
import { appliedGenerationOf, type CompositionStatus } from '@plumbline/model';
import { listCauses } from '@plumbline/store';
import { Hooks } from '../hooks/hooks';
import type { Inventory } from '../inventory/inventory';
import { isPaused, type PassContext } from '../pass/context';
import { Waves } from '../pass/waves';
import type { Revision } from '../revision/revision';
import type { Home } from '../workspace/home';
import { DependencyCheck } from './dependency-check';
import type { Outstanding } from './waits';

/** An edit that is accepted changes nothing else. If its child waited for a wave, the edit would be reverted meanwhile. */
async function onlyAccepts({ home, header, revision }: PassContext, applied: number): Promise<boolean> {
  if (revision.cause !== 'accept' || !applied) return false;
  const causes = await listCauses(home.settings.db, header.id, { after: applied, upTo: revision.generation });
  return causes.every(({ cause }) => cause === 'accept');
}

export class Sequence {
  readonly waves: Waves;
  readonly hooks: Hooks;
  private readonly dependencies: DependencyCheck;
  private followed?: { revision: Revision; isWaived: boolean };
  /** How many objects of an unknown kind waited for their wave, as of the last pass. */
  private curable = 0;

  constructor(home: Home, inventory: Inventory, wake: () => void) {
    this.waves = new Waves(inventory);
    this.hooks = new Hooks(home, wake);
    this.dependencies = new DependencyCheck(home, wake);
  }

  get outstanding(): Outstanding {
    return { dependencies: this.dependencies.waits, hooks: this.hooks.report() };
  }

  /** When a pass is due without any news, in epoch milliseconds. */
  get dueAt(): number {
    return Math.min(this.waves.dueAt, this.hooks.dueAt);
  }

  /** After the render, and before any batch. */
  async prepare(pass: PassContext, status: CompositionStatus): Promise<void> {
    const { home, header, revision } = pass;
    const applied = appliedGenerationOf(status);
    if (this.followed?.revision !== revision) this.followed = { revision, isWaived: await onlyAccepts(pass, applied) };
    const { isWaived } = this.followed;

    const hasGoneAhead = applied === revision.generation || this.hooks.ledger.round?.generation === revision.generation;
    const writesNothing = header.deletion !== null || revision.onlyObserves;
    // What was ready during a pause may not be at its end, so it is asked again then.
    const isAsked = !hasGoneAhead && !writesNothing && !isWaived && !isPaused(pass, { target: home.workspace });
    if (revision.spec.dependsOn?.length || this.dependencies.waits.length)
      await this.dependencies.follow(pass.header.name, isAsked ? revision : undefined);

    this.waves.follow(revision, isWaived);
    await this.hooks.follow(pass, status, this.dependencies.waits.length > 0);
  }

  dispose(): void {
    this.hooks.dispose();
    this.dependencies.dispose();
  }

  /** An earlier wave has become ready, and its operator may have brought the kind. */
  retryCuredFaults({ revision }: PassContext): void {
    const curable = revision.lastRender.faults.filter((fault) => this.waves.mayBeCured(fault)).length;
    if (curable < this.curable) revision.restartFaults();
    this.curable = curable;
  }
}
