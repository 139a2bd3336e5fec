// The source of dashboards/plumbline.json. `npm run dashboard` writes that file.
import * as common from '@grafana/grafana-foundation-sdk/common';
import * as dashboard from '@grafana/grafana-foundation-sdk/dashboard';
import { DataqueryBuilder, PromQueryFormat } from '@grafana/grafana-foundation-sdk/prometheus';
import * as stat from '@grafana/grafana-foundation-sdk/stat';
import * as table from '@grafana/grafana-foundation-sdk/table';
import * as timeseries from '@grafana/grafana-foundation-sdk/timeseries';

const datasource = { type: 'prometheus', uid: '${datasource}' };
const TENANT = 'tenant=~"$tenant"';
const WORKSPACE = `${TENANT}, workspace=~"$workspace"`;

/** While a workspace moves, two replicas may report it. */
const perWorkspace = (metric: string): string => `max by (tenant, workspace) (${metric}{${WORKSPACE}})`;

function query(expr: string, legend = '', refId = 'A'): DataqueryBuilder {
  return new DataqueryBuilder().expr(expr).legendFormat(legend).refId(refId);
}

const perSubscription = (metric: string): DataqueryBuilder =>
  query(`max by (tenant, subscription) (${metric}{${TENANT}})`, '{{tenant}}/{{subscription}}');

function labelVariable(label: string, selector: string): dashboard.QueryVariableBuilder {
  return new dashboard.QueryVariableBuilder(label)
    .datasource(datasource)
    .query(`label_values(${selector}, ${label})`)
    .refresh(dashboard.VariableRefresh.OnTimeRangeChanged)
    .sort(dashboard.VariableSort.AlphabeticalAsc)
    .multi(true)
    .includeAll(true)
    .allValue('.*')
    .current({ text: 'All', value: '$__all' });
}

/** With an `alarm`, anything above zero takes that colour. */
function count(title: string, expr: string, alarm?: string): stat.PanelBuilder {
  const steps = [{ value: null, color: alarm ? 'green' : 'text' }, ...(alarm ? [{ value: 1, color: alarm }] : [])];
  return new stat.PanelBuilder()
    .title(title)
    .datasource(datasource)
    .span(6)
    .height(4)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']))
    .thresholds(new dashboard.ThresholdsConfigBuilder().mode(dashboard.ThresholdsMode.Absolute).steps(steps))
    .withTarget(query(expr).instant());
}

function graph(title: string, unit: string, ...queries: DataqueryBuilder[]): timeseries.PanelBuilder {
  const legend = new common.VizLegendOptionsBuilder().showLegend(true).placement(common.LegendPlacement.Bottom);
  return new timeseries.PanelBuilder()
    .title(title)
    .datasource(datasource)
    .span(12)
    .height(8)
    .unit(unit)
    .min(0)
    .legend(legend)
    .targets(queries);
}

function countsBy(title: string, counter: string, label: string): timeseries.PanelBuilder {
  const total = `${counter}{${WORKSPACE}}`;
  // A series starts at 1, which increase() would miss.
  const added = `(${total} - ${total} offset $__interval) >= 0 or ${total}`;
  return graph(title, 'short', query(`sum by (${label}) (${added})`, `{{${label}}}`))
    .interval('1m')
    .decimals(0)
    .drawStyle(common.GraphDrawStyle.Bars)
    .fillOpacity(80)
    .stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal));
}

function latency(title: string, histogram: string): timeseries.PanelBuilder {
  const buckets = `sum by (le) (rate(${histogram}_bucket{${TENANT}}[$__rate_interval]))`;
  const quantiles = [50, 99].map((p) => query(`histogram_quantile(${p / 100}, ${buckets})`, `p${p}`, `p${p}`));
  return graph(title, 's', ...quantiles)
    .description('Over all the workspaces of the chosen tenants')
    .showPoints(common.VisibilityMode.Always);
}

/** A table of the series' labels, in the order given. */
function listing(title: string, labels: string[], expr: string): table.PanelBuilder {
  const indexByName = Object.fromEntries(labels.map((label, index) => [label, index]));
  return new table.PanelBuilder()
    .title(title)
    .datasource(datasource)
    .span(12)
    .height(8)
    .noValue('None')
    .withTarget(
      query(`max by (${labels.join(', ')}) (${expr})`)
        .instant()
        .format(PromQueryFormat.Table),
    )
    .withTransformation({ id: 'organize', options: { excludeByName: { Time: true, Value: true }, indexByName } });
}

