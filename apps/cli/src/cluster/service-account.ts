// `--service-account`: an account for Plumbline in the cluster, so that the user's own credential is never uploaded.
import { setTimeout as sleep } from 'node:timers/promises';
import { note } from '../output/terminal';
import { connect, type KubeCall } from './connection';
import type { Access } from './kubeconfig';

export interface Account {
  name: string;
  /** Without one, an account that exists keeps its role. */
  clusterRole?: string;
}

interface Secret {
  metadata: { name: string };
  data?: { token?: string };
}

/** Not `default`: whoever may run a Pod in the account's namespace can act as the account. */
const NAMESPACE = 'plumbline-access';
const HOME = `/api/v1/namespaces/${NAMESPACE}`;
const SECRETS = `${HOME}/secrets`;
const ACCOUNT_LABEL = 'plumbline.dev/account';
const RBAC = 'rbac.authorization.k8s.io';
const BINDINGS = `/apis/${RBAC}/v1/clusterrolebindings`;

async function presentRole(call: KubeCall, name: string): Promise<string | undefined> {
  const path = `${BINDINGS}?fieldSelector=metadata.name%3D${name}`;
  return (await call<{ items: { roleRef: { name: string } }[] }>('GET', path)).items[0]?.roleRef.name;
}

async function ensureAccount(call: KubeCall, name: string, clusterRole: string): Promise<void> {
  await call('PATCH', HOME, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } });
  await call('PATCH', `${HOME}/serviceaccounts/${name}`, {
    apiVersion: 'v1',
    kind: 'ServiceAccount',
    metadata: { name },
  });
  await call('PATCH', `${BINDINGS}/${name}`, {
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: clusterRole },
    subjects: [{ kind: 'ServiceAccount', namespace: NAMESPACE, name }],
  });
}

/** A token that lasts while `secret` does. Managed clusters cut requested tokens to a day or two, so those come second. */
async function tokenOf(call: KubeCall, account: string, secret: string): Promise<string> {
  for (let tries = 0; tries < 15; tries++) {
    const { data } = await call<Secret>('GET', `${SECRETS}/${secret}`);
    if (data?.token) return Buffer.from(data.token, 'base64').toString();
    await sleep(200);
  }
  const { status } = await call<{ status: { token: string; expirationTimestamp: string } }>(
    'POST',
    `${HOME}/serviceaccounts/${account}/token`,
    { spec: { expirationSeconds: 365 * 86_400, boundObjectRef: { apiVersion: 'v1', kind: 'Secret', name: secret } } },
  );
  note(`This cluster issues no lasting tokens. Run \`workspace rotate\` before ${status.expirationTimestamp}.`);
  return status.token;
}

/** Gives `upload` a new token of the account. Earlier ones are revoked only once that has succeeded. */
export async function withAccountToken<T>(
  access: Access,
  account: Account,
  upload: (access: Access) => Promise<T>,
): Promise<T> {
  const call = await connect(access);
  const { name } = account;
  const clusterRole = account.clusterRole ?? (await presentRole(call, name)) ?? 'cluster-admin';
  await ensureAccount(call, name, clusterRole);
  note(`ServiceAccount ${NAMESPACE}/${name} is bound to the ClusterRole ${clusterRole}.`);

  const earlier = await call<{ items: Secret[] }>('GET', `${SECRETS}?labelSelector=${ACCOUNT_LABEL}%3D${name}`);
  const { metadata } = await call<Secret>('POST', SECRETS, {
    type: 'kubernetes.io/service-account-token',
    metadata: {
      generateName: `${name}-`,
      labels: { [ACCOUNT_LABEL]: name },
      annotations: { 'kubernetes.io/service-account.name': name },
    },
  });
  // After a failure the new token stays too: the service may have stored it and lost only its reply.
  const result = await upload({ ...access, user: { token: await tokenOf(call, name, metadata.name) } });
  for (const secret of earlier.items) await call('DELETE', `${SECRETS}/${secret.metadata.name}`);
  return result;
}
