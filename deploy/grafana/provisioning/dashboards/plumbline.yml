apiVersion: 1
providers:
  - name: plumbline
    type: file
    options: { path: /var/lib/grafana/dashboards }
