import type { KubeApi } from '@plumbline/sandbox';

/** A request that must succeed. A creation may find that its object exists. */
export async function kubeCall<Reply>(api: KubeApi, ...request: Parameters<KubeApi['request']>): Promise<Reply> {
  const [method, path] = request;
  const { status, body } = await api.request<Reply>(...request);
  if (status < 300 || (method === 'POST' && status === 409)) return body;
  throw new Error(`The cluster refused ${method} ${path}: ${JSON.stringify(body)}`);
}
