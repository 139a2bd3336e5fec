# Sends Plumbline's alerts to Slack. Put the URL of an incoming webhook in the file that `api_url_file` names.
route:
  receiver: slack
  group_by: [alertname, tenant, workspace]
  group_wait: 30s
  repeat_interval: 12h

# An unreachable workspace explains its other alerts.
inhibit_rules:
  - source_matchers: ['alertname = PlumblineWorkspaceUnreachable']
    target_matchers: ['alertname =~ PlumblineDriftStanding|PlumblineCompositionStalled|PlumblineRevertFailing']
    equal: [tenant, workspace]

receivers:
  - name: slack
    slack_configs:
      - api_url_file: /run/secrets/slack-webhook-url
        channel: '#plumbline'
        send_resolved: true
        title: '{{ .CommonLabels.alertname }} is {{ .Status }}'
        text: |-
          {{ range .Alerts }}{{ .Annotations.summary }}
          {{ end }}{{ .CommonAnnotations.description }}
