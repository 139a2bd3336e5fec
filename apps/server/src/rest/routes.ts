// Which operation answers which request. An input field is a path parameter if the path names it, a header if HEADERS
// does, and a query parameter otherwise.
import { operations as op, type Operation } from '@plumbline/control';
import { z } from 'zod';
import { fromProvider, toProvider, withoutSession, withSession, type BrowserReply } from './browsers';
import { CSV, EVENT_STREAM, NDJSON, type StreamFormat } from './stream-formats';

export interface Route {
  method: 'GET' | 'PUT' | 'PATCH' | 'POST' | 'DELETE';
  path: string;
  operation: Operation;
  /** The status of a success that created nothing. It is 200 unless given. */
  status?: number;
  /** Query parameters that a client adds by itself. */
  ignores?: string[];
  /** The streaming operation that answers when one of these formats is asked for. It may be `operation` itself. */
  stream?: { operation: Operation; formats: StreamFormat[] };
  /** For a reply that sets a cookie. `body` is its JSON, if it has any. */
  browser?: { reply: BrowserReply<unknown>; body?: z.ZodType };
}

export const HEADERS: Record<string, string> = { ifMatch: 'If-Match', lastEventId: 'Last-Event-ID' };

/** What the query's `format` may be. It stands in for the Accept header, which a link cannot set, and is no operation's input. */
export const formatNamesOf = ({ stream }: Route): string[] => stream?.formats.flatMap(({ name }) => name ?? []) ?? [];

const T = '/v1/tenants/{tenant}';
const W = `${T}/workspaces/{workspace}`;
const C = `${W}/compositions/{composition}`;
const F = `${T}/fleets/{fleet}`;
const S = `${T}/subscriptions/{subscription}`;
const B = `${T}/blueprints/{blueprint}`;

function route(method: Route['method'], path: string, operation: Operation, more?: Partial<Route>): Route {
  return { method, path, operation, ...more };
}

function browserRoute<Output>(
  method: Route['method'],
  path: string,
  operation: Operation<unknown, unknown, Output>,
  { reply, body }: { reply: BrowserReply<NoInfer<Output>>; body?: z.ZodType },
): Route {
  return route(method, path, operation, {
    status: body ? 200 : 302,
    browser: { reply: reply as BrowserReply<unknown>, body },
  });
}

