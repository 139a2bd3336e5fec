apiVersion: v2
name: plumbline
description: Keeps objects in Kubernetes clusters and kcp workspaces true to what was declared, and records every edit
type: application
version: 0.2.0
appVersion: 0.2.0
