import type { Condition } from './condition';

/** All that is kept of a kubeconfig. Certificates and keys are PEM text. */
export interface Credential {
  server: string;
  tlsServerName?: string;
  certificateAuthority?: string;
  token?: string;
  clientCertificate?: string;
  clientKey?: string;
  /** Use the service's own ServiceAccount, whose token is read anew as it rotates. */
  inCluster?: boolean;
}

/** What answered at first contact: its logical cluster id or kube-system's UID, where readable, and its address. */
export interface WorkspaceIdentity {
  id?: string;
  server: string;
}

export interface WorkspaceStatus {
  conditions: Condition[];
}
