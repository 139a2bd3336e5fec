// One composition from its first revision to its deletion, under random revisions and edits, and what must then hold.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Sample, type Setting, type Values } from '../faults/sample';
import { eventually } from '../support';
import type { Dice } from './dice';
import { PATIENCE_MS } from './installation';

const names = (prefix: string, count: number) => Array.from({ length: count }, (_, i) => `${prefix}-${i}`);

/** Every revision has these, so each edit of one must be on record. */
const LASTING = names('lasting', 6);
/** These come and go, and an edit may go with them unseen. */
const PASSING = names('passing', 8);
/** In every revision, and deleted by hand. */
const VICTIMS = names('victim', 2);
/** More would be contested, and wait for minutes. */
const MOST_EDITS = 4;
const STEPS = 30;

export class Life {
  revisions = 0;
  /** Each has a value of its own. */
  readonly edits: { name: string; value: string }[] = [];
  private readonly deletions: string[] = [];
  private values: Values = {};

  private constructor(
    private readonly setting: Setting,
    private readonly dice: Dice,
    readonly sample: Sample,
  ) {}

  static async begin(setting: Setting, dice: Dice): Promise<Life> {
    return new Life(setting, dice, await Sample.create(setting));
  }

  async live(endsAt: number): Promise<void> {
    const { dice, sample } = this;
    await this.revise();
    await sample.settles(this.values, PATIENCE_MS);
    for (let step = 0; step < STEPS && performance.now() < endsAt; step += 1) {
      const roll = dice.below(40);
      if (roll < 14) await this.revise();
      else if (roll < 36) await this.edit(dice.pick(dice.pick([LASTING, LASTING, PASSING])));
      else if (roll < 39) await this.delete(dice.pick(VICTIMS));
      else await this.pause();
      await sleep(dice.pick([0, 5, 20, 100, 400]));
    }
    await sample.settles(this.values, PATIENCE_MS);
    await eventually(() => this.checkRecords(), PATIENCE_MS);
    if (dice.below(2)) await this.revise();
    await this.setting.api.send('DELETE', sample.route); // A repeat of one whose reply was lost may find it gone.
    await sample.isGone(PATIENCE_MS);
  }

  async checkEnd(): Promise<void> {
    assert.deepEqual(await this.sample.live(), {}, 'children are leaked');
    assert.equal((await this.sample.history(/^composition\.deleted/)).length, 1);
    await this.checkRecords();
  }

  private async revise(): Promise<void> {
    const { dice, values } = this;
    const revision = `${++this.revisions}`;
    const present = [...LASTING, ...VICTIMS, ...PASSING.filter(() => dice.below(2))];
    this.values = Object.fromEntries(present.map((name) => [name, dice.pick([revision, values[name] ?? revision])]));
    await this.sample.submit(this.values);
  }

  private async edit(name: string): Promise<void> {
    const value = `edit-${this.edits.length}.`;
    const isSpent = this.edits.filter((edit) => edit.name === name).length === MOST_EDITS;
    // An edit on top of another could hide that one before anyone has seen it.
    if (isSpent || !/^\d+$/.test((await this.sample.live())[name] ?? '')) return;
    this.edits.push({ name, value });
    await this.sample.edit(name, value).catch((error) => assert.ok(PASSING.includes(name), error));
  }

  private async delete(name: string): Promise<void> {
    if (this.deletions.filter((one) => one === name).length === MOST_EDITS || !(await this.sample.child(name))) return;
    this.deletions.push(name);
    await this.sample.deleteChild(name);
  }

  private async pause(): Promise<void> {
    const { setting, sample } = this;
    await setting.api.ok('POST', `${sample.route}/pause`, { reason: 'soak' });
    await this.edit(this.dice.pick(LASTING));
    const before = await sample.live();
    await this.revise();
    await sleep(300);
    assert.deepEqual(await sample.live(), before, 'a paused composition was written to');
    await setting.api.ok('POST', `${sample.route}/resume`, {});
  }

  private async checkRecords(): Promise<void> {
    const [records, entries] = [await this.sample.records(), await this.sample.entries(/^drift\./)];
    const ofType = (type: string) => entries.filter((entry) => entry.type === `drift.${type}`);
    const naming = (list: { changes?: object }[], text: string) =>
      list.filter(({ changes = [] }) => JSON.stringify(changes).includes(text)).length;

    for (const { name, value } of this.edits) {
      const times = [records, ofType('detected'), ofType('reverted')].map((list) => naming(list, value));
      assert.ok(Math.max(...times) <= 1, `${value} of ${name} is recorded twice`);
      assert.ok(naming(entries, value) > 0 || PASSING.includes(name), `${value} of ${name} went without a record`);
    }
    for (const name of [...LASTING, ...PASSING, ...VICTIMS]) {
      const deletions = this.deletions.filter((one) => one === name).length;
      const made = deletions + this.edits.filter((edit) => edit.name === name).length;
      const recorded = records.filter(({ child }) => child.name === name).length;
      assert.ok(recorded <= made, `${name} has ${recorded} records for ${made} edits`);
      assert.ok(recorded > 0 || !deletions, `the deletion of ${name} has no record`);
    }
    assert.deepEqual(
      records.filter(({ closedAt }) => !closedAt),
      [],
    );
    assert.equal(ofType('detected').length, records.length);
    assert.equal(ofType('reverted').length, records.filter(({ state }) => state === 'reverted').length);
  }
}
