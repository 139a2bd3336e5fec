import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { onCleanUp, type TestCluster } from '../support';

/** Serves on loopback with the cluster's own certificate, which its kubeconfigs trust. Returns the URL. */
export async function serveHttps({ address }: TestCluster, listener: RequestListener): Promise<string> {
  const read = (name: string) => readFileSync(join(dirname(address.kubeconfig), 'certs', name));
  const server = createServer({ cert: read('apiserver.crt'), key: read('apiserver.key') }, listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onCleanUp(() => server.close().closeAllConnections());
  return `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
