/* eslint-disable @typescript-eslint/no-explicit-any -- tests read replies as they come */
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { KubeApi, program, startCluster } from '@plumbline/sandbox';
import type { Cluster, ClusterOptions, KubeAccess, KubeReply } from '@plumbline/sandbox';
import { followRequests, type AuditedRequest } from './audit-log';
import { onCleanUp, scratchDir } from './clean-up';
import { run, type Result, type RunOptions } from './commands';
import { eventually } from './eventually';
import { sharedServers, untilCleanUp, type ClusterAddress } from './servers';
import { clusterTuning } from './tuning';

const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const EVERYTHING = [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];

/** A ServiceAccount of its own, so that its requests can be told from those of other test files. */
export interface Account {
  /** Its name, in the namespace `default`, and that of its roles and their bindings. */
  name: string;
  access: KubeAccess;
  /** The text of a kubeconfig. Give `server` to go through a relay. */
  kubeconfig(changes?: Partial<KubeAccess>): string;
  /** Its requests so far. A watch counts when it starts. */
  requests(): AuditedRequest[];
  /** Those that were meant to change something: no dry run, no access review. */
  writes(): AuditedRequest[];
  /** A request is logged a moment after it takes effect, so a list of the writes before `time` could miss the last. */
  writesAfter(time: number): AuditedRequest[];
}

export interface Grants {
  /** RBAC rules for the whole cluster. */
  cluster?: object[];
  /** RBAC rules by namespace. */
  namespaces?: Record<string, object[]>;
}

const uniqueName = (prefix: string) => `${prefix}-${randomBytes(5).toString('hex')}`;

/** A cluster as its administrator sees it. Writes through `request` have the field manager `tester`. */
export class TestCluster {
  readonly api: KubeApi;

  constructor(readonly address: ClusterAddress) {
    this.api = new KubeApi(address.access, 'tester');
    onCleanUp(() => this.api.close());
  }

  request(method: string, path: string, body?: unknown, contentType?: string): Promise<KubeReply<any>> {
    return this.api.request(method, path, body, contentType);
  }

  /** The reply's body. Anything but success throws. */
  async ok(method: string, path: string, body?: unknown, contentType?: string): Promise<any> {
    const reply = await this.request(method, path, body, contentType);
    assert.ok(reply.status < 300, `${method} ${path}: ${reply.status} ${reply.body?.message ?? reply.body}`);
    return reply.body;
  }

  /** The object, or undefined where there is none. */
  async get(path: string): Promise<any> {
    const { status, body } = await this.request('GET', path);
    assert.ok(status === 200 || status === 404, `GET ${path}: ${status}`);
    return status === 200 ? body : undefined;
  }

  async tryKubectl(args: string | string[], options?: RunOptions): Promise<Result> {
    const { kubeconfig } = this.address;
    const flags = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${join(dirname(kubeconfig), 'kubectl-cache')}`];
    return run(await program('kubectl'), [...flags, ...(typeof args === 'string' ? args.split(' ') : args)], options);
  }

  /** kubectl's output. A string is split at its spaces, and a failure throws. */
  async kubectl(args: string | string[], options?: RunOptions): Promise<string> {
    const { code, stdout, stderr } = await this.tryKubectl(args, options);
    assert.equal(code, 0, `kubectl ${args}: ${stderr}`);
    return stdout;
  }

  /** Creates a namespace that no other test uses, and returns its name. */
  async namespace(prefix = 'test'): Promise<string> {
    const name = uniqueName(prefix);
    await this.ok('POST', '/api/v1/namespaces', { metadata: { name } });
    return name;
  }

  /** Creates an account for the product. It may do everything, unless `grants` says what. */
  async account(grants: Grants = { cluster: EVERYTHING }): Promise<Account> {
    const name = uniqueName('product');
    const user = `system:serviceaccount:default:${name}`;
    const accounts = '/api/v1/namespaces/default/serviceaccounts';
    await this.ok('POST', accounts, { metadata: { name } });
    if (grants.cluster) await this.grant(name, user, grants.cluster);
    for (const [namespace, rules] of Object.entries(grants.namespaces ?? {})) {
      await this.grant(name, user, rules, namespace);
    }
    const { status } = await this.ok('POST', `${accounts}/${name}/token`, {
      spec: { expirationSeconds: 400 * 86_400 },
    });
    const access = { ...this.address.access, token: status.token };
    const { auditLog } = this.address;
    // Nobody has the token yet, so the log holds none of its requests.
    const requests = followRequests(auditLog, user, statSync(auditLog, { throwIfNoEntry: false })?.size);
    const isWrite = ({ verb, uri }: AuditedRequest) =>
      /^(create|update|patch|delete)/.test(verb) && !/[?&]dryRun=|\/selfsubject/.test(uri);
    return {
      name,
      access,
      kubeconfig: (changes) => this.api.kubeconfig({ ...access, ...changes }),
      requests,
      writes: () => requests().filter(isWrite),
      writesAfter: (time) => requests().filter((request) => isWrite(request) && request.receivedAt > time),
    };
  }

  private async grant(name: string, user: string, rules: any[], namespace?: string): Promise<void> {
    const [base, kind] = namespace ? [`${RBAC}/namespaces/${namespace}`, 'Role'] : [RBAC, 'ClusterRole'];
    await this.ok('POST', `${base}/${kind.toLowerCase()}s`, { metadata: { name }, rules });
    await this.ok('POST', `${base}/${kind.toLowerCase()}bindings`, {
      metadata: { name },
      roleRef: { kind, name },
      subjects: [{ kind: 'User', name: user }],
    });
    // The authorizer learns of a binding a moment after it is stored.
    const { apiGroups, resources, verbs, resourceNames } = rules.find((rule) => rule.resources);
    const [resource, subresource] = resources[0].split('/');
    const access = { namespace, group: apiGroups[0], resource, subresource, verb: verbs[0], name: resourceNames?.[0] };
    const review = { spec: { user, resourceAttributes: access } };
    await eventually(async () => {
      const { status } = await this.ok('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', review);
      assert.ok(status.allowed, `${user} has not got its role`);
    });
  }

  requestsOf(user: string): AuditedRequest[] {
    return followRequests(this.address.auditLog, user)();
  }
}

/** The cluster that all test files share. It has no controllers. */
export async function sharedCluster(): Promise<TestCluster> {
  return new TestCluster((await sharedServers()).cluster);
}

/** Starts another cluster, which takes some seconds. Its `servers` can be stopped and started. */
export async function ownCluster(options: ClusterOptions = {}): Promise<TestCluster & { servers: Cluster }> {
  const servers = await untilCleanUp(startCluster(scratchDir(), { ...clusterTuning(), audit: true, ...options }));
  return Object.assign(new TestCluster(servers), { servers });
}
