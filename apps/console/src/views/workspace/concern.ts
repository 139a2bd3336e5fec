import type { Workspace } from '../../api/types';
import { conditionOf, sentence } from '../../text/names';
import { relativeTime } from '../../text/times';

/** As for the service's `attention=true`. */
const EXPIRY_WARNING_MS = 14 * 86_400_000;

/** The worst that can be said of a workspace. */
export function concernOf(workspace: Workspace, now: number): { state: string; why: string } {
  const [reachable, discovering] = [conditionOf(workspace, 'Reachable'), conditionOf(workspace, 'Discovering')];
  const expiry = Date.parse(workspace.status.credentialExpiresAt ?? '');
  if (reachable?.status === 'False') return { state: 'unreachable', why: sentence(reachable.message) };
  if (discovering?.status === 'False')
    return { state: 'failed', why: sentence(`it discovers no workspaces: ${discovering.message}`) };
  if (expiry - now < EXPIRY_WARNING_MS)
    return {
      state: 'expiring',
      why: `Its credential ${expiry < now ? 'expired' : 'expires'} ${relativeTime(expiry, now)}.`,
    };
  if (workspace.pause) return { state: 'paused', why: sentence(`it is paused: ${workspace.pause.reason}`) };
  if (reachable?.status === 'True') return { state: 'reachable', why: '' };
  return { state: 'pending', why: 'It has not been contacted yet.' };
}
