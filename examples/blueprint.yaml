# A small web site: a page for each entry of `pages`, a Deployment, a Service and, if asked for, an Ingress.
apiVersion: kro.run/v1alpha1
kind: ResourceGraphDefinition
metadata:
  name: site
spec:
  schema:
    group: example.com
    apiVersion: v1alpha1
    kind: Site
    spec:
      title: string | required=true maxLength=80
      replicas: integer | default=2 minimum=1 maximum=10
      image: string | default="nginx:1.27"
      pages: '[]string | default=["index"] uniqueItems=true'
      host: string | default="" description="Set it to get an Ingress"
    status:
      address: ${service.spec.clusterIP}
      availableReplicas: ${deployment.status.availableReplicas}
  resources:
    - id: pages
      forEach:
        - page: ${schema.spec.pages}
      template:
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: ${schema.metadata.name}-${page}
        data: '${{page + ".txt": schema.spec.title + ": " + page}}'

    - id: deployment
      readyWhen:
        - ${deployment.status.availableReplicas >= 1}
      template:
        apiVersion: apps/v1
        kind: Deployment
        metadata:
          name: ${schema.metadata.name}
        spec:
          replicas: ${schema.spec.replicas}
          selector:
            matchLabels:
              app: ${schema.metadata.name}
          template:
            metadata:
              labels:
                app: ${schema.metadata.name}
            spec:
              containers:
                - name: web
                  image: ${schema.spec.image}
                  volumeMounts:
                    - name: pages
                      mountPath: /usr/share/nginx/html
              volumes:
                - name: pages
                  projected:
                    sources: '${pages.map(p, {"configMap": {"name": p.metadata.name}})}'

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
            - port: 80

    # It reads `deployment`, so it is created only once that is ready.
    - id: ingress
      includeWhen:
        - ${schema.spec.host != ""}
      template:
        apiVersion: networking.k8s.io/v1
        kind: Ingress
        metadata:
          name: ${deployment.metadata.name}
        spec:
          rules:
            - host: ${schema.spec.host}
              http:
                paths:
                  - path: /
                    pathType: Prefix
                    backend:
                      service:
                        name: ${service.metadata.name}
                        port:
                          number: 80
