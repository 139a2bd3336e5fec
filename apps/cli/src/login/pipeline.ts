// A pipeline shows a JWT that its platform has given it, and so stores no secret.
import { isObject, messagesOf } from '@plumbline/model';
import type { Client } from '../api/client';
import { ApiFailure } from '../api/failures';
import { EXIT, Failure, refusal } from '../failure';

const TIMEOUT_MS = 30_000;
const NO_JWT = 'What was given is no JWT, which is three parts of base64url with dots between them, alone on one line.';

export const isInGitHubActions = (): boolean =>
  process.env.GITHUB_ACTIONS === 'true' || Boolean(process.env.ACTIONS_ID_TOKEN_REQUEST_URL);

export async function jwtOfGitHubJob(audience: string): Promise<string> {
  const { ACTIONS_ID_TOKEN_REQUEST_URL: address, ACTIONS_ID_TOKEN_REQUEST_TOKEN: token } = process.env;
  if (!address || !token)
    throw refusal(
      'GitHub gives this job no JWT.',
      'Add `id-token: write` to its `permissions`. A pull request from a fork never gets one.',
    );
  try {
    const url = new URL(address);
    url.searchParams.set('audience', audience);
    const reply = await fetch(url, {
      headers: { authorization: `Bearer ${token}` },
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const body: unknown = reply.ok ? await reply.json() : undefined;
    if (isObject(body) && typeof body.value === 'string') return body.value;
    throw new Error(`its reply, with status ${reply.status}, has none`);
  } catch (error) {
    throw new Failure(EXIT.unavailable, `No JWT from GitHub: ${messagesOf(error)}.`, 'Run the job again.');
  }
}

/** The service tells a stranger nothing, but the JWT's holder can read what a grant would have to match. */
async function adviceOnRefusal(jwt: string): Promise<string> {
  if (!/^[\w-]+\.[\w-]+\.[\w-]*$/.test(jwt)) return NO_JWT;
  const { decodeJwt } = await import('jose/jwt/decode');
  try {
    const claims = decodeJwt(jwt);
    if (claims.exp === undefined) return 'It has no `exp`, and a JWT that never ends is not taken.';
    if (claims.exp * 1000 <= Date.now()) return 'It has expired: fetch a new one.';
    return `Check the tenant, and that a grant has this issuer, audience and claims. The service's log has the cause. The JWT says: ${JSON.stringify(claims)}`;
  } catch {
    return NO_JWT;
  }
}

/** `tenant` is that one's route. */
export async function exchange(api: Client, tenant: string, jwt: string): Promise<string> {
  try {
    return (await api.send<{ token: string }>('POST', `${tenant}/token-exchange`, { body: { jwt } })).token;
  } catch (error) {
    if (!(error instanceof ApiFailure) || error.status !== 401) throw error;
    throw new Failure(error.exitCode, error.message, await adviceOnRefusal(jwt));
  }
}
