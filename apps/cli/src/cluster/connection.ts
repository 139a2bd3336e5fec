// Calls to a cluster as the user, whose own kubeconfig may run plugins.
import type { IncomingMessage } from 'node:http';
import type { RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import { messageOf } from '@plumbline/model';
import { EXIT, Failure } from '../failure';
import { kubeconfigOf, type Access } from './kubeconfig';

export type KubeCall = <T>(method: string, path: string, body?: object) => Promise<T>;

const CHECK_ACCESS = 'Check that kubectl works with this context, and may create ServiceAccounts and bind roles.';

/** A PATCH is a server-side apply. */
export async function connect(access: Access): Promise<KubeCall> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  const { request } = await import('node:https');
  const server = String(access.cluster.server).replace(/\/$/, '');
  const config = new KubeConfig();
  config.loadFromString(kubeconfigOf(access));

  const exchange = async (method: string, path: string, body?: object): Promise<IncomingMessage> => {
    const headers = { 'content-type': method === 'PATCH' ? 'application/apply-patch+yaml' : 'application/json' };
    const options: RequestOptions = { method, headers, signal: AbortSignal.timeout(120_000) };
    await config.applyToHTTPSOptions(options);
    const query = method === 'PATCH' ? '?fieldManager=plumbline-cli' : '';
    return new Promise((resolve, reject) => {
      request(server + path + query, options, resolve)
        .on('error', reject)
        .end(JSON.stringify(body));
    });
  };

  return async <T>(method: string, path: string, body?: object): Promise<T> => {
    try {
      const response = await exchange(method, path, body);
      const reply = JSON.parse(await text(response)) as T & { message?: string };
      if ((response.statusCode ?? 0) >= 300) throw new Error(reply.message);
      return reply;
    } catch (error) {
      throw new Failure(EXIT.unavailable, `The cluster at ${server}: ${messageOf(error).trim()}`, CHECK_ACCESS);
    }
  };
}
