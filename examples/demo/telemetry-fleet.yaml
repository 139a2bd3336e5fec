# A second revision, which soaks in staging before it goes on. To undo it: plumbline fleet rollback telemetry --to 1
selector:
  matchExpressions:
    - { key: environment, operator: In, values: [staging, prod-eu, prod-us] }
composition:
  blueprint: { name: telemetry }
  values: { version: 1.8.0 }
  source: https://git.example/platform/telemetry/commit/b7d90e4
perWorkspace:
  - selector: { matchLabels: { environment: staging } }
    values: { environment: staging }
  - selector: { matchLabels: { environment: prod-eu } }
    values: { environment: prod-eu, replicas: 2 }
  - selector: { matchLabels: { environment: prod-us } }
    values: { environment: prod-us, replicas: 2 }
rollout:
  stages:
    - name: staging
      selector: { matchLabels: { environment: staging } }
      soak: 1h
    - name: europe
      selector: { matchLabels: { region: eu } }
      soak: 30m
    - name: america
      selector: { matchLabels: { region: us } }
