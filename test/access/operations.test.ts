// Each operation's answer to each kind of caller. An operation that is not in the table fails the first test.
import { randomUUID } from 'node:crypto';
import { operations } from '@plumbline/control';
import { cached } from '@plumbline/model';
import { appendHistory } from '@plumbline/store';
import { EVENT_STREAM } from '../../apps/server/src/rest/stream-formats';
import { routes } from '../../apps/server/src/rest/routes';
import { definition, map, startApi, type Installation } from '../api/fixtures';
import { startReceiver, type Receiver } from '../notifications/receiver';
import { Issuer } from './issuer';
import { startProvider } from './provider';

/** The things that are asked for are in the workspace `prod` and the namespace `shop`. */
const CALLERS = [
  'nobody',
  'stranger',
  'admin',
  { role: 'reporter' },
  ...['viewer', 'editor', 'owner'].map((role) => ({ role })),
  ...['viewer', 'editor', 'owner'].map((role) => ({ role, workspaces: ['prod'] })),
  ...['viewer', 'editor', 'owner'].map((role) => ({ role, workspaces: ['stage'] })),
  ...['viewer', 'editor'].map((role) => ({ role, namespaces: ['shop'] })),
  ...['viewer', 'editor'].map((role) => ({ role, namespaces: ['bank'] })),
];

