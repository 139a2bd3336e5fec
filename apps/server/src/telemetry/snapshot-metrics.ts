// The series of each workspace and subscription are made anew for every collection. The SDK's own instruments would keep
// those of a deleted one for ever, and stop at 2,000 series.
import { ValueType, type Attributes } from '@opentelemetry/api';
import { millisToHrTime } from '@opentelemetry/core';
import { emptyResource } from '@opentelemetry/resources';
import {
  AggregationTemporality,
  DataPointType,
  type MetricData,
  type MetricProducer,
} from '@opentelemetry/sdk-metrics';
import type { ReplicaSnapshot, SubscriptionSnapshot, WorkspaceSnapshot } from '@plumbline/composer';

interface Metric<Snapshot> {
  name: string;
  description: string;
  isCounter?: boolean;
  /** Returns the value of each series, with the labels that it has besides those of its snapshot. */
  values(snapshot: Snapshot, now: number): [number, Attributes?][];
}

const OF_WORKSPACES: Metric<WorkspaceSnapshot>[] = [
  {
    name: 'plumbline_drift_total',
    description: 'Drift records, by the state that they reached',
    isCounter: true,
    values: ({ drift }) => drift.map(({ kind, outcome, count }) => [count, { kind, outcome }]),
  },
  { name: 'plumbline_drift_open', description: 'Drift that still stands', values: ({ openDrift }) => [[openDrift]] },
  { name: 'plumbline_compositions', description: 'Compositions', values: ({ compositions }) => [[compositions]] },
  { name: 'plumbline_children', description: "The compositions' children", values: ({ children }) => [[children]] },
  {
    name: 'plumbline_workspace_reachable',
    description: '1 while the workspace answers, else 0',
    values: ({ reachable }) => [[Number(reachable)]],
  },
  {
    name: 'plumbline_credential_expiry_seconds',
    description: 'Seconds until the credential expires, where that is known',
    values: ({ credentialExpiresAt: at }, now) => (at ? [[Math.round((at.getTime() - now) / 1000)]] : []),
  },
  {
    name: 'plumbline_composition_condition',
    description: '1 for each condition that shows a composition to be unhealthy or paused',
    values: ({ troubles }) => troubles.map(({ composition, type, reason }) => [1, { composition, type, reason }]),
  },
  {
    name: 'plumbline_hook_runs_total',
    description: 'Runs of hooks that have ended',
    isCounter: true,
    values: ({ hookRuns }) => Object.entries(hookRuns).map(([outcome, count]) => [count, { outcome }]),
  },
  {
    name: 'plumbline_hook_running',
    description: "1 while a composition waits for a hook's Job or Pod",
    values: ({ runningHooks }) => runningHooks.map((composition) => [1, { composition }]),
  },
  {
    name: 'plumbline_audit_feed_silence_seconds',
    description: 'Seconds since the last audit event, where the workspace has a feed',
    values: ({ lastAuditEventAt: at }, now) => (at ? [[Math.max(Math.round((now - at.getTime()) / 1000), 0)]] : []),
  },
];

const OF_SUBSCRIPTIONS: Metric<SubscriptionSnapshot>[] = [
  {
    name: 'plumbline_subscription_lag_seconds',
    description: 'The age of the oldest entry that waits to be delivered, or 0',
    values: ({ waitingSince }, now) => [[Math.max(Math.ceil((now - (waitingSince ?? now)) / 1000), 0)]],
  },
  {
    name: 'plumbline_subscription_skipped_total',
    description: 'Entries that the receiver refused, or that retention removed first',
    isCounter: true,
    values: ({ skipped }) => [[skipped]],
  },
];

function dataOf<Snapshot extends { since: Date }>(
  { name, description, isCounter, values }: Metric<Snapshot>,
  snapshots: Snapshot[],
  labelsOf: (snapshot: Snapshot) => Attributes,
): MetricData {
  const now = Date.now();
  const dataPoints = snapshots.flatMap((snapshot) =>
    values(snapshot, now).map(([value, labels]) => ({
      value,
      attributes: { ...labelsOf(snapshot), ...labels },
      startTime: millisToHrTime(snapshot.since.getTime()),
      endTime: millisToHrTime(now),
    })),
  );
  const data = {
    descriptor: { name, description, unit: '', valueType: ValueType.INT },
    aggregationTemporality: AggregationTemporality.CUMULATIVE,
    dataPoints,
  };
  return isCounter
    ? { ...data, dataPointType: DataPointType.SUM, isMonotonic: true }
    : { ...data, dataPointType: DataPointType.GAUGE };
}

export function snapshotMetrics(snapshot: () => ReplicaSnapshot): MetricProducer {
  return {
    async collect() {
      const { workspaces, subscriptions } = snapshot();
      const metrics = [
        ...OF_WORKSPACES.map((metric) =>
          dataOf(metric, workspaces, ({ tenant, workspace }) => ({ tenant, workspace })),
        ),
        ...OF_SUBSCRIPTIONS.map((metric) =>
          dataOf(metric, subscriptions, ({ tenant, subscription }) => ({ tenant, subscription })),
        ),
      ].filter(({ dataPoints }) => dataPoints.length);
      // The reader puts its own resource in place of this one.
      const scopeMetrics = [{ scope: { name: 'plumbline.workspaces' }, metrics }];
      return { resourceMetrics: { resource: emptyResource(), scopeMetrics }, errors: [] };
    },
  };
}
