// The keep marks of revisions that were stored but never applied. Revision 2 marks a child to be kept, and revision 3 drops
// it before revision 2 is rendered. Neither the live object nor its baseline shows the mark, yet the child must stay.
import { appliedGenerationOf, type ObjectRef } from '@plumbline/model';
import { listRevisionsSince, readRevision, readStatus, type RevisionMarks } from '@plumbline/store';
import { outlineKey, outlineOf, resourceKey, type Outline, type OutlinedChild } from './outline';
import type { CompositionContext, Origin } from './context';

/** Stands for every child of a revision that can no longer be read, as when its blueprint is deleted. It may have marked any. */
const ANY_CHILD = '*';

interface RecentRevisions {
  /** The generation that was last applied. */
  applied: number;
  /** Newest first, down to the one that was last applied. */
  revisions: RevisionMarks[];
}

export class StoredMarks {
  private recent?: Promise<RecentRevisions>;
  /** For each key, what the newest spec that declares it says. A spec's `age` is the number of specs that were read before it. */
  private readonly marks = new Map<string, { stays: boolean; age: number }>();
  /** Specs are read one at a time, newest first, and only as far as a question needs. */
  private readonly specs = this.unappliedSpecs();
  private specsRead = 0;
  /** The read that is under way, which concurrent questions share. */
  private reading?: Promise<boolean>;

  /** `rendered` is a generation that is known to declare none of the children that leave, and so need not be read. */
  constructor(
    private readonly context: CompositionContext,
    private readonly rendered?: number,
  ) {}

  /** Whether the newest unapplied revision that declares the child has it released. Undefined where none declares it. */
  async stays(workspace: string, ref: ObjectRef, origin: Origin | undefined): Promise<boolean | undefined> {
    const keys = [outlineKey(workspace, ref), ANY_CHILD, ...(origin ? [resourceKey(origin.id)] : [])];
    for (;;) {
      const [newest] = keys.flatMap((key) => this.marks.get(key) ?? []).sort((a, b) => a.age - b.age);
      if (newest) return newest.stays;
      this.reading ??= this.readNext();
      if (!(await this.reading)) return undefined;
    }
  }

  /** The children whose newest manifest, applied or not, says to keep them. */
  async *marked(): AsyncGenerator<OutlinedChild> {
    const seen = new Set<string>();
    for (const { generation } of (await this.readRecent()).revisions) {
      for (const child of (await this.outlineAt(generation))?.children ?? []) {
        if (child.isMarked && !seen.has(child.keys[0])) yield child;
        seen.add(child.keys[0]);
      }
    }
  }

  private readRecent(): Promise<RecentRevisions> {
    const { db, id } = this.context;
    return (this.recent ??= readStatus(db, id).then(async (status) => {
      const applied = status ? appliedGenerationOf(status) : 0;
      return { applied, revisions: await listRevisionsSince(db, id, applied) };
    }));
  }

  private async outlineAt(generation: number): Promise<Outline | undefined> {
    const { db, id, home } = this.context;
    return outlineOf(db, { ...this.context, workspace: home.name }, (await readRevision(db, id, generation)).spec);
  }

  /** For each spec, newest first, whether each of its children stays. */
  private async *unappliedSpecs(): AsyncGenerator<Iterable<[string, boolean]>> {
    const { applied, revisions } = await this.readRecent();
    for (const { generation, upcomingMarks } of revisions) {
      yield upcomingMarks.map((key) => [key, true]);
      if (generation === applied || generation === this.rendered) continue;
      const stays = (await this.outlineAt(generation))?.stays ?? new Map([[ANY_CHILD, true]]);
      // A resource whose children have no known names may not declare the child in question, so its word counts only to keep it.
      const isResource = (key: string): boolean => key.startsWith(resourceKey(''));
      yield [...stays].filter(([key, isKept]) => isKept || !isResource(key));
    }
  }

  /** False once no spec is left. Then, and after a failure, `reading` stays set, so every later question gets the same answer. */
  private async readNext(): Promise<boolean> {
    const { done, value } = await this.specs.next();
    if (done) return false;
    const age = this.specsRead++;
    for (const [key, stays] of value) if (!this.marks.has(key)) this.marks.set(key, { stays, age });
    this.reading = undefined;
    return true;
  }
}
