// Lays the items of a plan out in the order in which they are carried out.
import type { PlanItem } from '@plumbline/model';
import { WAVE, waveOfTurn } from '@plumbline/schedule';
import type { HookTurn } from './turns';

export interface PlannedChild {
  readonly item: PlanItem;
  readonly wave: number;
  readonly depth: number;
}

export interface PlannedTurn {
  readonly item: PlanItem;
  readonly turn: HookTurn;
}

/**
 * `children` come in their stages, and `turns` in their order. A child is applied after those that it depends on, whatever
 * their kinds, and a wave's hooks follow its children. `between` comes before the hooks that wait for all of them.
 */
export function inPlanOrder(children: PlannedChild[], turns: PlannedTurn[], between: PlanItem[]): PlanItem[] {
  const last = Number.MAX_SAFE_INTEGER;
  const entries = [
    ...children,
    ...between.map((item) => ({ item, wave: WAVE.afterHooks, depth: 0 })),
    ...turns.map(({ item, turn }) => ({ item, wave: waveOfTurn(turn), depth: last })),
  ];
  return entries.sort((a, b) => a.wave - b.wave || a.depth - b.depth).map(({ item }) => item);
}
