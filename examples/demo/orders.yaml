# Three waves: the database, then a hook that migrates it, then the API.
apiVersion: v1
kind: Namespace
metadata:
  name: orders
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: orders
data:
  orders.toml: |
    [database]
    host = "orders-db"
    pool_size = 10

    [checkout]
    reserve_stock_for = "15m"
    currencies = ["EUR", "USD"]
---
apiVersion: v1
kind: Secret
metadata:
  name: orders
stringData:
  POSTGRES_PASSWORD: only-for-the-demo
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: orders-db
spec:
  serviceName: orders-db
  replicas: 1
  selector:
    matchLabels:
      app: orders-db
  template:
    metadata:
      labels:
        app: orders-db
    spec:
      containers:
        - name: postgres
          image: postgres:17
          ports:
            - name: sql
              containerPort: 5432
          envFrom:
            - secretRef:
                name: orders
---
apiVersion: v1
kind: Service
metadata:
  name: orders-db
spec:
  selector:
    app: orders-db
  ports:
    - port: 5432
      targetPort: sql
---
apiVersion: batch/v1
kind: Job
metadata:
  name: orders-migrate
  annotations:
    plumbline.dev/wave: '1'
    argocd.argoproj.io/hook: Sync
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: registry.example/orders:1.12.0
          args: [migrate]
          envFrom:
            - secretRef:
                name: orders
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  annotations:
    plumbline.dev/wave: '2'
spec:
  replicas: 2
  selector:
    matchLabels:
      app: orders
  template:
    metadata:
      labels:
        app: orders
    spec:
      containers:
        - name: orders
          image: registry.example/orders:1.12.0
          ports:
            - name: http
              containerPort: 8080
          envFrom:
            - secretRef:
                name: orders
          readinessProbe:
            httpGet: { path: /healthz, port: http }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 256Mi }
          volumeMounts:
            - name: config
              mountPath: /etc/orders
      volumes:
        - name: config
          configMap:
            name: orders
---
apiVersion: v1
kind: Service
metadata:
  name: orders
  annotations:
    plumbline.dev/wave: '2'
spec:
  selector:
    app: orders
  ports:
    - port: 80
      targetPort: http
