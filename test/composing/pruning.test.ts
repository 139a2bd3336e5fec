// What keeps a child from being deleted: marks that were never applied, what a container holds, and the large prune's guard.
import { eventually, plumbline, startWorld, type World } from '../support';
import { definitionOf } from '../workspaces/fixtures';
import { configMap, version, widget, widgets } from './objects';
import { Scene } from './scene';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});

const NEVER = { annotations: { 'plumbline.dev/prune': 'never' } };
const ALWAYS = { annotations: { 'plumbline.dev/prune': 'always' } };
const TEN = Array.from({ length: 10 }, (_, i) => `p${i}`);

const kept = (name: string) => configMap(name, undefined, NEVER);
const namesIn = async (scene: Scene): Promise<string[]> =>
  (await scene.get('configmaps')).items.map(({ metadata }) => metadata.name);

/** Nothing that `work` stores is applied before it has ended. */
async function whilePaused(scene: Scene, work: () => Promise<unknown>): Promise<void> {
  await scene.post('pause', { reason: 'test' });
  await work();
  await scene.post('resume');
}

async function blueprintOf(scene: Scene, spec: object, resources: object[]) {
  await world.api.ok('PUT', `${world.tenant}/blueprints/${scene.name}`, definitionOf({ spec }, resources));
  return (values: object, query = '') =>
    world.api.send('PUT', scene.route + query, { namespace: scene.name, blueprint: { name: scene.name }, values });
}

describe('a mark that was never applied', () => {
  test.concurrent('keeps a child whose composition is deleted at once', async () => {
    const scene = await Scene.start(world, [configMap('a'), configMap('b')]);
    await scene.submit([kept('a'), configMap('b')]);
    await scene.remove();
    expect(await namesIn(scene)).toEqual(['a']);
    expect((await scene.get('configmaps/a')).metadata.labels).toBeUndefined();
  });

  test.concurrent('counts in the newest revision that declared the child, and the plan knows it', async () => {
    const scene = await Scene.start(world, [configMap('marked'), configMap('unmarked'), configMap('last')]);
    await whilePaused(scene, async () => {
      await scene.submit([kept('marked'), kept('unmarked'), configMap('last')]);
      await scene.submit([configMap('unmarked'), configMap('last')]);
      const plan = await scene.plan([configMap('last')]);
      expect(plan.map(({ child, action }) => `${child.name} ${action}`).sort()).toEqual([
        'last unchanged',
        'marked release',
        'unmarked prune',
      ]);
      await scene.submit([configMap('last')]);
    });
    await scene.condition('Applied', 'True');
    expect(await namesIn(scene)).toEqual(['last', 'marked']);
  });

  test.concurrent('counts where an override sets it', async () => {
    const manifests = [configMap('a'), configMap('b')];
    const scene = await Scene.start(world, manifests);
    await whilePaused(scene, async () => {
      await scene.submit(manifests, { overrides: [{ target: { name: 'a' }, patch: { metadata: NEVER } }] });
      await scene.submit([configMap('last')]);
    });
    await scene.condition('Applied', 'True');
    expect(await namesIn(scene)).toEqual(['a', 'last']);
  });

  test.concurrent("counts where a blueprint's values set it, also on a child that a live object names", async () => {
    const scene = await Scene.start(world);
    const marked = { annotations: { 'plumbline.dev/prune': '${schema.spec.prune}' } };
    const put = await blueprintOf(scene, { prune: 'string' }, [
      { id: 'plain', template: configMap('plain') },
      { id: 'named', template: configMap('named', undefined, marked) },
      { id: 'derived', template: configMap('derived-${plain.data.colour}', undefined, marked) },
    ]);
    await put({ prune: 'always' });
    await scene.condition('Applied', 'True');
    await whilePaused(scene, async () => {
      await put({ prune: 'never' });
      await world.api.ok('DELETE', scene.route);
    });
    await scene.gone();
    expect(await namesIn(scene)).toEqual(['derived-green', 'named']);
  });

  test.concurrent('counts after the blueprint that set it has been deleted', async () => {
    const scene = await Scene.start(world, [configMap('a')]);
    const put = await blueprintOf(scene, { unused: 'string' }, [{ id: 'a', template: kept('a') }]);
    await whilePaused(scene, async () => {
      await put({});
      await scene.submit([configMap('last')]);
      await world.api.ok('DELETE', `${world.tenant}/blueprints/${scene.name}`);
    });
    await scene.condition('Applied', 'True');
    expect(await namesIn(scene)).toEqual(['a', 'last']);
  });
});

