# Logging settings for every workspace that is not a sandbox: plumbline fleet apply logging -f examples/fleet.yaml
selector:
  matchExpressions:
    - { key: tier, operator: NotIn, values: [sandbox] }
composition:
  namespace: default
  manifests:
    - apiVersion: v1
      kind: ConfigMap
      metadata:
        name: logging
      data:
        level: info
        format: json
perWorkspace:
  - selector:
      matchLabels: { tier: prod }
    overrides:
      - target: { kind: ConfigMap, name: logging }
        patch:
          data:
            level: warn
rollout:
  batch: 2
  stages:
    - name: canary
      selector:
        matchLabels: { ring: canary }
      soak: 10m
