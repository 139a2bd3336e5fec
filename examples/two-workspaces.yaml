# One composition with a child in a second workspace, `edge`: plumbline apply routing -f examples/two-workspaces.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: origin
data:
  host: shop.example.com
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: upstream
  annotations:
    plumbline.dev/target-workspace: edge
data:
  origin: shop.example.com
