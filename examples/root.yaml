# A root of blueprint.yaml, once publication.yaml is published: kubectl apply -f examples/root.yaml
apiVersion: example.com/v1alpha1
kind: Site
metadata:
  name: blog
spec:
  title: Our blog
  pages: [index, about]
  overrides:
    - target: { id: deployment }
      patch:
        spec:
          template:
            spec:
              containers:
                - name: web
                  resources:
                    limits:
                      memory: 256Mi
