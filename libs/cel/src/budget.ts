// Blueprints and readiness rules come from untrusted tenants and run on the event loop, so all work on them is counted
// in steps. A step is about one operation on a small value.
import { setImmediate } from 'node:timers/promises';
import type { Json } from '@plumbline/model';

/** The budget of work that cannot yield to the event loop: one compilation, one expression or one check of values. */
export const STEPS_AT_ONCE = 300_000;
export const MAX_TEXT_LENGTH = 1024 * 1024;
const MAX_VALUE_DEPTH = 100;

const CHARACTERS_PER_STEP = 16;
const STEPS_BETWEEN_PAUSES = 30_000;

/** A mistake in what a tenant wrote. The code that catches it knows the field path, and adds that. */
export class Fault extends Error {}

export class OverBudget extends Fault {}

export class Budget {
  spent = 0;
  private pausedAt = 0;
  private refusal?: OverBudget;

  constructor(
    private readonly limit: number,
    private readonly subject: string,
  ) {}

  spend(steps: number): void {
    this.spent += steps;
    if (this.spent <= this.limit) return;
    throw (this.refusal ??= new OverBudget(`${this.subject} takes more than ${this.limit} steps`));
  }

  spendOnText(length: number): void {
    this.spend(1 + length / CHARACTERS_PER_STEP);
  }

  /**
   * Yields to the event loop if enough steps were spent since the last yield, so that requests and lease renewals go
   * on.
   */
  async pause(): Promise<void> {
    if (this.spent - this.pausedAt < STEPS_BETWEEN_PAUSES) return;
    this.pausedAt = this.spent;
    await setImmediate();
  }
}

export function checkDepth(depth: number): void {
  if (depth > MAX_VALUE_DEPTH) throw new Fault(`a value is nested more than ${MAX_VALUE_DEPTH} levels deep`);
}

/** Spends the steps that one walk over a JSON value costs. */
export function spendOnJson(value: Json | undefined, budget: Budget, depth = 0): void {
  checkDepth(depth);
  budget.spendOnText(typeof value === 'string' ? value.length : 0);
  if (Array.isArray(value)) for (const item of value) spendOnJson(item, budget, depth + 1);
  else if (typeof value === 'object' && value !== null) {
    for (const key of Object.keys(value)) {
      budget.spendOnText(key.length);
      spendOnJson(value[key], budget, depth + 1);
    }
  }
}
