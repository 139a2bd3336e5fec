// Everything here goes through kcp's own API, so it is the same for the real program and for the stand-in.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchDir } from '../clean-up';
import { TestCluster } from '../cluster';
import { eventually } from '../eventually';
import { API_BINDINGS, ENDPOINT_SLICES, USERS, WORKSPACES, type Installation, type User } from './installation';
import { startProgram } from './program';
import { startStandIn, type StandIn } from './stand-in/front';

const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const EVERYTHING = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];
/** Without it, kcp heeds no other rule of a workspace. */
const ACCESS = { nonResourceURLs: ['/'], verbs: ['access'] };
/** kcp is slow just after its start, and backs off from a workspace that a finalizer held. */
const TIMEOUT_MS = 80_000;

/** Whether the tests run against the real program. */
export const IS_REAL_KCP = Boolean(process.env.PLUMBLINE_TEST_KCP);

/** The Workspace object of `root:a:b` is `b`, in `root:a`. */
function split(path: string): [parent: string, name: string] {
  const colon = path.lastIndexOf(':');
  return [path.slice(0, colon), path.slice(colon + 1)];
}

export class Kcp {
  private readonly clients = new Map<string, TestCluster>();
  private readonly dir = scratchDir();

  constructor(
    readonly installation: Installation,
    /** Forces replies. The real program has none. */
    readonly standIn?: StandIn,
  ) {}

  /** A client within the workspace at a path or an id. Its `account` is of no use here. */
  in(path: string, user: User = 'admin'): TestCluster {
    return this.clientOf(`${this.installation.server}/clusters/${path}`, user);
  }

  /** A client of an export's virtual workspace, for the consumer with this id, or for all that the endpoint has. */
  through(endpoint: string, id = '*'): TestCluster {
    return this.clientOf(`${endpoint}/clusters/${id}`, 'limited');
  }

  private clientOf(server: string, user: User): TestCluster {
    const key = `${user} ${server}`;
    if (!this.clients.has(key)) {
      const { certificateAuthority, tokens } = this.installation;
      const access = { server, certificateAuthority, token: tokens[user] };
      const kubeconfig = join(this.dir, `kubeconfig-${this.clients.size}`);
      const client = new TestCluster({ access, kubeconfig, auditLog: '' });
      writeFileSync(kubeconfig, client.api.kubeconfig(), { mode: 0o600 });
      this.clients.set(key, client);
    }
    return this.clients.get(key)!;
  }

  /** The text of a kubeconfig. Its server ends in `/clusters/<path>`, or has no path where that is null. */
  kubeconfig(user: User = 'admin', path: string | null = 'root'): string {
    return this.in(path ?? 'root', user).api.kubeconfig(path === null ? { server: this.installation.server } : {});
  }

  /** Creates a workspace and waits until it is ready. Returns the id of its logical cluster. */
  async createWorkspace(path: string, labels: Record<string, string> = {}): Promise<string> {
    await this.beginCreation(path, labels);
    return this.untilReady(path);
  }

  async beginCreation(path: string, labels: Record<string, string> = {}): Promise<void> {
    const [parent, name] = split(path);
    await this.in(parent).ok('POST', WORKSPACES, {
      apiVersion: 'tenancy.kcp.io/v1alpha1',
      kind: 'Workspace',
      metadata: { name, labels },
    });
  }

  untilReady(path: string): Promise<string> {
    return eventually(async () => {
      const workspace = await this.workspaceObject(path);
      assert.equal(workspace?.status?.phase, 'Ready', `${path} is not ready`);
      // A new workspace may pass through Unavailable, and then be called Ready a moment early.
      assert.equal(workspace.metadata.labels?.['tenancy.kcp.io/phase'], 'Ready');
      assert.ok(!workspace.status.initializers?.length, `${path} is still being initialized`);
      return workspace.spec.cluster;
    }, TIMEOUT_MS);
  }

  /** Deletes a workspace and waits until it is gone, which a finalizer inside it can prevent. */
  async deleteWorkspace(path: string): Promise<void> {
    await this.beginDeletion(path);
    await this.untilGone(path);
  }

  async beginDeletion(path: string): Promise<void> {
    const [parent, name] = split(path);
    await this.in(parent).ok('DELETE', `${WORKSPACES}/${name}`);
  }

