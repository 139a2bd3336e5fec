// Who answers behind a workspace's name. Whoever repoints a workspace would otherwise receive its Secrets.
import { pathIn, type KubeObject, type WorkspaceIdentity } from '@plumbline/model';
import { failedWith, KubeError } from './kube-error';
import { objectOfReply } from './replies';
import type { Transport } from './transport';

const PROBE_TIMEOUT_MS = 5000;

export function prefixOf(url: string): string {
  return new URL(url).pathname.replace(/\/$/, '');
}

/** The logical cluster that kcp has read an object from. */
export function clusterOf({ metadata }: KubeObject): string | undefined {
  const cluster = metadata.annotations?.['kcp.io/cluster'];
  return cluster && /^[a-z0-9-]{1,63}$/.test(cluster) ? cluster : undefined;
}

/** What one probe has found behind a workspace's address. */
export interface ProbedIdentity extends WorkspaceIdentity {
  /** Set on kcp, where it also addresses the workspace. */
  logicalCluster?: string;
  /** The server answered, but has no `kube-system` yet. */
  starting?: boolean;
  /** kcp is deleting it, and serves it only until it is empty. */
  ending?: boolean;
}

/** Without `asksForId`, it only finds out whether the server answers and takes the credential. */
export async function identify(transport: Transport, server: string, asksForId: boolean): Promise<ProbedIdentity> {
  const send = (path: string, plural = '', name = ''): Promise<unknown> =>
    transport.send({
      verb: 'get',
      path: prefixOf(server) + path,
      asked: { plural, name },
      timeoutMs: PROBE_TIMEOUT_MS,
    });
  let starting = false;
  const read = async (api: string, plural: string, name: string): Promise<KubeObject | undefined> => {
    try {
      return objectOfReply(await send(`${api}/${plural}/${name}`, plural, name), { apiVersion: '', kind: '' });
    } catch (error) {
      if (!failedWith(error, 'Forbidden', 'NotFound', 'KindNotFound')) throw error;
      starting = error.reason === 'NotFound';
      return undefined;
    }
  };

  // A kcp workspace is known by its LogicalCluster, and a plain cluster by the UID of `kube-system`.
  const mayBeKcp = pathIn(server) !== undefined;
  const kcpMarker =
    asksForId && mayBeKcp ? await read('/apis/core.kcp.io/v1alpha1', 'logicalclusters', 'cluster') : undefined;
  const marker = kcpMarker ?? (asksForId ? await read('/api/v1', 'namespaces', 'kube-system') : undefined);
  if (!marker) {
    await send('/api'); // Any credential that may enter at all may read this.
    return { server, starting };
  }
  const logicalCluster = mayBeKcp ? clusterOf(marker) : undefined;
  const ending = logicalCluster !== undefined && marker.metadata.deletionTimestamp !== undefined;
  // An inactive kcp workspace still serves its LogicalCluster, so only another read shows that it is in service.
  if (logicalCluster && !ending) await send('/api');
  return { server, id: logicalCluster ?? marker.metadata.uid, logicalCluster, ending };
}

/** The identity to keep. Where either side has no id, only the same address is trusted. */
export function confirmIdentity(pinned: WorkspaceIdentity | undefined, seen: ProbedIdentity): WorkspaceIdentity {
  if (pinned?.id && seen.starting)
    throw new KubeError('Unreachable', 'the server has no kube-system namespace to identify it');
  const isSame = pinned?.id && seen.id ? pinned.id === seen.id : pinned?.server === seen.server;
  if (pinned && !isSame) {
    throw new KubeError(
      'IdentityChanged',
      `this workspace is pinned to ${pinned.id ?? pinned.server}, but ${seen.id ?? seen.server} answers; ` +
        'restore its kubeconfig, or forget the workspace and register it again',
    );
  }
  return { id: seen.id ?? pinned?.id, server: seen.server };
}
