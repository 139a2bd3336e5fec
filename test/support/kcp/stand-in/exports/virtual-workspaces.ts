// Serves `/services/apiexport/<provider>/<export>/clusters/<consumer or *>`: who may ask for what, and who answers.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { userOf, USERS, type Tokens, type User } from '../../installation';
import { failure, forbidden, NO_SUCH_PAGE, resourceOf, send, verbOf, type Call } from '../replies';
import type { Tree } from '../tree';
import { acceptedClaim, markOf, selects } from './claims';
import { apiPathOf, discovery, resourcesOf, type Resource } from './discovery';
import type { Endpoints } from './endpoints';
import { serveConsumer } from './one-consumer';
import { EXPORT_LABEL, exportKey, type Export, type Records } from './records';
import { Cursors, endWatch, listAll, listReply, WildcardWatch, type Source, type Span } from './wildcard';

const PATH = /^\/services\/apiexport\/([^/]+)\/([^/]+)\/clusters\/(\*|%2A|[a-z0-9-]+)(\/.*)$/;
const READS = ['get', 'list', 'watch'];
const SCHEMA_LOST = failure(500, 'InternalError', 'the watch was cancelled');

/** An authorized request. */
interface Visit {
  shard: number;
  exported: Export;
  call: Call;
  /** Undefined where the virtual workspace has no such resource. */
  resource?: Resource;
}

const kindNameOf = ({ plural, apiVersion }: Resource) => `${plural}.${apiVersion.split('/')[0]}`;

/** Adds the label that keeps a list or a watch to what belongs to the export. */
function narrow(url: URL, { origin }: Resource, key: string): void {
  const own = { exported: '', claimed: markOf(key), bindings: `${EXPORT_LABEL}=${key}` }[origin];
  if (own) url.searchParams.set('labelSelector', [url.searchParams.get('labelSelector'), own].filter(Boolean).join());
}

/** That ends the watches of a kind. The deletion of the export does not. */
function hasLostSchema({ schemaUid }: Resource, exported: Export | undefined): boolean {
  return Boolean(schemaUid && exported && !exported.schemas.some(({ metadata }) => metadata.uid === schemaUid));
}

export class VirtualWorkspaces {
  private readonly cursors = new Cursors();

  constructor(
    private readonly tree: Tree,
    private readonly records: Records,
    private readonly endpoints: Endpoints,
    private readonly tokens: Tokens,
  ) {}

  async serve(shard: number, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, providerId = '', name = '', cluster = '', rest = request.url!] = PATH.exec(request.url!) ?? [];
    const user = userOf(request.headers.authorization, this.tokens);
    if (!user) return send(response, failure(401, 'Unauthorized', 'Unauthorized'));
    const url = new URL(`https://127.0.0.1${rest}`);
    const call = { user: USERS[user].name, method: request.method!, cluster: decodeURIComponent(cluster), url };
    if (!cluster) return send(response, forbidden(call, 'Path not resolved to a valid virtual workspace'));
    if (!(await this.mayUseContent(user, verbOf(call), providerId, name))) return send(response, forbidden(call));
    const exported = this.records.exports.get(exportKey(providerId, name));
    if (!exported) return send(response, { code: 500, body: `Internal Server Error: API export not found: ${name}` });

