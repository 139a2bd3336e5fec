# Each rule aggregates the replica away, so an alert stays the same one when its workspace moves.
groups:
  - name: plumbline
    rules:
      # The condition stays for five minutes after a revert. The counter would miss a workspace's first edit.
      - alert: PlumblineEditReverted
        expr: max by (tenant, workspace, composition) (plumbline_composition_condition{reason="ChildEditReverted"})
        labels: { severity: info }
        annotations:
          summary: 'An edit in {{ $labels.tenant }}/{{ $labels.workspace }}/{{ $labels.composition }} was reverted'
          description: '`plumbline drift` shows the fields and the manager.'

      - alert: PlumblineRevertFailing
        expr: max by (tenant, workspace, composition, reason) (plumbline_composition_condition{reason=~"ChildEditContested|RevertBlocked"})
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: 'Reverts in {{ $labels.tenant }}/{{ $labels.workspace }}/{{ $labels.composition }} do not hold: {{ $labels.reason }}'
          description: 'The ComponentDrift condition names the rival or the refusal.'

      - alert: PlumblineDriftStanding
        expr: max by (tenant, workspace) (plumbline_drift_open) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: 'Drift has stood for an hour in {{ $labels.tenant }}/{{ $labels.workspace }}'
          description: 'Undo the edit, accept it, or end the pause or hold.'

      - alert: PlumblineCompositionStalled
        expr: max by (tenant, workspace, composition, reason) (plumbline_composition_condition{type="Stalled", reason!="HookFailed"})
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.tenant }}/{{ $labels.workspace }}/{{ $labels.composition }} is stalled: {{ $labels.reason }}'
          description: 'Waiting will not help. The Stalled condition names the child and the cause.'

      - alert: PlumblineHookFailed
        expr: max by (tenant, workspace, composition) (plumbline_composition_condition{reason="HookFailed"})
        labels: { severity: warning }
        annotations:
          summary: 'A hook of {{ $labels.tenant }}/{{ $labels.workspace }}/{{ $labels.composition }} has failed'
          description: 'Nothing after it is written. `plumbline status` names it, and `plumbline reconcile` runs it again.'

      - alert: PlumblineHookSlow
        expr: max by (tenant, workspace, composition) (plumbline_hook_running)
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.tenant }}/{{ $labels.workspace }}/{{ $labels.composition }} has waited for hooks for 30 minutes'
          description: 'Its revision or deletion goes on only when they end. `plumbline status` names the hook.'

      - alert: PlumblineWorkspaceUnreachable
        expr: max by (tenant, workspace) (plumbline_workspace_reachable) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.tenant }}/{{ $labels.workspace }} is unreachable'
          description: 'Nothing is applied or reverted there. Its Reachable condition has the cause.'

      - alert: PlumblineCredentialExpiring
        expr: min by (tenant, workspace) (plumbline_credential_expiry_seconds) < 7 * 24 * 3600
        labels: { severity: warning }
        annotations:
          summary: 'The credential of {{ $labels.tenant }}/{{ $labels.workspace }} has less than a week left'
          description: 'Register the workspace again with a new kubeconfig. That writes to no child.'

      # A quiet kcp workspace sends no events either. But an edit of the last five minutes must have sent one.
      # Keep the threshold above PLUMBLINE_DRIFT_WINDOW.
      - alert: PlumblineAuditFeedSilent
        expr: >-
          min by (tenant, workspace) (plumbline_audit_feed_silence_seconds) > 330
          and on (tenant, workspace) plumbline_composition_condition{reason="ChildEditReverted"}
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.tenant }}/{{ $labels.workspace }} has edits, and sends no audit events'
          description: "Their users are not named. Check the feed's token, and the API server's log."

      - alert: PlumblineAuditEventsMalformed
        expr: sum by (tenant) (increase(plumbline_audit_events_total{outcome="malformed"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'Audit events of {{ $labels.tenant }} could not be read'
          description: 'They were skipped. Check what forwards them.'

      - alert: PlumblineSubscriptionLagging
        expr: max by (tenant, subscription) (plumbline_subscription_lag_seconds) > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'The subscription {{ $labels.tenant }}/{{ $labels.subscription }} is over 5 minutes behind'
          description: 'Its entries wait. `plumbline get subscriptions` has the cause.'

      # The count is stored, so this also sees what a replica skipped as it started, which increase() would miss.
      - alert: PlumblineSubscriptionSkipping
        expr: >-
          max by (tenant, subscription) (plumbline_subscription_skipped_total)
          > min by (tenant, subscription) (min_over_time(plumbline_subscription_skipped_total[1h]))
        labels: { severity: warning }
        annotations:
          summary: 'The subscription {{ $labels.tenant }}/{{ $labels.subscription }} has skipped entries'
          description: 'Its receiver refused them, or retention removed them first. `plumbline get subscriptions` says which.'

      - alert: PlumblineQueueSlow
        expr: histogram_quantile(0.99, sum by (tenant, le) (rate(plumbline_queue_wait_seconds_bucket[5m]))) > 10
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Work for {{ $labels.tenant }} waits more than 10 seconds to start'
          description: 'Look for a slow workspace, or add a replica.'

      - alert: PlumblineRedisUnusable
        expr: avg_over_time(plumbline_redis_usable[5m]) < 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} cannot use Redis'
          description: 'Its log names the cause. Reverts and deploys go on without the queue.'

      - alert: PlumblineDown
        expr: absent(up{job=~".*plumbline.*"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'No Plumbline replica answers'
          description: 'Nothing is applied, reverted or recorded until one does.'
