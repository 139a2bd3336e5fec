# A provider and one consumer, below the workspace that this is applied in.
apiVersion: tenancy.kcp.io/v1alpha1
kind: Workspace
metadata:
  name: provider
---
apiVersion: tenancy.kcp.io/v1alpha1
kind: Workspace
metadata:
  name: north