// `ok` gets past authorization. `nil` does too, and the reply tells nothing of the thing.
const TABLE = `
                       no    other                 all workspaces   only prod     only stage    in shop   in bank
                       token tenant admin reporter V   E   O        V   E   O     V   E   O     V   E     V   E
getSignInMethods       ok    ok     ok    ok       ok  ok  ok       ok  ok  ok    ok  ok  ok    ok  ok    ok  ok
startSignIn            ok    ok     ok    ok       ok  ok  ok       ok  ok  ok    ok  ok  ok    ok  ok    ok  ok
finishSignIn           401   401    401   401      401 401 401      401 401 401   401 401 401   401 401   401 401
startDeviceSignIn      ok    ok     ok    ok       ok  ok  ok       ok  ok  ok    ok  ok  ok    ok  ok    ok  ok
finishDeviceSignIn     401   401    401   401      401 401 401      401 401 401   401 401 401   401 401   401 401
exchangeToken          ok    ok     ok    ok       ok  ok  ok       ok  ok  ok    ok  ok  ok    ok  ok    ok  ok
whoami                 401   ok     ok    ok       ok  ok  ok       ok  ok  ok    ok  ok  ok    ok  ok    ok  ok
createSession          401   ok     ok    ok       ok  ok  ok       ok  ok  ok    ok  ok  ok    ok  ok    ok  ok
logout                 401   ok     ok    ok       ok  ok  ok       ok  ok  ok    ok  ok  ok    ok  ok    ok  ok

listTenants            401   ok     ok    403      ok  ok  ok       ok  ok  ok    ok  ok  ok    ok  ok    ok  ok
getTenant              401   404    ok    403      ok  ok  ok       ok  ok  ok    ok  ok  ok    ok  ok    ok  ok
putTenant              401   404    ok    403      403 403 403      403 403 403   403 403 403   403 403   403 403
deleteTenant           401   404    409   403      403 403 403      403 403 403   403 403 403   403 403   403 403

listTokens             401   404    ok    403      403 403 ok       403 403 ok    403 403 nil   403 403   403 403
getToken               401   404    ok    403      403 403 ok       403 403 ok    403 403 404   403 403   403 403
createToken            401   404    ok    403      403 403 ok       403 403 ok    403 403 403   403 403   403 403
revokeToken            401   404    ok    403      403 403 ok       403 403 ok    403 403 404   403 403   403 403
listGrants             401   404    ok    403      403 403 ok       403 403 ok    403 403 nil   403 403   403 403
getGrant               401   404    ok    403      403 403 ok       403 403 ok    403 403 404   403 403   403 403
putGrant               401   404    ok    403      403 403 ok       403 403 ok    403 403 403   403 403   403 403
deleteGrant            401   404    ok    403      403 403 ok       403 403 ok    403 403 404   403 403   403 403
listSubscriptions      401   404    ok    403      403 403 ok       403 403 ok    403 403 nil   403 403   403 403
getSubscription        401   404    ok    403      403 403 ok       403 403 ok    403 403 404   403 403   403 403
putSubscription        401   404    ok    403      403 403 ok       403 403 ok    403 403 409   403 403   403 403
testSubscription       401   404    ok    403      403 403 ok       403 403 ok    403 403 404   403 403   403 403
deleteSubscription     401   404    ok    403      403 403 ok       403 403 ok    403 403 404   403 403   403 403

listWorkspaces         401   404    ok    403      ok  ok  ok       ok  ok  ok    nil nil nil   ok  ok    ok  ok
getWorkspace           401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    ok  ok
getCapabilities        401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    ok  ok
putWorkspace           401   404    ok    403      403 403 ok       403 403 ok    404 404 404   403 403   403 403
patchWorkspace         401   404    ok    403      403 403 ok       403 403 ok    404 404 404   403 403   403 403
deleteWorkspace        401   404    409   403      403 403 409      403 403 409   404 404 404   403 403   403 403
reportAuditEvents      401   404    ok    ok       403 403 ok       403 403 ok    404 404 404   403 403   403 403
pauseWorkspace         401   404    ok    403      403 ok  ok       403 ok  ok    404 404 404   403 403   403 403
resumeWorkspace        401   404    ok    403      403 ok  ok       403 ok  ok    404 404 404   403 403   403 403

listAllCompositions    401   404    ok    403      ok  ok  ok       ok  ok  ok    nil nil nil   ok  ok    nil nil
getSummary             401   404    ok    403      ok  ok  ok       ok  ok  ok    nil nil nil   ok  ok    nil nil
countDrift             401   404    ok    403      ok  ok  ok       ok  ok  ok    nil nil nil   ok  ok    nil nil
listCompositions       401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    nil nil
getComposition         401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    404 404
getCompositionOverview 401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    404 404
listConditions         401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    404 404
listChildren           401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    404 404
listHooks              401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    404 404
listRevisions          401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    404 404
getRevision            401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    404 404
compareRevisions       401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    404 404
listAccepted           401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    404 404
planComposition        401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    403 403
planRollback           401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    404 404
putComposition         401   404    ok    403      403 ok  ok       403 ok  ok    404 404 404   403 ok    403 403
patchComposition       401   404    ok    403      403 ok  ok       403 ok  ok    404 404 404   403 ok    403 404
rollbackComposition    401   404    ok    403      403 ok  ok       403 ok  ok    404 404 404   403 ok    403 404
deleteComposition      401   404    ok    403      403 ok  ok       403 ok  ok    404 404 404   403 ok    403 404
planDeletion           401   404    ok    403      403 ok  ok       403 ok  ok    404 404 404   403 ok    403 404
dropAccepted           401   404    ok    403      403 ok  ok       403 ok  ok    404 404 404   403 ok    403 404
pauseComposition       401   404    ok    403      403 ok  ok       403 ok  ok    404 404 404   403 ok    403 404
resumeComposition      401   404    ok    403      403 ok  ok       403 ok  ok    404 404 404   403 ok    403 404
reconcileComposition   401   404    ok    403      403 ok  ok       403 ok  ok    404 404 404   403 ok    403 404
confirmPrune           401   404    ok    403      403 ok  ok       403 ok  ok    404 404 404   403 ok    403 404

listDrift              401   404    ok    403      ok  ok  ok       ok  ok  ok    nil nil nil   ok  ok    nil nil
getDrift               401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    404 404
getSettlingRule        401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    404 404
acceptDrift            401   404    ok    403      403 ok  ok       403 ok  ok    403 404 404   403 ok    403 404
listHistory            401   404    ok    403      ok  ok  ok       ok  ok  ok    nil nil nil   ok  ok    nil nil
exportHistory          401   404    ok    403      ok  ok  ok       ok  ok  ok    nil nil nil   ok  ok    nil nil
watchHistory           401   404    ok    403      ok  ok  ok       ok  ok  ok    nil nil nil   ok  ok    nil nil
verifyHistory          401   404    ok    403      ok  ok  ok       ok  ok  ok    ok  ok  ok    ok  ok    ok  ok
getHistoryObject       401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    nil nil

listBlueprints         401   404    ok    403      ok  ok  ok       ok  ok  ok    ok  ok  ok    ok  ok    ok  ok
getBlueprint           401   404    ok    403      ok  ok  ok       ok  ok  ok    ok  ok  ok    ok  ok    ok  ok
listBlueprintVersions  401   404    ok    403      ok  ok  ok       ok  ok  ok    ok  ok  ok    ok  ok    ok  ok
getBlueprintVersion    401   404    ok    403      ok  ok  ok       ok  ok  ok    ok  ok  ok    ok  ok    ok  ok
putBlueprint           401   404    ok    403      403 403 ok       403 403 403   403 403 403   403 403   403 403
deleteBlueprint        401   404    409   403      403 403 409      403 403 403   403 403 403   403 403   403 403
listBlueprintPublications 401 404   ok    403      ok  ok  ok       ok  ok  ok    nil nil nil   ok  ok    ok  ok
listPublications       401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    ok  ok
getPublication         401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   ok  ok    ok  ok
getPublicationBinding  401   404    409   403      409 409 409      409 409 409   404 404 404   409 409   409 409
putPublication         401   404    ok    403      403 403 ok       403 403 ok    404 404 404   403 403   403 403
deletePublication      401   404    ok    403      403 403 ok       403 403 ok    404 404 404   403 403   403 403

listFleets             401   404    ok    403      ok  ok  ok       ok  ok  ok    nil nil nil   nil nil   nil nil
getFleet               401   404    ok    403      ok  ok  ok       ok  ok  ok    404 404 404   404 404   404 404
listFleetRevisions     401   404    ok    403      ok  ok  ok       403 403 403   403 403 403   403 403   403 403
getFleetRevision       401   404    ok    403      ok  ok  ok       403 403 403   403 403 403   403 403   403 403
planFleet              401   404    ok    403      ok  ok  ok       403 403 403   403 403 403   403 403   403 403
planFleetRollback      401   404    ok    403      ok  ok  ok       403 403 403   403 403 403   403 403   403 403
putFleet               401   404    ok    403      403 ok  ok       403 403 403   403 403 403   403 403   403 403
rollbackFleet          401   404    ok    403      403 ok  ok       403 403 403   403 403 403   403 403   403 403
deleteFleet            401   404    ok    403      403 403 ok       403 403 403   403 403 403   403 403   403 403
`;

