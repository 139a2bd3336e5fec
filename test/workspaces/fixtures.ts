/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import assert from 'node:assert/strict';
import { eventually, type Api, type TestCluster } from '../support';

export { map } from '../api/fixtures';

export const FINALIZER = 'plumbline.dev/children';
export const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

export const to = (workspace: string) => ({ annotations: { 'plumbline.dev/target-workspace': workspace } });

export function definitionOf(schema: object, resources: object[]) {
  const spec = { schema: { apiVersion: 'v1', kind: 'Site', ...schema }, resources };
  return { apiVersion: 'kro.run/v1alpha1', kind: 'ResourceGraphDefinition', metadata: { name: 'site' }, spec };
}

/** One collection of a cluster. */
export class Objects {
  constructor(
    readonly cluster: TestCluster,
    readonly path: string,
  ) {}

  static maps(cluster: TestCluster, namespace = 'default'): Objects {
    return new Objects(cluster, `/api/v1/namespaces/${namespace}/configmaps`);
  }

  get(name: string): Promise<any> {
    return this.cluster.get(`${this.path}/${name}`);
  }

  /** Waits for its kind to be served. */
  create(object: object): Promise<any> {
    return eventually(() => this.cluster.ok('POST', this.path, object));
  }

  edit(name: string, patch: object): Promise<any> {
    const url = `${this.path}/${name}?fieldManager=kubectl-edit`;
    return this.cluster.ok('PATCH', url, patch, 'application/merge-patch+json');
  }

  delete(name: string): Promise<any> {
    return this.cluster.ok('DELETE', `${this.path}/${name}`);
  }

  /** Waits until the object has these fields, and returns it. */
  shows(name: string, fields: object): Promise<any> {
    return eventually(async () => {
      const object = await this.get(name);
      expect(object).toMatchObject(fields);
      return object;
    });
  }

  gone(name: string): Promise<void> {
    return eventually(async () => expect(await this.get(name)).toBeUndefined());
  }

  /** Waits for a condition of the newest generation. `wanted` is like `False/Invalid`. */
  condition(name: string, type: string, wanted: string): Promise<any> {
    return eventually(async () => {
      const { metadata, status } = await this.get(name);
      const found = status?.conditions?.find((one: any) => one.type === type);
      assert.equal(`${found?.status}/${found?.reason}`, wanted, `${name}: ${JSON.stringify(status)}`);
      assert.equal(found.observedGeneration, metadata.generation);
      return found;
    });
  }
}

export function absent(api: Api, route: string): Promise<void> {
  return eventually(async () => assert.equal((await api.send('GET', route)).status, 404, `${route} is still there`));
}

export async function refusal(api: Api, method: string, route: string, body?: unknown): Promise<string> {
  const reply = await api.send(method, route, body);
  return `${reply.status} ${reply.body?.detail}`;
}

export async function tokenOf(api: Api, tenant: string, role: string, workspaces?: string[]): Promise<Api> {
  const name = [role, ...(workspaces ?? [])].join('-');
  return api.withToken((await api.ok('POST', `${tenant}/tokens`, { name, role, workspaces })).token);
}

export async function historyTypes(api: Api, tenant: string, query: string): Promise<string[]> {
  return (await api.list(`${tenant}/history?${query}`)).map(({ type }) => type).reverse();
}
