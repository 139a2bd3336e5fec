# A second revision that stalls on a misspelt field. To cure it: plumbline rollback billing --to 1
apiVersion: v1
kind: Namespace
metadata:
  name: billing
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: billing
data:
  billing.yaml: |
    invoices:
      prefix: INV
      dueAfterDays: 30
    reminders:
      afterDays: [7, 14]
---
apiVersion: v1
kind: Secret
metadata:
  name: billing
stringData:
  GATEWAY_KEY: only-for-the-demo
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
spec:
  replicas: 2
  selector:
    matchLabels:
      app: billing
  template:
    metadata:
      labels:
        app: billing
    spec:
      containers:
        - name: billing
          image: registry.example/billing:4.1.0
          ports:
            - name: http
              containerPort: 8080
          envFrom:
            - secretRef:
                name: billing
          readinesProbe:
            httpGet: { path: /healthz, port: http }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 256Mi }
          volumeMounts:
            - name: config
              mountPath: /etc/billing
      volumes:
        - name: config
          configMap:
            name: billing
---
apiVersion: v1
kind: Service
metadata:
  name: billing
spec:
  selector:
    app: billing
  ports:
    - port: 80
      targetPort: http
