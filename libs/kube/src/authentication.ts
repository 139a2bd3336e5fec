import type { RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node';
import { invalid, type Credential } from '@plumbline/model';

export type Authentication = Pick<RequestOptions, 'ca' | 'cert' | 'key'> & { headers: Record<string, string> };

function inClusterConfig(): KubeConfig {
  const config = new KubeConfig();
  config.loadFromCluster();
  return config;
}

export function inClusterCredential(): Credential {
  if (!process.env.KUBERNETES_SERVICE_HOST) throw invalid('.inCluster', 'the service does not run in a cluster');
  return { server: inClusterConfig().getCurrentCluster()!.server, inCluster: true };
}

function configOf({ server, certificateAuthority, token, clientCertificate, clientKey }: Credential): KubeConfig {
  const base64 = (pem?: string): string | undefined => pem && Buffer.from(pem).toString('base64');
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: 'workspace', server, caData: base64(certificateAuthority), skipTLSVerify: false },
    { name: 'workspace', token, certData: base64(clientCertificate), keyData: base64(clientKey) },
  );
  return config;
}

export async function authenticate(credential: Credential): Promise<Authentication> {
  const options: Authentication = { headers: {} };
  await (credential.inCluster ? inClusterConfig() : configOf(credential)).applyToHTTPSOptions(options);
  const { ca, cert, key, headers } = options;
  return { ca, cert, key, headers };
}