  untilGone(path: string): Promise<void> {
    return eventually(async () => assert.ok(!(await this.workspaceObject(path)), `${path} is still there`), TIMEOUT_MS);
  }

  /** The Workspace object in the parent, or undefined. */
  workspaceObject(path: string): ReturnType<TestCluster['get']> {
    const [parent, name] = split(path);
    return this.in(parent).get(`${WORKSPACES}/${name}`);
  }

  /** Binds an export in `consumer`, under the export's name, and waits until its kinds are served there. */
  async bind(consumer: string, provider: string, name: string, permissionClaims: object[] = []): Promise<void> {
    const binding = {
      apiVersion: 'apis.kcp.io/v1alpha2',
      kind: 'APIBinding',
      metadata: { name },
      spec: { reference: { export: { path: provider, name } }, permissionClaims },
    };
    // kcp refuses a binding to an export that it has not seen yet.
    await eventually(() => this.in(consumer).ok('POST', API_BINDINGS, binding));
    await this.untilBound(consumer, name);
  }

  /** Returns the APIBinding. */
  untilBound(consumer: string, name: string): ReturnType<TestCluster['get']> {
    return eventually(async () => {
      const binding = await this.in(consumer).get(`${API_BINDINGS}/${name}`);
      assert.equal(binding?.status?.phase, 'Bound', `${name} is not bound in ${consumer}`);
      for (const { group, resource, storageVersions } of binding.status.boundResources ?? []) {
        await this.in(consumer).ok('GET', `/apis/${group}/${storageVersions.at(-1)}/${resource}?limit=1`);
      }
      return binding;
    }, TIMEOUT_MS);
  }

  untilUnbound(consumer: string, name: string): Promise<void> {
    return eventually(async () => {
      assert.ok(!(await this.in(consumer).get(`${API_BINDINGS}/${name}`)), `${name} is still bound in ${consumer}`);
    }, TIMEOUT_MS);
  }

  /** Waits until an export's slice lists so many endpoints, and returns their URLs. */
  untilEndpoints(provider: string, name: string, count = 1): Promise<string[]> {
    return eventually(async () => {
      const { status } = await this.in(provider).ok('GET', `${ENDPOINT_SLICES}/${name}`);
      const urls = (status?.endpoints ?? []).map(({ url }: { url: string }) => url);
      assert.equal(urls.length, count, `${name} has the endpoints [${urls}]`);
      return urls;
    }, TIMEOUT_MS);
  }

  /** Lets the limited user into one workspace, with exactly these RBAC rules in place of any earlier ones. */
  async grant(path: string, rules: object[] = EVERYTHING): Promise<void> {
    const { name } = USERS.limited;
    await this.withhold(path);
    await this.in(path).ok('POST', `${RBAC}/clusterroles`, { metadata: { name }, rules: [ACCESS, ...rules] });
    await this.in(path).ok('POST', `${RBAC}/clusterrolebindings`, {
      metadata: { name },
      roleRef: { kind: 'ClusterRole', name },
      subjects: [{ kind: 'User', name }],
    });
    await this.untilLimitedUserGets(path, 200);
  }

  /** Shuts the limited user out. Its open watches go on, as in Kubernetes. */
  async withhold(path: string): Promise<void> {
    for (const resource of ['clusterrolebindings', 'clusterroles']) {
      await this.in(path).request('DELETE', `${RBAC}/${resource}/${USERS.limited.name}`);
    }
    // The real program lets every user into root, to read its discovery.
    if (path !== 'root' || this.standIn) await this.untilLimitedUserGets(path, 403);
  }

  private untilLimitedUserGets(path: string, status: number): Promise<void> {
    return eventually(async () => assert.equal((await this.in(path, 'limited').request('GET', '/api')).status, status));
  }
}

/** Starts the program that PLUMBLINE_TEST_KCP names, or else the stand-in. */
export async function startKcp(): Promise<Kcp> {
  return IS_REAL_KCP ? new Kcp(await startProgram(process.env.PLUMBLINE_TEST_KCP!)) : startKcpStandIn();
}

/** For tests that force a reply, which the real program cannot be made to give. */
async function startKcpStandIn(): Promise<Kcp & { standIn: StandIn }> {
  const standIn = await startStandIn();
  return new Kcp(standIn.installation, standIn) as Kcp & { standIn: StandIn };
}
