// Jobs and Deployments on the cluster with no controllers, which end or become ready when a test says so.
import assert from 'node:assert/strict';
import { eventually } from '../support';
import { configMap, deployment, job } from './objects';
import type { Scene } from './scene';

type Annotations = Record<string, string>;

export const wave = (number: number): Annotations => ({ 'plumbline.dev/wave': `${number}` });
export const argo = (hook: string, more?: Annotations): Annotations => ({ 'argocd.argoproj.io/hook': hook, ...more });
export const helm = (events: string, weight = 0, policy?: string): Annotations => ({
  'helm.sh/hook': events,
  'helm.sh/hook-weight': `${weight}`,
  ...(policy && { 'helm.sh/hook-delete-policy': policy }),
});

export const mapNamed = (name: string, version: number, annotations?: Annotations) =>
  configMap(name, { version: `${version}` }, { annotations });

export const jobNamed = (name: string, annotations?: Annotations, version = 1) => ({
  ...job(`registry.test/job:${version}`),
  metadata: { name, annotations },
});

export const deploymentNamed = (name: string, version: number, annotations?: Annotations) => ({
  ...deployment({}, { image: `registry.test/app:${version}` }),
  metadata: { name, annotations },
});

/** The status with which a Job's controller ends it. */
export function endOfJob(result: 'Complete' | 'Failed') {
  const now = new Date().toISOString();
  const types = [result === 'Failed' ? 'FailureTarget' : 'SuccessCriteriaMet', result];
  const conditions = types.map((type) => ({ type, status: 'True', reason: 'AsTold' }));
  return {
    startTime: now,
    conditions,
    ...(result === 'Failed' ? { failed: 1 } : { succeeded: 1, completionTime: now }),
  };
}

export class Workloads {
  constructor(private readonly scene: Scene) {}

  /** The names of a kind's objects. */
  async names(plural: string): Promise<string[]> {
    return (await this.scene.get(plural)).items.map(({ metadata }) => metadata.name);
  }

  has(plural: string, ...names: string[]): Promise<void> {
    return eventually(async () => assert.deepEqual(await this.names(plural), names));
  }

  async versionOf(map: string): Promise<string | undefined> {
    return (await this.scene.get(`configmaps/${map}`))?.data.version;
  }

  reaches(map: string, version: number): Promise<void> {
    return eventually(async () => assert.equal(await this.versionOf(map), `${version}`));
  }

  /** Waits for a Job whose name starts so, and that has not ended. */
  running(prefix: string) {
    return eventually(async () => {
      const { items } = await this.scene.get('jobs');
      const found = items.find(({ metadata, status }) => metadata.name.startsWith(prefix) && !status.conditions);
      assert.ok(found, `no Job ${prefix} is running`);
      return found;
    });
  }

  async end(prefix: string, result: 'Complete' | 'Failed' = 'Complete') {
    const found = await this.running(prefix);
    await this.scene.edit(`jobs/${found.metadata.name}/status`, { status: endOfJob(result) }, 'controller');
    return found;
  }

  /** Waits for that version of the Deployment, and rolls it out. */
  rollOut(name: string, version: number, conditions: object[] = []): Promise<void> {
    return eventually(async () => {
      const { metadata, spec } = await this.scene.get(`deployments/${name}`);
      assert.equal(spec.template.spec.containers[0].image, `registry.test/app:${version}`);
      const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
      const status = { observedGeneration: metadata.generation, ...counts, conditions };
      await this.scene.edit(`deployments/${name}/status`, { status }, 'controller');
    });
  }

  waitsFor(message: RegExp): Promise<void> {
    return eventually(async () =>
      assert.match((await this.scene.condition('Applied', 'False/Waiting')).message, message),
    );
  }

  /** The history of its hooks, oldest first, each as `RESULT NAME`. */
  async hooks(): Promise<string[]> {
    const entries = (await this.scene.history('pageSize=1000')).filter(({ type }) => type.startsWith('hook.'));
    return entries
      .sort((a, b) => a.seq - b.seq)
      .map(({ type, child }) => `${type.slice('hook.'.length)} ${child.name}`);
  }

  async started(): Promise<string[]> {
    return (await this.hooks()).flatMap((entry) => /^started (.*)/.exec(entry)?.[1] ?? []);
  }
}
