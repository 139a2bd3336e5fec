// Children in another workspace, which is here a second credential for the same cluster.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, freshSettings, ROOT, sharedCluster, startReplica, type Api, type TestCluster } from '../support';
import { absent, definitionOf, map, Objects, refusal, to, tokenOf } from './fixtures';

let api: Api, cluster: TestCluster;
beforeAll(async () => {
  cluster = await sharedCluster();
  ({ api } = await startReplica(await freshSettings()));
});

const CHILDREN = [map('near'), map('far', undefined, to('edge'))];

async function stage() {
  const [namespace, near, far] = await Promise.all([
    cluster.namespace('targets'),
    cluster.account(),
    cluster.account(),
  ]);
  const T = `/v1/tenants/${namespace}`;
  const home = await api.register(namespace, 'home', near.kubeconfig());
  const edge = await api.register(namespace, 'edge', far.kubeconfig());
  const resources = CHILDREN.map((template) => ({ id: template.metadata.name, template }));
  await api.ok('PUT', `${T}/blueprints/pair`, definitionOf({ spec: {} }, resources));
  const specs = {
    manifests: { namespace, manifests: CHILDREN },
    blueprint: { namespace, blueprint: { name: 'pair' } },
  };
  return { namespace, T, edge, far, specs, C: `${home}/compositions/shop`, maps: Objects.maps(cluster, namespace) };
}

test.concurrent.each(['manifests', 'blueprint'])(
  "from %s, they come under the target's pause and delete guard",
  async (source) => {
    const { edge, far, specs, C, maps } = await stage();
    await api.ok('POST', `${edge}/pause`, { reason: 'frozen' });
    await api.ok('PUT', C, specs[source]);
    await maps.shows('near', {});
    await api.condition(C, 'Paused', 'True/WorkspacePaused');
    expect(await refusal(api, 'DELETE', edge)).toMatch(/^409 .*home\/shop/);
    expect(far.writes()).toEqual([]);
    await api.ok('POST', `${edge}/resume`, {});
    await api.condition(C, 'Ready', 'True');
    expect(far.writes().map(({ name }) => name)).toEqual(['far']);

    await api.ok('POST', `${edge}/pause`, { reason: 'frozen' });
    for (const name of ['far', 'near']) await maps.edit(name, { data: { a: 'edited' } });
    await maps.shows('near', { data: { a: '1' } });
    await api.condition(C, 'ComponentDrift', 'True/ChildEditDetected');
    await api.ok('DELETE', C);
    await maps.gone('near');
    expect((await maps.get('far')).data.a).toBe('edited');
    await api.ok('POST', `${edge}/resume`, {});
    await absent(api, C);
    expect(await maps.get('far')).toBeUndefined();
    await api.ok('DELETE', edge);
  },
);

test.concurrent("a token's scope covers them, also where only a render shows the target", async () => {
  const { T, far, specs, C } = await stage();
  const scoped = await tokenOf(api, T, 'editor', ['home']);
  expect(await refusal(scoped, 'PUT', C, specs.manifests)).toMatch(/^422 .*"edge" does not exist/);
  await scoped.ok('PUT', C, specs.blueprint);
  await api.condition(C, 'Stalled', 'True/Forbidden');
  expect(far.writes()).toEqual([]);

  await api.compose(C, { ...specs.blueprint, source: 'wider' });
  await absent(scoped, C);
  expect(await refusal(scoped, 'DELETE', C)).toMatch(/^404/);
});

test.concurrent('the example sends one child to the other workspace', async () => {
  const { namespace, C } = await stage();
  await api.compose(`${C}?namespace=${namespace}`, readFileSync(join(ROOT, 'examples/two-workspaces.yaml'), 'utf8'));
  await eventually(async () =>
    expect((await api.list(`${C}/children`)).map(({ workspace }) => workspace).sort()).toEqual(['edge', 'home']),
  );
});
