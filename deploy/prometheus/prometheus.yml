global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # List every replica: each reports only the workspaces that it holds.
  - job_name: plumbline
    static_configs:
      - targets: ['plumbline:9464']

# To send the alerts on, run Alertmanager with alertmanager.example.yml and add:
# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: ['alertmanager:9093']
