// Keeps a workspace's Reachable condition, its history and the log in step with its probes.
import { settleConditions, storableText, type ConditionDraft } from '@plumbline/model';
import { writeSiteStatus } from '@plumbline/store';
import type { Home } from './home';

const OWN_REASONS = ['IdentityChanged', 'Unauthorized', 'Forbidden', 'Gone'];

function draftOf({ targets: { home } }: Home): ConditionDraft {
  const { outage } = home;
  if (!outage) return { type: 'Reachable', status: 'True', reason: 'Reachable', message: 'the workspace answers' };
  const reason = OWN_REASONS.includes(outage.reason) ? outage.reason : 'Unreachable';
  return { type: 'Reachable', status: 'False', reason, message: storableText(outage.message, 500) };
}

/** Does nothing where the stored condition already says the same. */
export async function reportReachability(home: Home): Promise<void> {
  const { site, settings, lease, targets } = home;
  if (targets.home.state === 'unknown') return;
  const draft = draftOf(home);
  const { conditions } = site.status;
  if (
    conditions.some(
      ({ type, status, reason }) => type === draft.type && status === draft.status && reason === draft.reason,
    )
  )
    return;

  const status = { conditions: settleConditions(conditions, [draft], new Date()) };
  const message = `Reachable is ${draft.status} (${draft.reason}): ${draft.message}`;
  await writeSiteStatus(settings.db, lease, status, [{ type: 'condition.changed', workspace: site.name, message }]);
  site.status = status;
  settings.log[draft.status === 'True' ? 'info' : 'warn']({ tenant: site.tenant, workspace: site.name }, message);
}
