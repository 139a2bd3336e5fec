# A cache as a service. Its pods run on the provider's cluster, and the consumer gets their address.
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata:
  name: cache
spec:
  schema:
    group: example.com
    apiVersion: v1alpha1
    kind: Cache
    spec:
      megabytes: integer | default=64 minimum=16 maximum=1024
    status:
      address: ${service.spec.clusterIP}
  resources:
    - id: deployment
      template:
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: ${schema.metadata.name}
        spec:
          selector:
            matchLabels:
              app: ${schema.metadata.name}
          template:
            metadata:
              labels:
                app: ${schema.metadata.name}
            spec:
              containers:
                - name: memcached
                  image: memcached:1.6
                  args: ['--memory-limit=${string(schema.spec.megabytes)}']

    - id: service
      template:
        apiVersion: v1
        kind: Service
        metadata:
          name: ${schema.metadata.name}
        spec:
          selector:
            app: ${schema.metadata.name}
          ports:
            - port: 11211

    - id: connection
      template:
        apiVersion: v1
        kind: Secret
        metadata:
          name: ${schema.metadata.name}-connection
          annotations:
            plumbline.dev/to-consumer: 'true'
        stringData:
          host: ${service.spec.clusterIP}
          port: '11211'