    const resources = resourcesOf(exported);
    const plural = resourceOf(url).resource;
    if (!plural) return send(response, discovery(url, resources));
    const resource = resources.find((one) => one.plural === plural && url.pathname.startsWith(`${apiPathOf(one)}/`));
    if (resource && !resourceOf(url).name && call.method !== 'POST') narrow(url, resource, exported.key);
    const visit = { shard, exported, call, resource };
    return call.cluster === '*' ? this.serveAll(visit, response) : this.serveOne(visit, request, response);
  }

  private async mayUseContent(user: User, verb: string, providerId: string, name: string): Promise<boolean> {
    const provider = this.tree.at(this.tree.pathOf(providerId));
    if (provider?.id !== providerId) return false;
    const resourceAttributes = { verb, group: 'apis.kcp.io', resource: 'apiexports', subresource: 'content', name };
    const spec = { user: USERS[user].name, groups: [USERS[user].group], resourceAttributes };
    const { master } = await this.tree.backendOf(provider);
    return (await master.ok('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })).status.allowed;
  }

  private async serveOne(visit: Visit, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { shard, exported, call, resource } = visit;
    const binding = this.records.bindingIn(call.cluster, exported.key);
    if (!binding || this.endpoints.shardOf(binding.consumer) !== shard) return send(response, forbidden(call));
    if (!resource) {
      // A kind stays bound when its schema is deleted, but the virtual workspace loses it.
      const asked = resourceOf(call.url);
      return send(response, binding.kinds.has(`${asked.resource}.${asked.group}`) ? NO_SUCH_PAGE : forbidden(call));
    }
    const claim = resource.origin === 'claimed' ? acceptedClaim(resource.plural, exported, binding) : undefined;
    const isAllowed = {
      exported: binding.kinds.has(kindNameOf(resource)),
      claimed: claim?.allows(verbOf(call)),
      bindings: READS.includes(verbOf(call)),
    }[resource.origin];
    if (!isAllowed) return send(response, forbidden(call));
    const { consumer } = binding;
    await serveConsumer(request, response, call.url, { consumer, backend: await this.tree.backendOf(consumer), claim });
  }

  private async serveAll({ shard, exported, call, resource }: Visit, response: ServerResponse): Promise<void> {
    const { url } = call;
    const verb = verbOf(call);
    if (!resource || !['list', 'watch'].includes(verb)) return send(response, NO_SUCH_PAGE);
    if (resourceOf(url).namespace) {
      return send(response, failure(400, 'BadRequest', 'a list or watch of all clusters must span all namespaces'));
    }
    const selectors = Object.fromEntries([...url.searchParams].filter(([key]) => key.endsWith('Selector')));
    const span: Span = { resource, selectors, sources: () => this.sourcesOf(resource, exported.key, shard) };
    const isForcedEmpty = () => resource.origin === 'exported' && this.endpoints.faultOf(shard) === 'empty';
    // A shard serves an exported kind only while one of its workspaces has it bound.
    const isUnserved = isForcedEmpty() || (resource.origin === 'exported' && span.sources().size === 0);
    if (verb === 'list') return send(response, isUnserved ? listReply(resource) : await listAll(span, this.cursors));
    if (response.destroyed) return;

    response.writeHead(200, { 'content-type': 'application/json' });
    const wantsBookmarks = url.searchParams.get('allowWatchBookmarks') === 'true';
    const watch = isUnserved ? undefined : new WildcardWatch(span, this.cursors, response, wantsBookmarks);
    const onChange = () => {
      if (hasLostSchema(resource, this.records.exports.get(exported.key))) endWatch(response, SCHEMA_LOST);
      else if (isForcedEmpty()) watch?.expire();
      else watch?.refresh();
    };
    const seconds = Number(url.searchParams.get('timeoutSeconds'));
    const timer = seconds ? setTimeout(() => response.end(), seconds * 1000) : undefined;
    this.records.listeners.add(onChange);
    response.on('close', () => {
      clearTimeout(timer);
      this.records.listeners.delete(onChange);
    });
    if (watch) watch.start(url.searchParams.get('resourceVersion'));
    else response.flushHeaders();
  }

  private sourcesOf(resource: Resource, key: string, shard: number): Map<string, Source> {
    const { records } = this;
    const sources = new Map<string, Source>();
    for (const consumer of records.consumers.get(key) ?? []) {
      if (!this.tree.has(consumer) || this.endpoints.shardOf(consumer) !== shard) continue;
      const shows = (object: object) => {
        const [exported, binding] = [records.exports.get(key), records.bindingIn(consumer.id, key)];
        const claim = exported && binding && acceptedClaim(resource.plural, exported, binding);
        return !claim || selects(claim, object);
      };
      const binding = records.bindingIn(consumer.id, key);
      if (resource.origin !== 'exported') sources.set(consumer.id, { consumer, shows });
      // Each binding has a CRD of its own, whose watches cannot resume those of an earlier one.
      else if (binding?.kinds.has(kindNameOf(resource))) sources.set(binding.object.metadata.uid, { consumer, shows });
    }
    return sources;
  }
}