describe('a container that may be pruned', () => {
  const claim = {
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
  };

  async function stage(inside: { metadata: object }[]) {
    const scene = await Scene.start(world);
    const name = `${scene.name}-inner`;
    const within = (object) => ({ ...object, metadata: { ...object.metadata, namespace: name } });
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...ALWAYS } };
    await scene.compose([namespace, ...inside.map(within)]);
    const isTerminating = async () => 'deletionTimestamp' in (await scene.get(`/api/v1/namespaces/${name}`)).metadata;
    const cause = async () => (await scene.history('type=child.released&kind=Namespace'))[0]?.message;
    return { scene, name, namespace, within, isTerminating, cause };
  }

  test.concurrent.each([
    ['ConfigMap/a', kept('a')],
    ['PersistentVolumeClaim/data', claim],
  ])('is released while it holds %s', async (survivor, object) => {
    const { scene, isTerminating, cause } = await stage([object]);
    const message = `it holds ${survivor}, which is to stay`;
    const plan = await scene.plan([configMap('last')]);
    expect(plan.find(({ child }) => child.kind === 'Namespace')).toMatchObject({ action: 'release', message });
    await scene.remove();
    expect([await isTerminating(), await cause()]).toEqual([false, message]);
  });

  test.concurrent('is released while it holds a child whose mark was never applied', async () => {
    const { scene, namespace, within, isTerminating } = await stage([configMap('a')]);
    await whilePaused(scene, async () => {
      await scene.submit([namespace, within(kept('a'))]);
      await world.api.ok('DELETE', scene.route);
    });
    await scene.gone();
    expect(await isTerminating()).toBe(false);
  });

  test.concurrent("is released while it holds a declared child, or another composition's", async () => {
    const [own, shared] = [await stage([configMap('a')]), await stage([])];
    await own.scene.compose([own.within(configMap('a'))]);
    await Scene.start(world, [shared.within(configMap('guest'))]);
    await shared.scene.remove();
    expect([await own.isTerminating(), await shared.isTerminating()]).toEqual([false, false]);
  });

  test.concurrent('is deleted where nothing in it is to stay', async () => {
    const { scene, name, isTerminating } = await stage([configMap('a')]);
    await scene.create(`/api/v1/namespaces/${name}/configmaps`, configMap('stray'));
    await world.api.ok('DELETE', scene.route);
    await eventually(async () => expect(await isTerminating()).toBe(true));
  });

  test.concurrent('is released where it is the CRD of an object that is to stay', async () => {
    const scene = await Scene.start(world);
    const crd = widgets(scene.group, [version('v2', {})]);
    await scene.compose([{ ...crd, metadata: { ...crd.metadata, ...ALWAYS } }, widget(`${scene.group}/v2`, {})]);
    const objects = `/apis/${scene.group}/v2/namespaces/${scene.name}/widgets`;
    await scene.create(objects, widget(`${scene.group}/v2`, {}, { name: 'foreign', ...NEVER }));
    await scene.remove();
    expect((await scene.get(objects)).items.map(({ metadata }) => metadata.name)).toEqual(['foreign']);
  });
});

describe('a large prune', () => {
  test.concurrent('is measured against the children that exist, so that small steps add up', async () => {
    const first = (count: number) => ({
      namespace: scene.name,
      manifests: TEN.slice(0, count).map((one) => configMap(one)),
    });
    const scene = await Scene.start(world);
    await world.api.compose(scene.route, first(10));
    await whilePaused(scene, async () => {
      await world.api.ok('PUT', scene.route, first(6));
      expect((await world.api.send('PUT', scene.route, first(3))).body.detail).toContain('drops 7 of the 10 children');
      await world.api.ok('PUT', `${scene.route}?confirmPrune=true`, first(3));
    });
    await scene.condition('Applied', 'True');
    expect(await namesIn(scene)).toEqual(['p0', 'p1', 'p2']);
  });

  test.concurrent(
    'that an external object causes waits, guarded, and a confirmation covers only that one',
    async () => {
      const scene = await Scene.start(world);
      const list = (pages: string[]) =>
        scene.edit('secrets/list', { metadata: { annotations: { pages: pages.join() } } });
      await scene.create('secrets', { metadata: { name: 'list', annotations: { pages: TEN.join() } } });
      const put = await blueprintOf(scene, { unused: 'string' }, [
        { id: 'source', externalRef: { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'list' } } },
        {
          id: 'pages',
          forEach: [{ page: '${source.metadata.annotations.pages.split(",")}' }],
          template: configMap('${page}'),
        },
      ]);
      expect((await put({})).status).toBe(201);
      await scene.condition('Applied', 'True');

      // As many new children as old ones must not make the prune look small.
      const others = TEN.map((name) => `q${name}`);
      await list(others);
      expect((await scene.condition('Applied', 'False/PruneUnconfirmed')).message).toContain(
        '10 children would be pruned',
      );
      expect(await namesIn(scene)).toEqual([...TEN, ...others]);
      await scene.edit('configmaps/p0', { data: { colour: 'red' } });
      await scene.record('reverted');

      const { code, stderr } = await plumbline(`confirm-prune ${scene.name} --yes`, { env: world.clientEnv });
      expect([code, stderr]).toEqual([0, expect.stringContaining('The prune of 10 children')]);
      await scene.condition('Applied', 'True');
      expect(await namesIn(scene)).toEqual(others);
      expect(await scene.history('type=prune.confirmed')).toMatchObject([{ message: '10 children may be pruned' }]);

      expect(await scene.post('confirm-prune')).toEqual({ children: [] });
      await list(['one']);
      await scene.condition('Stalled', 'True/PruneUnconfirmed');
      await list(others);
      await scene.condition('Applied', 'True');
      expect(await namesIn(scene)).toEqual(others);
    },
  );
});

test.concurrent('a write that the server refuses is logged', async () => {
  const scene = await Scene.start(world, [configMap('a')]);
  await scene.submit([configMap('a', { 'not a key': 'x' })]);
  await scene.condition('Applied', 'False/Invalid');
  await eventually(() =>
    expect(world.replica.log().filter(({ composition }) => composition === scene.name)).toContainEqual(
      expect.objectContaining({ msg: 'a write to a child failed', child: 'ConfigMap/a', reason: 'Invalid' }),
    ),
  );
});
