# A web front end, at the last of its three revisions.
apiVersion: v1
kind: Namespace
metadata:
  name: storefront
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: storefront
data:
  nginx.conf: |
    server {
      listen 8080;
      gzip on;
      client_max_body_size 2m;

      location /healthz {
        return 200;
      }
      location /api/ {
        proxy_pass http://orders.orders.svc;
        proxy_read_timeout 30s;
      }
      location / {
        root /srv/storefront;
        expires 1h;
      }
    }
---
apiVersion: v1
kind: Secret
metadata:
  name: storefront
stringData:
  SESSION_KEY: only-for-the-demo
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  replicas: 3
  selector:
    matchLabels:
      app: storefront
  template:
    metadata:
      labels:
        app: storefront
    spec:
      containers:
        - name: storefront
          image: registry.example/storefront:2.5.0
          ports:
            - name: http
              containerPort: 8080
          envFrom:
            - secretRef:
                name: storefront
          readinessProbe:
            httpGet: { path: /healthz, port: http }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 256Mi }
          volumeMounts:
            - name: config
              mountPath: /etc/nginx/conf.d
      volumes:
        - name: config
          configMap:
            name: storefront
---
apiVersion: v1
kind: Service
metadata:
  name: storefront
spec:
  selector:
    app: storefront
  ports:
    - port: 80
      targetPort: http
