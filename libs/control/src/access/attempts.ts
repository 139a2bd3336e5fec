// A call is tried with the caller's accesses in turn, until one is not turned away. It is turned away before it has changed anything.
import { Denial, Problem, type Scope } from '@plumbline/model';
import type { Access } from './caller';

/** Hundreds of grants may match one caller, so an attempt that fails rules out the others that would. */
export class Attempts {
  private untried: Access[];

  constructor(accesses: Access[]) {
    this.untried = [...accesses];
  }

  async run<Result>(attempt: (access: Access) => Promise<Result>): Promise<Result> {
    const refusals: Problem[] = [];
    for (let access = this.untried.shift(); access; access = this.untried.shift()) {
      try {
        return await attempt(access);
      } catch (error) {
        if (!(error instanceof Denial || (error instanceof Problem && error.code === 'Forbidden'))) throw error;
        refusals.push(error);
      }
    }
    // An access that has found what the call names has the more telling refusal.
    throw refusals.find(({ code }) => code !== 'NotFound') ?? refusals[0];
  }

  hasUntried(fits: (access: Access) => boolean): boolean {
    return this.untried.some(fits);
  }

  keepOnly(fits: (access: Access) => boolean): void {
    this.untried = this.untried.filter(fits);
  }

  /** For a refusal that every access would get. */
  giveUp(): void {
    this.untried = [];
  }

  /** Skips the accesses before the first that reaches something, which it finds by halving. */
  async skipToFirst(reachesAny: (scopes: Scope[]) => Promise<boolean>): Promise<void> {
    let [low, high] = [0, this.untried.length];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if (await reachesAny(this.untried.slice(low, middle + 1).map(({ scope }) => scope))) high = middle;
      else low = middle + 1;
    }
    this.untried = this.untried.slice(low);
  }
}
