// From `prometheus-operator/prometheus-operator`: `pkg/apis/monitoring`.
import { allTrue, hasCondition, is } from '../clauses';
import { inGroup, type Project } from '../rule';

const GROUP = 'monitoring.coreos.com';

export const PROMETHEUS_OPERATOR: Project = {
  name: 'Prometheus operator',
  rules: [
    {
      kinds: inGroup(GROUP, 'Prometheus', 'PrometheusAgent', 'Alertmanager', 'ThanosRuler'),
      ...allTrue('Reconciled', 'Available'),
    },
    {
      // These have a status only behind a feature gate, and only once a workload selects them.
      kinds: inGroup(
        GROUP,
        'ServiceMonitor',
        'PodMonitor',
        'Probe',
        'ScrapeConfig',
        'PrometheusRule',
        'AlertmanagerConfig',
      ),
      current: `!status.?bindings.orValue([]).exists(item, ${hasCondition('item', is('Accepted', 'False'))})`,
      shows: { good: ['Accepted'], within: 'bindings' },
    },
  ],
};
