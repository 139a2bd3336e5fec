// People sign in at the installation's provider. What a sign-in needs between its two steps travels with the browser or the
// client, sealed, so any replica can take the second step and a stranger can make us store nothing.
import type { CodeFlow, DeviceFlow, Provider } from '@plumbline/identity';
import { Problem, type Claims } from '@plumbline/model';
import { KeyError } from '@plumbline/store';
import { z } from 'zod';
import { personOf } from '../access/granted';
import { ownPath } from '../access/return-path';
import { isSame, newSecret, type SecretKind } from '../access/secrets';
import { CODE_FLOW_S, issuedSchema, openSession, type Issued } from '../access/sessions';
import { openBodyOf } from '../bodies/body';
import { openOperation, type OpenCall } from '../operation';

/** What is sealed for each way of signing in. */
interface Flows {
  code: CodeFlow & { returnTo: string; showsToken: boolean };
  device: DeviceFlow;
}

function providerOf({ provider }: OpenCall): Provider {
  if (provider) return provider;
  throw new Problem('NotFound', 'this installation has no provider to sign in with: use a token');
}

function seal<Way extends keyof Flows>({ db }: OpenCall, way: Way, flow: Flows[Way], lifeS: number): string {
  const text = JSON.stringify({ flow, endsAt: Date.now() + lifeS * 1000 });
  return db.cipher.seal(Buffer.from(text), `sign-in:${way}`).toString('base64url');
}

const notStarted = (): Problem =>
  new Problem(
    'Unauthenticated',
    'this sign-in was not started here, at this address, or has taken too long: start again',
  );

function unseal<Way extends keyof Flows>({ db }: OpenCall, way: Way, sealed: string): Flows[Way] {
  try {
    const text = db.cipher.open(Buffer.from(sealed, 'base64url'), `sign-in:${way}`).toString();
    const { flow, endsAt } = JSON.parse(text) as { flow: Flows[Way]; endsAt: number };
    if (endsAt > Date.now()) return flow;
  } catch (error) {
    if (!(error instanceof KeyError)) throw error;
  }
  throw notStarted();
}

async function admit({ db, log }: OpenCall, claims: Claims, kind: SecretKind): Promise<Issued> {
  // The first call of the session finds its grants, since all are newer than this time.
  const holder = { type: 'person' as const, claims, grantIds: [], matchedAt: 0 };
  const issued = await openSession(db, { secret: newSecret(kind), holder, key: `${claims.iss} ${claims.sub}` });
  log.info({ actor: personOf(claims), subject: claims.sub }, 'a person has signed in');
  return issued;
}

export const getSignInMethods = openOperation({
  name: 'getSignInMethods',
  summary: 'Tell how people can sign in',
  input: z.strictObject({}),
  output: z.object({ provider: z.boolean().describe('There is a provider for `/auth/login` to send a browser to') }),
  handler: async ({ provider }) => ({ provider: provider !== undefined }),
});

export const startSignIn = openOperation({
  name: 'startSignIn',
  summary: "Send a browser to the provider's sign-in",
  input: z.object({
    returnTo: z.string().optional().describe('A path of this service, to go to afterwards. The default is `/`'),
    showToken: z.boolean().optional().describe('End on a page with a token for `plumbline login`, and set no session'),
  }),
  output: z.object({ location: z.string(), state: z.string(), flow: z.string() }),
  async handler(call, { returnTo, showToken = false }) {
    const { url, flow } = await providerOf(call).startCodeFlow(`${call.browser?.origin}/auth/callback`);
    const kept = { ...flow, returnTo: ownPath(returnTo), showsToken: showToken };
    return { location: url, state: flow.state, flow: seal(call, 'code', kept, CODE_FLOW_S) };
  },
});

export const finishSignIn = openOperation({
  name: 'finishSignIn',
  summary: 'Take a browser back from the provider, and give it a session',
  input: z.object({ state: z.string().default(''), code: z.string().optional() }),
  output: issuedSchema.extend({ location: z.string().optional(), state: z.string() }),
  async handler(call, { state }) {
    const provider = providerOf(call);
    const flow = unseal(call, 'code', call.browser?.flowOf(state) ?? '');
    if (!isSame(flow.state, state)) throw notStarted();
    const claims = await provider.finishCodeFlow(flow, call.browser!.query);
    if (flow.showsToken) return { ...(await admit(call, claims, 'sessionToken')), state };
    return { ...(await admit(call, claims, 'cookie')), state, location: flow.returnTo };
  },
});

export const startDeviceSignIn = openOperation({
  name: 'startDeviceSignIn',
  summary: 'Start a sign-in that a person approves in a browser anywhere',
  input: z.strictObject({}),
  output: z.object({
    url: z.string().describe('Where the person goes'),
    userCode: z.string().describe('What they enter or confirm there'),
    intervalSeconds: z.number().describe('How long to wait between two questions'),
    flow: z.string().describe('What to ask with. Keep it as a secret'),
  }),
  async handler(call) {
    const started = await providerOf(call).startDeviceFlow();
    if (!started) throw new Problem('Conflict', 'the provider has no device flow for this client');
    const { url, userCode, intervalS, lifeS, flow } = started;
    return { url, userCode, intervalSeconds: intervalS, flow: seal(call, 'device', flow, lifeS) };
  },
});

export const finishDeviceSignIn = openOperation({
  name: 'finishDeviceSignIn',
  summary: 'Ask whether the person has approved. If so, the reply has a token that lasts 12 hours',
  input: z.strictObject({}),
  body: openBodyOf(z.strictObject({ flow: z.string() })),
  output: issuedSchema.partial().extend({ state: z.enum(['pending', 'slow-down', 'approved']) }),
  async handler(call, _, { flow }) {
    const answer = await providerOf(call).pollDeviceFlow(unseal(call, 'device', flow));
    if (answer.state !== 'approved') return answer;
    return { state: answer.state, ...(await admit(call, answer.claims, 'sessionToken')) };
  },
});
