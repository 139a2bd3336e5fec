# A collector for telemetry-fleet.yaml. The demo's workspaces are one cluster, so each gets a namespace of its own.
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata:
  name: telemetry
spec:
  schema:
    group: example.com
    apiVersion: v1alpha1
    kind: Telemetry
    spec:
      environment: string | required=true
      version: string | required=true
      replicas: integer | default=1 minimum=1
  resources:
    - id: home
      template:
        apiVersion: v1
        kind: Namespace
        metadata:
          name: telemetry-${schema.spec.environment}

    - id: config
      template:
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: collector
          namespace: ${home.metadata.name}
        data:
          collector.yaml: |
            listen: 0.0.0.0:4317
            export:
              endpoint: https://telemetry.example
              environment: ${schema.spec.environment}

    - id: deployment
      template:
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: collector
          namespace: ${home.metadata.name}
        spec:
          replicas: ${schema.spec.replicas}
          selector:
            matchLabels:
              app: collector
          template:
            metadata:
              labels:
                app: collector
            spec:
              containers:
                - name: collector
                  image: registry.example/collector:${schema.spec.version}
                  volumeMounts:
                    - name: config
                      mountPath: /etc/collector
              volumes:
                - name: config
                  configMap:
                    name: ${config.metadata.name}
