# The demo scales this by hand, and accepts that edit.
apiVersion: v1
kind: Namespace
metadata:
  name: mailer
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: mailer
data:
  mailer.ini: |
    [smtp]
    host = smtp.example
    port = 587

    [queue]
    batch = 50
    retries = 5
---
apiVersion: v1
kind: Secret
metadata:
  name: mailer
stringData:
  SMTP_PASSWORD: only-for-the-demo
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mailer
spec:
  replicas: 1
  selector:
    matchLabels:
      app: mailer
  template:
    metadata:
      labels:
        app: mailer
    spec:
      containers:
        - name: mailer
          image: registry.example/mailer:3.1.4
          ports:
            - name: http
              containerPort: 8080
          envFrom:
            - secretRef:
                name: mailer
          readinessProbe:
            httpGet: { path: /healthz, port: http }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 256Mi }
          volumeMounts:
            - name: config
              mountPath: /etc/mailer
      volumes:
        - name: config
          configMap:
            name: mailer
---
apiVersion: v1
kind: Service
metadata:
  name: mailer
spec:
  selector:
    app: mailer
  ports:
    - port: 80
      targetPort: http
