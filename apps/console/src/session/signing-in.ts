// Starting and ending a session. Its secret is a cookie that no script can read, and a token is kept nowhere.
import { queryClient } from '../api/cache';
import { bodyOf, rest } from '../api/client';
import { hasStatus } from '../api/failures';
import type { Caller } from '../api/types';
import { notify } from '../ui/notices';

export const CALLER_KEY = ['caller'];

/** Null where nobody is signed in. */
export function readCaller(): Promise<Caller | null> {
  return bodyOf(rest.GET('/v1/whoami')).catch((error: Error) => (hasStatus(error, 401) ? null : Promise.reject(error)));
}

export async function signInWith(token: string): Promise<void> {
  // A header cannot hold every character, and the browser's own error would not name the cause.
  if (!/^[!-~]+$/.test(token)) throw new Error('This is no token: it has a space or a character that tokens lack.');
  await rest.POST('/auth/session', { headers: { authorization: `Bearer ${token}` } });
  const caller = await readCaller();
  if (!caller) throw new Error("The browser has not kept the session's cookie. Allow cookies for this address.");
  await queryClient.cancelQueries({ queryKey: CALLER_KEY });
  queryClient.setQueryData(CALLER_KEY, caller);
}

/** The page is loaded anew, so that nothing of the session stays in memory. */
export async function signOut(): Promise<void> {
  await rest.POST('/auth/logout').catch((error: Error) => (hasStatus(error, 401) ? undefined : Promise.reject(error)));
  location.assign('/');
}

/**
 * `plumbline dev` prints a link with a token in its fragment. It works on loopback alone: elsewhere a stranger's link could
 * sign someone in to the stranger's tenant, where they might then paste a credential.
 */
export async function signInByLink(): Promise<void> {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return;
  history.replaceState(null, '', location.pathname + location.search);
  if (!['127.0.0.1', 'localhost', '[::1]'].includes(location.hostname)) return;
  await signInWith(token).catch((error: Error) => notify(`The link has not signed you in: ${error.message}`));
}
