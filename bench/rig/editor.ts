// Edits ConfigMaps, and times their reverts on one watch that is the same for every contender.
import assert from 'node:assert/strict';
import pLimit from 'p-limit';
import type { TestCluster } from '../../test/support';
import { DECLARED, pathOf, type Manifest } from './objects';
import { millisecondsOf, range } from './sampling';
import { watch } from './watching';

/** One more would make the path contested, and its reverts would back off. */
const MAX_EDITS_OF_A_CHILD = 4;
const EDITS_IN_FLIGHT = 32;
const PATIENCE_MS = 60_000;

export interface Edit {
  acknowledgedAt: number;
  revertedAt: Promise<number>;
}

export class Editor {
  private readonly awaited = new Map<string, (at: number) => void>();
  private readonly turns = new Map<Manifest[], number>();
  private readonly limit = pLimit(EDITS_IN_FLIGHT);

  private constructor(private readonly cluster: TestCluster) {}

  static async start(cluster: TestCluster): Promise<Editor> {
    const editor = new Editor(cluster);
    await watch(cluster, '/api/v1/configmaps', ({ metadata, data }) => {
      if (data?.setting === DECLARED) editor.awaited.get(metadata.name)?.(performance.now());
    });
    return editor;
  }

  /** The milliseconds from the reply to an edit until the watch shows the declared value again. */
  async timeRevert(maps: Manifest[]): Promise<number> {
    const { acknowledgedAt, revertedAt } = await this.edit(this.nextOf(maps));
    return (await revertedAt) - acknowledgedAt;
  }

  /** The milliseconds from the first of many edits until the last revert. */
  timeStorm(maps: Manifest[], edits: number): Promise<number> {
    const chosen = range(edits).map(() => this.nextOf(maps));
    return millisecondsOf(async () => Promise.all((await this.editAll(chosen)).map((edit) => edit.revertedAt)));
  }

  editAll(maps: Manifest[], patienceMs?: number): Promise<Edit[]> {
    return this.limit.map(maps, (map) => this.edit(map, patienceMs));
  }

  private nextOf(maps: Manifest[]): Manifest {
    const turn = this.turns.get(maps) ?? 0;
    assert.ok(turn < maps.length * MAX_EDITS_OF_A_CHILD, `${maps.length} children are too few for so many edits`);
    this.turns.set(maps, turn + 1);
    return maps[turn % maps.length]!;
  }

  private async edit(map: Manifest, patienceMs = PATIENCE_MS): Promise<Edit> {
    const { name } = map.metadata;
    assert.ok(!this.awaited.has(name), `${name} still waits for its last revert`);
    let timer: NodeJS.Timeout;
    const revertedAt = new Promise<number>((resolve, reject) => {
      this.awaited.set(name, resolve);
      timer = setTimeout(() => reject(new Error(`${name} is not reverted after ${patienceMs / 1000} s`)), patienceMs);
      timer.unref();
    }).finally(() => {
      this.awaited.delete(name);
      clearTimeout(timer);
    });
    revertedAt.catch(() => undefined); // The caller may wait for it only later.
    await this.cluster.ok('PATCH', pathOf(map), { data: { setting: 'edited' } });
    return { acknowledgedAt: performance.now(), revertedAt };
  }
}
