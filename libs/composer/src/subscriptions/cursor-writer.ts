// A cursor is stored after each request, so that a crash repeats only the last. All that are due share one statement.
import { storeAdvances, type Advance, type Database } from '@plumbline/store';
import type { RightOfWay } from '../right-of-way';

interface Round {
  advances: Advance[];
  stored: Promise<Set<string>>;
}

export class CursorWriter {
  private next?: Round;
  private lastEnded: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly db: Database,
    private readonly rightOfWay: RightOfWay,
  ) {}

  /** False where the subscription has been changed, deleted or taken. */
  async store(advance: Advance): Promise<boolean> {
    const round = (this.next ??= this.newRound());
    round.advances.push(advance);
    return (await round.stored).has(advance.id);
  }

  private newRound(): Round {
    const advances: Advance[] = [];
    const stored = this.lastEnded.then(async () => {
      await this.rightOfWay.giveWay();
      this.next = undefined;
      return storeAdvances(this.db, advances);
    });
    this.lastEnded = stored.catch(() => undefined);
    return { advances, stored };
  }
}
