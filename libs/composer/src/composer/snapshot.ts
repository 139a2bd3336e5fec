// What the metrics show of one workspace.
import type { HookResult } from '@plumbline/model';
import type { Composition } from '../composition/composition';
import type { Home } from '../workspace/home';
import type { DriftCount } from '../workspace/tally';

export interface WorkspaceSnapshot {
  tenant: string;
  workspace: string;
  reachable: boolean;
  credentialExpiresAt?: Date;
  compositions: number;
  children: number;
  openDrift: number;
  /** The drift records that have entered each state after `since`. */
  drift: DriftCount[];
  /** The runs of hooks that have ended after `since`. */
  hookRuns: Partial<Record<HookResult, number>>;
  since: Date;
  /** The names of the compositions that wait for a hook's Job or Pod. */
  runningHooks: string[];
  /** Where the workspace has an audit feed. */
  lastAuditEventAt: Date | null;
  /** The conditions that are unhealthy, and pauses. */
  troubles: { composition: string; type: string; reason: string }[];
}

const HEALTHY: Record<string, string> = { Applied: 'True', Ready: 'True', Stalled: 'False', ComponentDrift: 'False' };

function troublesOf({ workspace }: Home, { header, status }: Composition): WorkspaceSnapshot['troubles'] {
  if (!header) return [];
  const unhealthy = status.conditions.filter(
    ({ type, status: value, reason }) => value !== HEALTHY[type] && reason !== 'Observing',
  );
  const paused =
    header.paused || header.pausedWorkspaces.includes(workspace.id) ? [{ type: 'Paused', reason: 'Paused' }] : [];
  return [...unhealthy, ...paused].map(({ type, reason }) => ({ composition: header.name, type, reason }));
}

export function snapshotOf(home: Home, compositions: Composition[], lastAuditEventAt: Date | null): WorkspaceSnapshot {
  const { workspace, targets, tally } = home;
  const sum = (count: (composition: Composition) => number): number =>
    compositions.reduce((total, one) => total + count(one), 0);
  return {
    tenant: workspace.tenant,
    workspace: workspace.name,
    reachable: !targets.home.outage,
    credentialExpiresAt: workspace.credentialExpiresAt ?? undefined,
    compositions: compositions.length,
    children: sum(({ inventory }) => inventory.all.size),
    openDrift: sum(({ inventory }) => inventory.sets.drifted.size),
    drift: tally.list(),
    hookRuns: tally.hookRuns,
    since: tally.since,
    runningHooks: compositions.flatMap(({ header, isRunningHook }) => (header && isRunningHook ? header.name : [])),
    lastAuditEventAt,
    troubles: compositions.flatMap((composition) => troublesOf(home, composition)),
  };
}
