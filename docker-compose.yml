# One replica with its databases and dashboards, published on loopback. docs/operations/deploy.md shows how to make the secrets.
name: plumbline

x-service: &service
  restart: unless-stopped
x-checks: &checks
  interval: 5s
  timeout: 5s
  retries: 12

services:
  plumbline:
    <<: *service
    build: .
    environment:
      PLUMBLINE_DATABASE_URL: postgresql://plumbline:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/plumbline
      PLUMBLINE_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379
      PLUMBLINE_ENCRYPTION_KEYS: ${PLUMBLINE_ENCRYPTION_KEYS:?set it in .env}
      PLUMBLINE_ADMIN_TOKEN: ${PLUMBLINE_ADMIN_TOKEN:?set it in .env}
      PLUMBLINE_ALLOWED_TARGETS: ${PLUMBLINE_ALLOWED_TARGETS:-public}
      PLUMBLINE_ALLOWED_WEBHOOKS: ${PLUMBLINE_ALLOWED_WEBHOOKS:-public}
      # For people to sign in. An empty one counts as unset.
      PLUMBLINE_PUBLIC_URL: ${PLUMBLINE_PUBLIC_URL:-}
      PLUMBLINE_OIDC_ISSUER: ${PLUMBLINE_OIDC_ISSUER:-}
      PLUMBLINE_OIDC_CLIENT_ID: ${PLUMBLINE_OIDC_CLIENT_ID:-}
      PLUMBLINE_OIDC_CLIENT_SECRET: ${PLUMBLINE_OIDC_CLIENT_SECRET:-}
      PLUMBLINE_OIDC_SCOPES: ${PLUMBLINE_OIDC_SCOPES:-}
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:50051:50051
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 30s
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, node, -e, "fetch('http://127.0.0.1:8080/readyz').then((reply) => process.exit(reply.ok ? 0 : 1))"]

  postgres:
    <<: *service
    image: postgres:18
    environment:
      POSTGRES_USER: plumbline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      <<: *checks
      # Over TCP: the server that sets up the data at first start listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=plumbline]

  redis:
    <<: *service
    image: redis:8
    # It holds nothing that must last, so it saves nothing.
    command: [redis-server, --save, '', --requirepass, '${REDIS_PASSWORD:?set it in .env}']
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      <<: *checks
      test: [CMD-SHELL, 'redis-cli ping | grep -q PONG']

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, --spider, 'http://127.0.0.1:9090/-/ready']

  grafana:
    <<: *service
    image: grafana/grafana:12.1.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/var/lib/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: { condition: service_healthy }
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, --spider, 'http://127.0.0.1:3000/api/health']

volumes:
  postgres:
  prometheus:
  grafana:
