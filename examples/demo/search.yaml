# The demo applies this in mode `report`, so an edit is recorded and stands.
apiVersion: v1
kind: Namespace
metadata:
  name: search
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: search
data:
  search.yaml: |
    index:
      shards: 4
      refresh: 30s
    query:
      timeout: 2s
      fuzzy: true
---
apiVersion: v1
kind: Secret
metadata:
  name: search
stringData:
  INDEX_KEY: only-for-the-demo
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
spec:
  replicas: 2
  selector:
    matchLabels:
      app: search
  template:
    metadata:
      labels:
        app: search
    spec:
      containers:
        - name: search
          image: registry.example/search:0.9.3
          ports:
            - name: http
              containerPort: 8080
          envFrom:
            - secretRef:
                name: search
          readinessProbe:
            httpGet: { path: /healthz, port: http }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          volumeMounts:
            - name: config
              mountPath: /etc/search
      volumes:
        - name: config
          configMap:
            name: search
---
apiVersion: v1
kind: Service
metadata:
  name: search
spec:
  selector:
    app: search
  ports:
    - port: 80
      targetPort: http