export const routes: Route[] = [
  route('GET', '/auth/methods', op.getSignInMethods),
  browserRoute('GET', '/auth/login', op.startSignIn, { reply: toProvider }),
  browserRoute('GET', '/auth/callback', op.finishSignIn, { reply: fromProvider }),
  browserRoute('POST', '/auth/session', op.createSession, {
    reply: withSession,
    body: z.object({ expiresAt: z.string() }),
  }),
  browserRoute('POST', '/auth/logout', op.logout, { reply: withoutSession, body: op.logout.output }),
  route('POST', '/auth/device', op.startDeviceSignIn),
  route('POST', '/auth/device/token', op.finishDeviceSignIn),
  route('GET', '/v1/whoami', op.whoami),

  route('GET', '/v1/tenants', op.listTenants),
  route('GET', T, op.getTenant),
  route('PUT', T, op.putTenant),
  route('DELETE', T, op.deleteTenant),

  route('GET', `${T}/tokens`, op.listTokens),
  route('POST', `${T}/tokens`, op.createToken, { status: 201 }),
  route('GET', `${T}/tokens/{id}`, op.getToken),
  route('DELETE', `${T}/tokens/{id}`, op.revokeToken),

  route('GET', `${T}/grants`, op.listGrants),
  route('GET', `${T}/grants/{grant}`, op.getGrant),
  route('PUT', `${T}/grants/{grant}`, op.putGrant),
  route('DELETE', `${T}/grants/{grant}`, op.deleteGrant),
  route('POST', `${T}/token-exchange`, op.exchangeToken),

  route('GET', `${T}/workspaces`, op.listWorkspaces),
  route('GET', W, op.getWorkspace),
  route('PUT', W, op.putWorkspace),
  route('PATCH', W, op.patchWorkspace),
  route('DELETE', W, op.deleteWorkspace),
  route('GET', `${W}/capabilities`, op.getCapabilities),
  // An API server's webhook backend sends `timeout` with every request.
  route('POST', `${W}/audit-events`, op.reportAuditEvents, { ignores: ['timeout'] }),
  route('POST', `${W}/pause`, op.pauseWorkspace),
  route('POST', `${W}/resume`, op.resumeWorkspace),

  route('GET', `${T}/compositions`, op.listAllCompositions),
  route('GET', `${T}/summary`, op.getSummary),
  route('GET', `${T}/drift-counts`, op.countDrift),

  route('GET', `${W}/compositions`, op.listCompositions),
  route('GET', C, op.getComposition),
  route('PUT', C, op.putComposition),
  route('PATCH', C, op.patchComposition),
  route('DELETE', C, op.deleteComposition, { status: 202 }),
  route('GET', `${C}/overview`, op.getCompositionOverview),
  route('GET', `${C}/conditions`, op.listConditions),
  route('GET', `${C}/children`, op.listChildren),
  route('GET', `${C}/hooks`, op.listHooks),
  route('GET', `${C}/revisions`, op.listRevisions),
  route('GET', `${C}/revisions/{generation}`, op.getRevision),
  route('GET', `${C}/revisions/{generation}/diff`, op.compareRevisions),
  route('GET', `${C}/accepted`, op.listAccepted),
  route('DELETE', `${C}/accepted`, op.dropAccepted),
  route('POST', `${C}/plan`, op.planComposition),
  route('POST', `${C}/pause`, op.pauseComposition),
  route('POST', `${C}/resume`, op.resumeComposition),
  route('POST', `${C}/reconcile`, op.reconcileComposition),
  route('POST', `${C}/rollback`, op.rollbackComposition),
  route('POST', `${C}/rollback/plan`, op.planRollback),
  route('POST', `${C}/delete/plan`, op.planDeletion),
  route('POST', `${C}/confirm-prune`, op.confirmPrune),

  route('GET', `${T}/drift`, op.listDrift),
  route('GET', `${T}/drift/{id}`, op.getDrift),
  route('GET', `${T}/drift/{id}/rule`, op.getSettlingRule),
  route('POST', `${T}/drift/{id}/accept`, op.acceptDrift),

  route('GET', `${T}/history`, op.listHistory, { stream: { operation: op.exportHistory, formats: [NDJSON, CSV] } }),
  route('GET', `${T}/history/stream`, op.watchHistory, {
    stream: { operation: op.watchHistory, formats: [EVENT_STREAM] },
  }),
  route('GET', `${T}/history/verify`, op.verifyHistory),
  route('GET', `${T}/history/object`, op.getHistoryObject),

  route('GET', `${T}/subscriptions`, op.listSubscriptions),
  route('GET', S, op.getSubscription),
  route('PUT', S, op.putSubscription),
  route('DELETE', S, op.deleteSubscription),
  route('POST', `${S}/test`, op.testSubscription),

  route('GET', `${T}/blueprints`, op.listBlueprints),
  route('GET', B, op.getBlueprint),
  route('PUT', B, op.putBlueprint),
  route('DELETE', B, op.deleteBlueprint),
  route('GET', `${B}/versions`, op.listBlueprintVersions),
  route('GET', `${B}/versions/{version}`, op.getBlueprintVersion),
  route('GET', `${B}/publications`, op.listBlueprintPublications),

  route('GET', `${W}/publications`, op.listPublications),
  route('GET', `${W}/publications/{blueprint}`, op.getPublication),
  route('GET', `${W}/publications/{blueprint}/binding`, op.getPublicationBinding),
  route('PUT', `${W}/publications/{blueprint}`, op.putPublication),
  route('DELETE', `${W}/publications/{blueprint}`, op.deletePublication),

  route('GET', `${T}/fleets`, op.listFleets),
  route('GET', F, op.getFleet),
  route('PUT', F, op.putFleet),
  route('DELETE', F, op.deleteFleet, { status: 202 }),
  route('POST', `${F}/plan`, op.planFleet),
  route('GET', `${F}/revisions`, op.listFleetRevisions),
  route('GET', `${F}/revisions/{generation}`, op.getFleetRevision),
  route('POST', `${F}/rollback`, op.rollbackFleet),
  route('POST', `${F}/rollback/plan`, op.planFleetRollback),
];
