// How `dev` calls its own service.
import { DEV_TENANT, DEV_WORKSPACE, type DevInfo } from './env-file';

export const TENANT = `/v1/tenants/${DEV_TENANT}`;
export const WORKSPACE = `${TENANT}/workspaces/${DEV_WORKSPACE}`;

/** A string is sent as YAML. */
type Body = object | string;

export function send({ url, token }: DevInfo, method: string, path: string, body?: Body): Promise<Response> {
  const isYaml = typeof body === 'string';
  const type = isYaml ? 'application/yaml' : 'application/json';
  const headers = { authorization: `Bearer ${token}`, ...(body && { 'content-type': type }) };
  return fetch(url + path, { method, headers, body: isYaml ? body : JSON.stringify(body) });
}

async function replyOf<Reply>(response: Response, request: string): Promise<Reply> {
  if (!response.ok) throw new Error(`The service refused ${request}: ${await response.text()}`);
  return (await response.json()) as Reply;
}

export async function call<Reply>(info: DevInfo, method: string, path: string, body?: Body): Promise<Reply> {
  return replyOf(await send(info, method, path, body), `${method} ${path}`);
}

/** What is at `path`, if anything is. */
export async function find<Reply>(info: DevInfo, path: string): Promise<Reply | undefined> {
  const response = await send(info, 'GET', path);
  if (response.status !== 404) return replyOf<Reply>(response, `GET ${path}`);
  await response.body?.cancel();
  return undefined;
}

export async function createIfAbsent(info: DevInfo, path: string, body: Body): Promise<void> {
  if (!(await find(info, path))) await call(info, 'PUT', path, body);
}