const ANSWERS = new Map(
  TABLE.split('\n')
    .filter((line) => /^\w/.test(line))
    .map((line) => line.split(/ +/))
    .map(([name, ...answers]) => [name, answers]),
);

/** What a reply holds if it tells of the thing. */
const TELLS = {
  ...{ listTokens: /"subject"/, listGrants: /"subject"/, listWorkspaces: /"prod"/, listFleets: /"fleet"/ },
  ...{ getSummary: /"progressing":1|"openDrift":1/, countDrift: /"count"/, getHistoryObject: /"app"/ },
  ...{ listBlueprintPublications: /"prod"/, listSubscriptions: /"subject"/ },
  ...Object.fromEntries(
    ['listAllCompositions', 'listCompositions', 'listDrift', 'listHistory', 'exportHistory', 'watchHistory'].map(
      (name) => [name, /"app"/],
    ),
  ),
};
const QUERIES = {
  compareRevisions: '?from=1',
  getHistoryObject: '?workspace=prod&kind=ConfigMap&name=app',
  watchHistory: '?lastEventId=0',
};

const issuer = new Issuer();
const spec = { namespace: 'shop', manifests: [map('app')] };
const fleet = {
  selector: { matchLabels: { tier: 'prod' } },
  composition: { namespace: 'shop', manifests: [map('fleet')] },
};
const grant = issuer.grant({ match: { sub: 'subject' }, workspaces: ['prod'] });

let site: Installation;
let stranger;
let receiver: Receiver;

beforeAll(async () => {
  const provider = await startProvider();
  site = await startApi(provider.settings);
  receiver = await startReceiver();
  provider.allow(site.api.url);
  stranger = await (await site.newTenant()).issue('owner');
});

async function furnishedTenant() {
  const tenant = await site.newTenant();
  const { api, db } = site;
  const { id: tenantId, T, prod } = tenant;
  await api.ok('PATCH', prod, { labels: { tier: 'prod' } });
  const { uid: compositionId } = await api.ok('PUT', `${prod}/compositions/app`, spec);
  await api.ok('PUT', `${T}/blueprints/site`, definition());
  await api.ok('PUT', `${prod}/publications/site`, {});
  await api.ok('PUT', `${T}/fleets/fleet`, fleet);
  await api.ok('PUT', `${T}/grants/subject`, grant);
  const token = await tenant.issue('viewer', { name: 'subject', workspaces: ['prod'] });
  const maker = await tenant.issue('owner', { name: 'maker', workspaces: ['prod'] });
  await maker.ok('PUT', `${T}/subscriptions/subject`, { url: receiver.url });
  // No composer runs here, so what it would have recorded is put in.
  const child = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name: 'app' };
  const changes = [{ path: '.data.a', change: 'changed', expected: '1', found: '2', manager: 'someone' }];
  const place = { workspace: 'prod', composition: 'app' };
  const record = {
    id: randomUUID(),
    tenantId,
    compositionId,
    childId: randomUUID(),
    ...place,
    target: 'prod',
    ...child,
  };
  await db.prisma.driftRecord.create({
    data: { ...record, state: 'open', changes, facets: [], detectedAt: new Date() },
  });
  await appendHistory(db, tenantId, [
    { type: 'child.created', ...place, child: { workspace: 'prod', ...child }, object: map('app') },
  ]);
  return { ...tenant, tokenId: token.id, recordId: record.id };
}

