# In the provider: all that Plumbline's credential needs there, and who may bind the export.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plumbline-provider
rules:
  - nonResourceURLs: [/]
    verbs: [access]
  - apiGroups: [core.kcp.io]
    resources: [logicalclusters]
    verbs: [get]
  - apiGroups: [apis.kcp.io]
    resources: [apiexports, apiexports/content, apiresourceschemas]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [apis.kcp.io]
    resources: [apiexportendpointslices]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: bind-caches
rules:
  - apiGroups: [apis.kcp.io]
    resources: [apiexports]
    resourceNames: [caches.example.com]
    verbs: [bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: bind-caches
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: bind-caches
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
