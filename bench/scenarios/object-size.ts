// One object that grows: what it costs the service to compare an edit of it, to revert one, and to plan a revision.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../test/support';
import { median, range, takeTurns } from '../rig/sampling';
import { startService, type Reading, type Service } from '../rig/service';
import { startStage, TENANT, untilApplied, type Stage } from '../rig/stage';
import { GROWTH } from '../scales';
import { count, type Figure, type Run } from '../scenario';

const GROUP = 'bench.test';
/** Asking costs the service CPU too, which must not be charged to the object. */
const POLL_MS = 250;
const PATIENCE_MS = 120_000;

const item = { type: 'object', required: ['i'], properties: { i: { type: 'integer' }, n: { type: 'integer' } } };
const lists = {
  keyed: { type: 'array', items: item, 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['i'] },
  unkeyed: { type: 'array', items: item },
};
const schema = { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', properties: lists } } } };
const CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `shelves.${GROUP}` },
  spec: {
    group: GROUP,
    scope: 'Namespaced',
    names: { kind: 'Shelf', plural: 'shelves' },
    versions: [{ name: 'v1', served: true, storage: true, schema }],
  },
};

interface Shape {
  head: { apiVersion: string; kind: string };
  collection: string;
  /** The content as it is declared, and as an edit or a revision leaves it: with `size` differences. */
  before(size: number): object;
  after(size: number): object;
}

const SHELF = {
  head: { apiVersion: `${GROUP}/v1`, kind: 'Shelf' },
  collection: `/apis/${GROUP}/v1/namespaces/default/shelves`,
};

const SHAPES: Record<string, Shape> = {
  keys: {
    head: { apiVersion: 'v1', kind: 'ConfigMap' },
    collection: '/api/v1/namespaces/default/configmaps',
    before: () => ({ data: { k0: 'x' } }),
    after: (size) => ({ data: Object.fromEntries(range(size + 1).map((i) => [`k${i}`, 'x'])) }),
  },
  'keyed items': {
    ...SHELF,
    before: () => ({ spec: { keyed: [{ i: 0 }] } }),
    after: (size) => ({ spec: { keyed: range(size + 1).map((i) => ({ i })) } }),
  },
  'unkeyed items': {
    ...SHELF,
    before: (size) => ({ spec: { unkeyed: range(size).map((i) => ({ i, n: 0 })) } }),
    after: (size) => ({ spec: { unkeyed: range(size).map((i) => ({ i: i + size, n: 1 })) } }),
  },
};

/** It makes the service tell unkeyed items apart, and keep one field of each while it reverts the other. */
const DRIFT = { allow: [{ paths: ['.spec.unkeyed[*].n'] }] };

type Job = 'comparing' | 'reverting' | 'planning';

class Bench {
  private compositions = 0;

  constructor(
    private readonly stage: Stage,
    private readonly service: Service,
    private readonly workspace: string,
  ) {}

  async sample(job: Job, shape: Shape, size: number): Promise<Reading> {
    const { api, read } = this.service;
    const name = `object-${++this.compositions}`;
    const route = `${this.workspace}/compositions/${name}`;
    const specWith = (content: object): object => ({
      mode: job === 'comparing' ? 'report' : 'revert',
      drift: DRIFT,
      manifests: [{ ...shape.head, metadata: { namespace: 'default', name }, ...content }],
    });
    await api.ok('PUT', route, specWith(shape.before(size)));
    await untilApplied(api, [route]);

    await read();
    if (job === 'planning') {
      const { items } = await api.ok('POST', `${route}/plan`, specWith(shape.after(size)));
      assert.equal(items[0].action, 'update', items[0].message);
    } else {
      await this.stage.cluster.ok('PATCH', `${shape.collection}/${name}`, shape.after(size));
      await this.untilDriftIs(route, job === 'comparing' ? 'ChildEditDetected' : 'ChildEditReverted');
    }
    const reading = await read();
    await api.ok('DELETE', route);
    await eventually(async () => assert.equal((await api.send('GET', route)).status, 404), PATIENCE_MS);
    return reading;
  }

  private async untilDriftIs(route: string, reason: string): Promise<void> {
    for (const deadline = performance.now() + PATIENCE_MS; ;) {
      await sleep(POLL_MS);
      const conditions: { reason: string }[] = (await this.service.api.ok('GET', `${route}/conditions`)).items;
      if (conditions.some((one) => one.reason === reason)) return;
      assert.ok(performance.now() < deadline, `${route} never shows ${reason}`);
    }
  }
}

export async function* objectSize(run: Run): AsyncIterable<Figure> {
  const { objectParts, objectRounds } = run.scale;
  const stage = await startStage(run);
  await stage.cluster.ok('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', CRD);
  await eventually(() => stage.cluster.ok('GET', SHELF.collection));
  await stage.register('objects');
  await stage.service.stop();
  const service = await startService(run, stage.settings, { trackPeak: true });
  const bench = new Bench(stage, service, `${TENANT}/workspaces/objects`);

  const stalls: number[] = [];
  for (const [parts, shape] of Object.entries(SHAPES)) {
    for (const job of ['comparing', 'reverting', 'planning'] as const) {
      run.progress(`${job} ${parts}`);
      const { small, large } = await takeTurns(objectRounds, {
        small: () => bench.sample(job, shape, objectParts),
        large: () => bench.sample(job, shape, objectParts * GROWTH),
      });
      stalls.push(...large.map(({ stallMs }) => stallMs));
      yield {
        name: `${job} ${count(objectParts * GROWTH)} ${parts}, CPU`,
        value: median(large.map(({ cpuMs }) => cpuMs)),
        unit: 'ms',
        against: { name: count(objectParts), value: median(small.map(({ cpuMs }) => cpuMs)) },
        bound: 12,
        aim: 10,
      };
    }
  }
  yield { name: 'the longest stall of the event loop', value: Math.max(...stalls), unit: 'ms', bound: 1000, aim: 250 };
}
