# Publishes blueprint.yaml: plumbline blueprint publish site -f examples/publication.yaml
overridable:
  - .spec.template.spec.containers[name="web"].resources
drift:
  allow:
    - target: { kind: Deployment }
      managers: [sidecar-injector]
