// Kinds to resources, one group version at a time: kcp has no aggregated discovery.
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { groupKindOf, groupOf, isCustomKind } from '@plumbline/model';
import { failedWith, KubeError } from './kube-error';
import { parseReply } from './replies';

export interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

/** The kinds of one group version, and when they were asked for. */
interface Listing {
  at: number;
  resources: Promise<Resource[]>;
}

/** A miss asks the server again, but many children of one missing kind ask only once. */
const FRESH_MS = 100;
/** What is done to a child. */
const VERBS = ['get', 'list', 'watch', 'create', 'patch', 'delete'];

const segment = z.string().regex(/^[a-z0-9][a-z0-9.-]*$/);
const resourceSchema = z.object({
  name: z.string(),
  kind: z.string(),
  namespaced: z.boolean(),
  verbs: z.array(z.string()).nullish(),
});
const resourcesSchema = z.object({ resources: z.array(resourceSchema).nullish() });
const groupsSchema = z.object({
  groups: z.array(z.object({ name: segment, preferredVersion: z.object({ version: segment }) })).max(10_000),
});
const groupSchema = z.object({ versions: z.array(z.object({ version: segment })).max(100) });

export function apiPathOf(apiVersion: string): string {
  return `${groupOf(apiVersion) ? '/apis' : '/api'}/${apiVersion.split('/').map(encodeURIComponent).join('/')}`;
}

/** One kind can have several resources. OpenShift lists `processedtemplates`, which only takes a create, before `templates`. */
function byMostVerbs(a: z.infer<typeof resourceSchema>, b: z.infer<typeof resourceSchema>): number {
  const countOf = ({ verbs }: typeof a): number => VERBS.filter((verb) => verbs?.includes(verb)).length;
  return countOf(b) - countOf(a);
}

/** The built-in kinds that an API root has lately listed. Workspaces that are namespaces of one cluster start together. */
const lately = new LRUCache<string, Resource[]>({ max: 1000, ttl: 5000 });

export class Discovery {
  private readonly cache = new Map<string, Listing>();

  private readonly plurals = new Map<string, string>();

  /** Those with the same `root` tell each other what they find. */
  constructor(
    private readonly get: (path: string) => Promise<unknown>,
    private readonly root: string,
  ) {}

  /** Undefined only where the server says that it has no such kind. */
  async find(apiVersion: string, kind: string): Promise<Resource | undefined> {
    const cached = this.cache.get(apiVersion) ?? this.takeOver(apiVersion) ?? this.load(apiVersion);
    const found = (await cached.resources).find((resource) => resource.kind === kind);
    if (found || performance.now() - cached.at < FRESH_MS) return found;
    const newer = this.cache.get(apiVersion);
    const { resources } = newer && newer !== cached ? newer : this.load(apiVersion);
    return (await resources).find((resource) => resource.kind === kind);
  }

  async require(apiVersion: string, kind: string): Promise<Resource> {
    const resource = await this.find(apiVersion, kind);
    if (!resource)
      throw new KubeError(
        'KindNotFound',
        `the workspace does not serve ${kind} in ${apiVersion}; is its CRD installed?`,
      );
    this.plurals.set(groupKindOf(resource), resource.plural);
    return resource;
  }

  /** The kind in whatever version is served now. */
  async findInAnyVersion(apiVersion: string, kind: string): Promise<Resource | undefined> {
    this.forget(apiVersion);
    const group = groupOf(apiVersion);
    const same = await this.find(apiVersion, kind);
    if (same || !group) return same;
    const reply = await this.getIfServed(`/apis/${encodeURIComponent(group)}`);
    for (const { version } of reply ? parseReply(groupSchema, reply).versions : []) {
      this.forget(`${group}/${version}`);
      const resource = await this.find(`${group}/${version}`, kind);
      if (resource) return resource;
    }
    return undefined;
  }

  /** Every kind that a namespace can hold and that can be listed, in its group's preferred version. */
  async *namespacedKinds(): AsyncGenerator<Pick<Resource, 'apiVersion' | 'kind'>> {
    const { groups } = parseReply(groupsSchema, await this.get('/apis'));
    for (const apiVersion of ['v1', ...groups.map((group) => `${group.name}/${group.preferredVersion.version}`)]) {
      const { resources } = parseReply(resourcesSchema, (await this.getIfServed(apiPathOf(apiVersion))) ?? {});
      for (const { name, kind, namespaced, verbs } of resources ?? [])
        if (namespaced && verbs?.includes('list') && segment.safeParse(name).success) yield { apiVersion, kind };
    }
  }

  /** The plural of a kind that has been found before. It sends no request. */
  pluralOf(ref: { apiVersion: string; kind: string }): string | undefined {
    return this.plurals.get(groupKindOf(ref));
  }

  forget(apiVersion: string): void {
    this.cache.delete(apiVersion);
    lately.delete(`${this.root} ${apiVersion}`);
  }

  private getIfServed(path: string): Promise<unknown> {
    return this.get(path).catch((error: unknown) =>
      failedWith(error, 'KindNotFound') ? undefined : Promise.reject(error),
    );
  }

  /** It is not fresh, so only the server's own answer can say that a kind is missing. */
  private takeOver(apiVersion: string): Listing | undefined {
    const resources = lately.get(`${this.root} ${apiVersion}`);
    if (resources) this.cache.set(apiVersion, { at: -Infinity, resources: Promise.resolve(resources) });
    return this.cache.get(apiVersion);
  }

  private load(apiVersion: string): Listing {
    const resources = this.getIfServed(apiPathOf(apiVersion)).then((reply) =>
      (parseReply(resourcesSchema, reply ?? {}).resources ?? [])
        .filter(({ name }) => segment.safeParse(name).success)
        .sort(byMostVerbs)
        .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, namespaced })),
    );
    const entry = { at: performance.now(), resources };
    this.cache.set(apiVersion, entry);
    resources.then(
      (found) => isCustomKind({ apiVersion }) || lately.set(`${this.root} ${apiVersion}`, found),
      () => this.forget(apiVersion),
    );
    return entry;
  }
}
