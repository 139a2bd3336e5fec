// The sandbox's audit events, from its API server's webhook backend to the service. That backend sends a token only over
// HTTPS, and must know it before the service can make one. So a relay on loopback adds it, for a secret path.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer, request, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { markingManifests } from '@plumbline/audit';
import { KubeApi, type KubeAccess } from '@plumbline/sandbox';
import { kubeCall } from './kube-call';

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', verbs: ['update', 'patch', 'delete', 'deletecollection'] }],
};

export class AuditRelay {
  /** Until it is set, events are dropped: nothing is a child yet, or nothing watches. */
  destination?: { url: string; token: string };
  private readonly path = `/${randomUUID()}`;
  private readonly server = createServer((events, reply) => this.forward(events, reply));

  /** Returns the flags for the API server, whose files it writes into `dir`. */
  async start(dir: string): Promise<string[]> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    const server = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}${this.path}`;
    const name = 'plumbline';
    const webhook = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': name,
      contexts: [{ name, context: { cluster: name } }],
      clusters: [{ name, cluster: { server } }],
    };
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    writeFileSync(join(dir, 'policy.json'), JSON.stringify(AUDIT_POLICY));
    writeFileSync(join(dir, 'webhook.json'), JSON.stringify(webhook), { mode: 0o600 });
    return [
      `--audit-policy-file=${join(dir, 'policy.json')}`,
      `--audit-webhook-config-file=${join(dir, 'webhook.json')}`,
      '--audit-webhook-batch-max-wait=1s',
    ];
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private forward(events: IncomingMessage, reply: ServerResponse): void {
    const isKnown = events.url?.split('?')[0] === this.path;
    if (!isKnown || !this.destination) return void reply.writeHead(isKnown ? 200 : 404).end();
    const headers = { authorization: `Bearer ${this.destination.token}`, 'content-type': 'application/json' };
    const sent = request(this.destination.url, { method: 'POST', headers }, (answer) => {
      reply.writeHead(answer.resume().statusCode ?? 502).end();
    });
    sent.on('error', () => reply.destroy());
    pipeline(events, sent, () => undefined);
  }
}

export async function applyMarkingPolicy(access: KubeAccess): Promise<void> {
  const api = new KubeApi(access);
  try {
    for (const manifest of markingManifests()) {
      const plural = manifest.kind.toLowerCase().replace(/y$/, 'ie') + 's';
      const path = `/apis/${manifest.apiVersion}/${plural}/${manifest.metadata.name}?fieldManager=sandbox&force=true`;
      await kubeCall(api, 'PATCH', path, manifest, 'application/apply-patch+yaml');
    }
  } finally {
    api.close();
  }
}
