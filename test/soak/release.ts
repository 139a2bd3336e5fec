// One composition with waves and hooks, from its install to its deletion. The test plays the cluster's controllers, and checks
// at each look that nothing has come before its turn.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { deploymentNamed, endOfJob, helm, jobNamed, mapNamed, wave } from '../composing/workloads';
import { Sample, type Setting } from '../faults/sample';
import { eventually } from '../support';
import type { Dice } from './dice';
import { PATIENCE_MS } from './installation';

const REVISIONS = 5;

const manifestsOf = (version: number) => [
  {
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { name: 'runner', annotations: helm('pre-install,pre-upgrade', -1, 'hook-succeeded') },
  },
  jobNamed('migrate', helm('pre-install,pre-upgrade'), version),
  deploymentNamed('db', version),
  mapNamed('app', version, wave(1)),
  jobNamed('verify', helm('post-install,post-upgrade', 0, 'hook-succeeded'), version),
  jobNamed('drain', helm('pre-delete'), 0),
];

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests read replies as they come
const versionOf = (workload: any): string => workload.spec.template.spec.containers[0].image.split(':')[1];

export class Release {
  revisions = 0;
  /** The UIDs of the Jobs that were seen, by `NAME VERSION`. */
  private readonly runs = new Map<string, Set<string>>();
  /** What has ended or become ready, as `NAME VERSION`. */
  private readonly done = new Set<string>();

  private constructor(
    private readonly setting: Setting,
    private readonly dice: Dice,
    readonly sample: Sample,
  ) {}

  static async begin(setting: Setting, dice: Dice): Promise<Release> {
    return new Release(setting, dice, await Sample.create(setting));
  }

  get hookRuns(): number {
    return this.runs.size;
  }

  async live(endsAt: number): Promise<void> {
    const { setting, sample, dice } = this;
    do {
      const body = { namespace: sample.name, manifests: manifestsOf(++this.revisions) };
      await setting.api.ok('PUT', sample.route, body);
      // Most revisions are overtaken at some point of their way.
      for (let looks = dice.below(20); looks > 0; looks -= 1) await this.look();
      if (!dice.below(3)) await setting.api.ok('PUT', sample.route, { ...body, drift: { additions: 'keep' } });
    } while (this.revisions < REVISIONS && performance.now() < endsAt);

    await this.lookUntil(async () => (await sample.condition('Ready', 'True', 0).catch(() => undefined)) !== undefined);
    for (const step of ['migrate', 'db', 'verify'])
      assert.ok(this.done.has(`${step} ${this.revisions}`), `it is ready without ${step}`);
    await setting.api.send('DELETE', sample.route);
    await this.lookUntil(async () => (await setting.api.send('GET', sample.route)).status === 404);
    assert.ok(this.done.has('drain 0'), 'its delete hook has not run');
  }

  async checkEnd(): Promise<void> {
    for (const collection of ['jobs', 'deployments', 'configmaps', 'serviceaccounts'])
      await eventually(async () => assert.deepEqual(await this.list(collection), [], `${collection} are leaked`));
    const types = (await this.sample.entries(/^hook\./)).map(({ type }) => type);
    assert.equal(types.filter((type) => type === 'hook.started').length * 2, types.length, 'a run has no end, or two');
    assert.deepEqual(await this.sample.records(), [], 'a hook was taken for drift');
  }

  private pathOf(collection: string): string {
    const root = { jobs: '/apis/batch/v1', deployments: '/apis/apps/v1' }[collection] ?? '/api/v1';
    return `${root}/namespaces/${this.sample.name}/${collection}`;
  }

  private async list(collection: string) {
    return (await this.setting.cluster.ok('GET', this.pathOf(collection))).items;
  }

  private async lookUntil(isOver: () => Promise<boolean>): Promise<void> {
    for (const deadline = performance.now() + PATIENCE_MS; !(await isOver()); await this.look())
      assert.ok(performance.now() < deadline, 'it does not come to an end');
  }

  private requireDone(step: string, by: string): void {
    assert.ok(this.done.has(step), `${by} has come before ${step}`);
  }

  private async look(): Promise<void> {
    await sleep(this.dice.pick([20, 50, 200]));
    for (const { data } of await this.list('configmaps')) this.requireDone(`db ${data.version}`, 'app');
    for (const db of await this.list('deployments')) {
      this.requireDone(`migrate ${versionOf(db)}`, 'db');
      const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
      const status = { observedGeneration: db.metadata.generation, ...counts };
      if (db.status.observedGeneration !== db.metadata.generation) await this.finish('deployments', db, status);
    }
    for (const job of await this.list('jobs')) {
      const { name, uid } = job.metadata;
      const run = `${name} ${versionOf(job)}`;
      this.runs.set(run, new Set(this.runs.get(run)).add(uid));
      assert.equal(this.runs.get(run)!.size, 1, `${run} has run twice`);
      if (name === 'verify') this.requireDone(`db ${versionOf(job)}`, run);
      if (name === 'drain' && !job.status.conditions)
        assert.ok(await this.sample.child('app'), 'app has gone before drain');
      if (!job.status.conditions) await this.finish('jobs', job, endOfJob('Complete'));
    }
  }

  /** The object may have been replaced since it was read, which its version then refuses. */
  private async finish(
    collection: string,
    object: { metadata: Record<string, string> },
    status: object,
  ): Promise<void> {
    if (this.dice.below(2)) return;
    const { name, resourceVersion } = object.metadata;
    const path = `${this.pathOf(collection)}/${name}/status`;
    const reply = await this.setting.cluster.request('PATCH', path, { metadata: { resourceVersion }, status });
    if (reply.status === 200) this.done.add(`${name} ${versionOf(object)}`);
    else assert.ok([404, 409].includes(reply.status), `${path}: ${reply.status}`);
  }
}
