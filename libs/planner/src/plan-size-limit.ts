// Bounds a plan's changes in bytes. They are cut as each child is planned, so the memory of a plan is bounded too.
import { jsonBytes, mapPaced, recordedChange, type Change, type ExactChange, type PlanItem } from '@plumbline/model';

export const PLAN_BYTES = 8 * 1024 * 1024;
const CHILD_BYTES = 512 * 1024;
/** Room for both sides of the largest ConfigMap. */
const FULL_CHILD_BYTES = 3 * 1024 * 1024;
/** Each child has this much, however much the others took. */
const ASSURED_BYTES = 1024;
/** A child is full once so many of its changes have not fitted. */
const MAX_MISFITS = 100;

/** A change without the fields that only records need. */
export const plainChange = ({ digest, isPassword, maskedPath, ...change }: ExactChange): Change => change;

export class PlanSizeLimit {
  private left: number;
  private readonly childBytes: number;

  constructor({ full, maxBytes = PLAN_BYTES }: { full?: boolean; maxBytes?: number }) {
    this.left = maxBytes;
    this.childBytes = full ? FULL_CHILD_BYTES : CHILD_BYTES;
  }

  /** A change whose values do not fit is given as the history would record it, or else only counted. */
  async fit(
    exact: ExactChange[],
    show: (change: ExactChange) => Change,
  ): Promise<Pick<PlanItem, 'changes' | 'omittedChanges'>> {
    const changes: Change[] = [];
    let used = 0;
    let misfits = 0;
    const take = (change: Change): boolean => {
      const bytes = jsonBytes(change) + 1;
      const fitsChild = used + bytes <= this.childBytes;
      const fitsPlan = used + bytes <= ASSURED_BYTES || bytes <= this.left;
      if (!fitsChild || !fitsPlan) return false;
      used += bytes;
      this.left -= bytes;
      changes.push(change);
      return true;
    };
    await mapPaced(exact, (change) => {
      if (misfits >= MAX_MISFITS) return;
      const isTaken = take(show(change)) || take(recordedChange(change));
      if (!isTaken) misfits += 1;
    });
    return { changes, omittedChanges: exact.length - changes.length || undefined };
  }
}