async function bodyFor(name: string) {
  if (name === 'exchangeToken') return { jwt: await issuer.jwt({ sub: 'subject' }) };
  if (/^(rollback|plan.*Rollback)/.test(name)) return { generation: 1 };
  if (name.startsWith('pause')) return { reason: 'test' };
  return {
    ...{
      putComposition: spec,
      planComposition: spec,
      patchComposition: { mode: 'report' },
      putFleet: fleet,
      planFleet: fleet,
    },
    ...{
      putGrant: grant,
      putSubscription: { url: receiver.origin },
      createToken: { name: 'new', role: 'viewer', workspaces: ['prod'], expiresAt: new Date(Date.now() + 600_000) },
      putBlueprint: definition(),
    },
    ...{
      putWorkspace: { kubeconfig: site.kubeconfig },
      acceptDrift: { reason: 'test' },
      reportAuditEvents: { items: [] },
    },
    finishDeviceSignIn: { flow: 'unknown' },
  }[name];
}

/** A grant and a token make one kind of caller, so the cells of the table take turns between the two. */
async function callerIn(tenant, caller, index: number, byGrant: boolean) {
  if (typeof caller === 'string') return { nobody: site.api.withToken(), stranger, admin: site.api }[caller];
  const name = `caller-${index}`;
  if (!byGrant) return tenant.issue(caller.role, { name, ...caller });
  await site.api.ok('PUT', `${tenant.T}/grants/${name}`, issuer.grant({ match: { sub: name }, ...caller }));
  return issuer.login(site.api, tenant.T, { sub: name });
}

async function answerOf(api, tenant, name: string) {
  const route = routes.find(({ operation, stream }) => [operation.name, stream?.operation.name].includes(name))!;
  const id = route.path.includes('/drift/') ? tenant.recordId : tenant.tokenId;
  const names = {
    tenant: tenant.name,
    workspace: 'prod',
    composition: 'app',
    blueprint: 'site',
    fleet: 'fleet',
    grant: 'subject',
    subscription: 'subject',
    id,
  };
  const path = route.path.replace(/\{(\w+)\}/g, (_, part) => names[part] ?? '1') + (QUERIES[name] ?? '');
  const body = route.operation.body && ((await bodyFor(name)) ?? {});
  const response = await fetch(api.url + path, {
    method: route.method,
    redirect: 'manual',
    body: JSON.stringify(body),
    headers: {
      ...(api.token && { authorization: `Bearer ${api.token}` }),
      ...(body && { 'content-type': 'application/json' }),
      ...(name === 'exportHistory' && { accept: 'application/x-ndjson' }),
    },
  });
  const text = name === 'watchHistory' && response.ok ? await firstBatchOf(response) : await response.text();
  if (response.status >= 400) return String(response.status);
  return TELLS[name]?.test(text) === false ? 'nil' : 'ok';
}

/** A stream opens with one block, and each batch is another, even if it is empty. */
async function firstBatchOf(response: Response) {
  let text = '';
  for await (const part of response.body!.pipeThrough(new TextDecoderStream())) {
    text += part;
    if (text.startsWith(EVENT_STREAM.opening) && text.length > EVENT_STREAM.opening.length && text.endsWith('\n\n'))
      break;
  }
  return text;
}

test('the table has every operation', () => {
  expect([...ANSWERS.keys()].sort()).toEqual(Object.keys(operations).sort());
});

/** What these change, another caller could not find again. */
const isSpent = (name: string, answer: string) => answer === 'ok' && /^(delete|revoke|createToken)/.test(name);

/** The operations that only read share one tenant, and its callers. */
let forReading: ReturnType<typeof stageOf> | undefined;

async function stageOf() {
  const tenant = await furnishedTenant();
  const callers = new Map();
  const caller = (index: number, byGrant: boolean) =>
    cached(callers, `${index} ${byGrant}`, () => callerIn(tenant, CALLERS[index], index, byGrant));
  return { tenant, caller };
}

test.each([...ANSWERS].map(([name, answers], row) => ({ name, answers, row })))(
  '$name',
  async ({ name, answers, row }) => {
    let stage = await (/^(get|list|count|plan|compare)/.test(name) ? (forReading ??= stageOf()) : stageOf());
    const found = [];
    for (const index of CALLERS.keys()) {
      found.push(await answerOf(await stage.caller(index, (row + index) % 2 === 0), stage.tenant, name));
      if (isSpent(name, found.at(-1))) stage = await stageOf();
    }
    expect(found.join(' ')).toBe(answers.join(' '));
  },
);
