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

/** Does nothing where the stored conditions already say the same. `discovering` is that of its explorer, once known. */
export async function reportReachability(home: Home, discovering?: ConditionDraft): Promise<void> {
  const { site, settings, lease, targets } = home;
  if (targets.home.state === 'unknown') return;
  const { conditions } = site.status;
  const second = site.discover && !site.gone ? (discovering ?? conditions[1]) : undefined;
  const drafts = [draftOf(home), ...(second ? [second] : [])];
  const isStored = (draft: ConditionDraft): boolean =>
    conditions.some(
      ({ type, status, reason }) => type === draft.type && status === draft.status && reason === draft.reason,
    );
  const news = drafts.filter((draft) => !isStored(draft));
  if (!news.length && drafts.length === conditions.length && second?.message === conditions[1]?.message) return;

  const status = { conditions: settleConditions(conditions, drafts, new Date()) };
  const textOf = (draft: ConditionDraft): string =>
    `${draft.type} is ${draft.status} (${draft.reason}): ${draft.message}`;
  const history = news.map((draft) => ({
    type: 'condition.changed' as const,
    workspace: site.name,
    message: textOf(draft),
  }));
  await writeSiteStatus(settings.db, lease, status, history);
  site.status = status;
  for (const draft of news)
    settings.log[draft.status === 'True' ? 'info' : 'warn'](
      { tenant: site.tenant, workspace: site.name },
      textOf(draft),
    );
}
