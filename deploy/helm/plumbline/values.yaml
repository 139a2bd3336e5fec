image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ''
  # The chart's appVersion unless set.
  tag: ''
  pullSecrets: []

# Required: the name of a Secret with the keys PLUMBLINE_DATABASE_URL, PLUMBLINE_REDIS_URL, PLUMBLINE_ENCRYPTION_KEYS
# and PLUMBLINE_ADMIN_TOKEN. The chart makes up no secret: a key that changed with a render would lose all data.
existingSecret: ''

# The address at which browsers reach the service, such as https://plumbline.example.com.
publicUrl: ''

# The OpenID provider at which people sign in. Its client's secret, if it has one, is the key PLUMBLINE_OIDC_CLIENT_SECRET
# of existingSecret. The client's redirect URI is publicUrl with /auth/callback.
oidc:
  issuer: ''
  clientId: ''
  # openid, email and profile unless set.
  scopes: []

# Further settings, such as PLUMBLINE_ALLOWED_TARGETS or OTEL_EXPORTER_OTLP_ENDPOINT.
settings: {}

# Flags of `serve`, such as --paused after a restore.
flags: []

# The name of a Secret of type kubernetes.io/tls. With it, REST and gRPC are served over TLS.
tlsSecret: ''

# A private CA, in a Secret or a ConfigMap: name one of them. Its key is mounted as /etc/plumbline/ca/ca.crt, and is
# trusted beside the public CAs, as for rediss:// and for Postgres with sslmode=verify-full.
ca:
  secret: ''
  configMap: ''
  key: ca.crt

# Further volumes of the Pod and mounts of its container, as Kubernetes writes them, such as for a client certificate.
extraVolumes: []
extraVolumeMounts: []

replicas: 2

resources:
  requests:
    cpu: 250m
    memory: 512Mi
  limits:
    memory: 2Gi

serviceAccount:
  # Mounts the account's token, for a workspace that is registered with `inCluster: true`. Bind its roles yourself.
  inCluster: false
  annotations: {}

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Needs the Prometheus operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

podAnnotations: {}
nodeSelector: {}
tolerations: []