export function dashboardJson(): string {
  const reachable = perWorkspace('plumbline_workspace_reachable');
  const built = new dashboard.DashboardBuilder('Plumbline')
    .uid('plumbline')
    .tags(['plumbline'])
    .refresh('30s')
    .time({ from: 'now-6h', to: 'now' })
    .withVariable(new dashboard.DatasourceVariableBuilder('datasource').type('prometheus'))
    .withVariable(labelVariable('tenant', 'plumbline_workspace_reachable'))
    .withVariable(labelVariable('workspace', `plumbline_workspace_reachable{${TENANT}}`))
    .withPanel(count('Open drift', `sum(${perWorkspace('plumbline_drift_open')})`, 'orange'))
    .withPanel(count('Unreachable workspaces', `sum(1 - ${reachable})`, 'red'))
    .withPanel(count('Compositions', `sum(${perWorkspace('plumbline_compositions')})`))
    .withPanel(count('Children', `sum(${perWorkspace('plumbline_children')})`))
    .withRow(new dashboard.RowBuilder('Drift'))
    .withPanel(countsBy('Drift by outcome', 'plumbline_drift_total', 'outcome'))
    .withPanel(countsBy('Drift by kind', 'plumbline_drift_total', 'kind'))
    .withPanel(
      graph(
        'Open drift by workspace',
        'short',
        query(`${perWorkspace('plumbline_drift_open')} > 0`, '{{tenant}}/{{workspace}}'),
      ),
    )
    .withPanel(latency('Time to revert', 'plumbline_drift_revert_seconds'))
    .withRow(new dashboard.RowBuilder('Health'))
    .withPanel(
      listing(
        'Unhealthy or paused compositions',
        ['tenant', 'workspace', 'composition', 'type', 'reason'],
        `plumbline_composition_condition{${WORKSPACE}}`,
      ),
    )
    .withPanel(listing('Unreachable workspaces by name', ['tenant', 'workspace'], `${reachable} == 0`))
    .withRow(new dashboard.RowBuilder('Hooks'))
    .withPanel(countsBy('Runs of hooks by outcome', 'plumbline_hook_runs_total', 'outcome'))
    .withPanel(
      listing(
        'Compositions that wait for a hook',
        ['tenant', 'workspace', 'composition'],
        `plumbline_hook_running{${WORKSPACE}}`,
      ),
    )
    .withRow(new dashboard.RowBuilder('Audit feed'))
    .withPanel(
      graph(
        'Audit events taken in',
        'ops',
        query(`sum by (outcome) (rate(plumbline_audit_events_total{${TENANT}}[$__rate_interval]))`, '{{outcome}}'),
      ).description('Over all the workspaces of the chosen tenants'),
    )
    .withPanel(
      graph(
        'The longest silences',
        's',
        query(`topk(10, ${perWorkspace('plumbline_audit_feed_silence_seconds')})`, '{{tenant}}/{{workspace}}'),
      ),
    )
    .withRow(new dashboard.RowBuilder('Subscriptions'))
    .withPanel(graph('Lag of subscriptions', 's', perSubscription('plumbline_subscription_lag_seconds')))
    .withPanel(graph('Entries skipped so far', 'short', perSubscription('plumbline_subscription_skipped_total')))
    .withRow(new dashboard.RowBuilder('Service'))
    .withPanel(latency('Queue wait', 'plumbline_queue_wait_seconds'))
    .withPanel(latency('Time of a reconcile', 'plumbline_reconcile_seconds'))
    .withPanel(
      graph(
        'Requests to API servers',
        'reqps',
        query('sum by (code) (rate(plumbline_kube_requests_total[$__rate_interval]))', '{{code}}'),
      ).description('Over all tenants'),
    )
    .build();
  const panels = built.panels?.map((panel, index) => ({ ...panel, id: index + 1 }));
  return `${JSON.stringify({ ...built, panels }, null, 2)}\n`;
}
