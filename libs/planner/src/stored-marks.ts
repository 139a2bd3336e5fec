// The prune marks of the revisions that are stored and were never applied. The next one may have overtaken them before
// any render, so neither the live object nor its baseline shows what they said.
import { appliedGenerationOf } from '@plumbline/model';
import { listRevisionsSince, readRevision, readStatus, type RevisionMarks } from '@plumbline/store';
import type { Subject } from './decision';
import { outlineKey, outlineOf, resourceKey, type Outline, type OutlinedChild } from './outline';
import type { CompositionContext } from './context';

/** Stands for every child of a revision that can no longer be read, as when its blueprint is deleted. It may have marked any. */
const ANY_CHILD = '*';

interface Span {
  applied: number;
  /** Newest first, down to the one that was last applied. */
  revisions: RevisionMarks[];
}

export class StoredMarks {
  private span?: Promise<Span>;
  /** Whether a child stays, by the newest spec read so far that declares it, and how many were read before that. */
  private readonly verdicts = new Map<string, { stays: boolean; age: number }>();
  private readonly specs = this.unappliedSpecs();
  private read = 0;
  private reading?: Promise<boolean>;

  /** `rendered` is a generation that is known to declare none of the children that leave, and so need not be read. */
  constructor(
    private readonly context: CompositionContext,
    private readonly rendered?: number,
  ) {}

  /** Whether the newest such revision that declares the child has it released. Undefined where none declares it. */
  async stays({ target, child, baseline }: Subject): Promise<boolean | undefined> {
    const keys = [
      outlineKey(target.name, child.ref),
      ANY_CHILD,
      ...(baseline?.origin ? [resourceKey(baseline.origin.id)] : []),
    ];
    for (;;) {
      const [newest] = keys.flatMap((key) => this.verdicts.get(key) ?? []).sort((a, b) => a.age - b.age);
      if (newest) return newest.stays;
      this.reading ??= this.readNext();
      if (!(await this.reading)) return undefined;
    }
  }

  /** The children whose newest manifest, applied or not, says to keep them. */
  async *marked(): AsyncGenerator<OutlinedChild> {
    const seen = new Set<string>();
    for (const { generation } of (await this.readSpan()).revisions) {
      for (const child of (await this.outlineAt(generation))?.children ?? []) {
        if (child.isMarked && !seen.has(child.keys[0])) yield child;
        seen.add(child.keys[0]);
      }
    }
  }

  private readSpan(): Promise<Span> {
    const { db, id } = this.context;
    return (this.span ??= readStatus(db, id).then(async (status) => {
      const applied = status ? appliedGenerationOf(status) : 0;
      return { applied, revisions: await listRevisionsSince(db, id, applied) };
    }));
  }

  private async outlineAt(generation: number): Promise<Outline | undefined> {
    const { db, id, home } = this.context;
    return outlineOf(db, { ...this.context, workspace: home.name }, (await readRevision(db, id, generation)).spec);
  }

  /** Newest first. A resource whose children have no known names may not declare this one, so it can only keep it. */
  private async *unappliedSpecs(): AsyncGenerator<Iterable<[string, boolean]>> {
    const { applied, revisions } = await this.readSpan();
    for (const { generation, upcomingMarks } of revisions) {
      yield upcomingMarks.map((key) => [key, true]);
      if (generation === applied || generation === this.rendered) continue;
      const stays = (await this.outlineAt(generation))?.stays ?? new Map([[ANY_CHILD, true]]);
      yield [...stays].filter(([key, one]) => one || !key.startsWith(resourceKey('')));
    }
  }

  private async readNext(): Promise<boolean> {
    const { done, value } = await this.specs.next();
    if (done) return false;
    const age = this.read++;
    for (const [key, stays] of value) if (!this.verdicts.has(key)) this.verdicts.set(key, { stays, age });
    this.reading = undefined; // After a failure or the last spec, every later call gets that same answer.
    return true;
  }
}
