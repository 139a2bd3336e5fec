// A tenant with a workspace and a namespace of its own, for one test.
import type { World } from '../support';

let count = 0;

export async function newSite({ api, account, cluster }: World) {
  const name = `site-${++count}`;
  const [W, namespace] = await Promise.all([api.register(name, 'prod', account.kubeconfig()), cluster.namespace()]);
  const T = `/v1/tenants/${name}`;
  const mapAt = (map: string) => `/api/v1/namespaces/${namespace}/configmaps/${map}`;
  const C = (composition: string) => `${W}/compositions/${composition}`;
  return {
    ...{ name, T, W, C, namespace },
    home: `/t/${name}`,
    compose: (composition: string, manifests: object[], more?: object) =>
      api.compose(C(composition), { namespace, manifests, ...more }),
    edit: (map: string, data: object) => cluster.ok('PATCH', `${mapAt(map)}?fieldManager=kubectl-edit`, { data }),
    hold: (map: string, data: object) =>
      cluster.ok('PATCH', mapAt(map), { metadata: { annotations: { 'plumbline.dev/hold-until': '2h' } }, data }),
    live: async (map: string) => (await cluster.get(mapAt(map)))?.data,
    async issue(role: string, more?: object) {
      const { token, id } = await api.ok('POST', `${T}/tokens`, { name: role, role, ...more });
      return Object.assign(api.withToken(token), { id });
    },
  };
}

export type Site = Awaited<ReturnType<typeof newSite>>;
