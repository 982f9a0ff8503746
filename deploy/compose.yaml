# engross on one host. docs/operations.md says how to start it.
name: engross

x-settings: &settings
  ENGROSS_TEMPORAL_ADDRESS: temporal:7233
  ENGROSS_DATABASE_URL: postgresql://engross:${RECORDS_PASSWORD:?set it in .env}@postgres/engross
  ENGROSS_BLOB_URL: http://engross:${MINIO_PASSWORD:?set it in .env}@minio:9000/contracts
  ENGROSS_PUBLIC_URL: ${PUBLIC_URL:-}
  ENGROSS_SMTP_URL: ${SMTP_URL:-}
  ENGROSS_MAIL_FROM: ${MAIL_FROM:-}
  ENGROSS_MONITOR_ADDRESS: 0.0.0.0:9464
  ENGROSS_CONNECT_SECONDS: 60
  # A container sees all of the host's cores, so the default would not fit the memory limits below.
  ENGROSS_RENDER_PROCESSES: 2

x-engross: &engross
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment: *settings
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # A worker gives the steps in hand 15 s, and as long again to webhooks.
  stop_grace_period: 45s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz')"]
    interval: 15s
    timeout: 10s
    start_period: 60s
  depends_on:
    temporal-namespace: {condition: service_completed_successfully}
    minio: {condition: service_started}

services:
  contracts:
    <<: *engross
    command: [worker, --queue, contracts]
    environment:
      <<: *settings
      ENGROSS_SIGNING_KEY: /run/secrets/signing-key
      ENGROSS_SIGNING_PASSWORD: ${SIGNING_PASSWORD:?set it in .env}
    secrets: [signing-key]
    # Two rendering processes at their cap, and the worker itself.
    mem_limit: 4g
    deploy: {replicas: 2}

  # It has no signing key.
  previews:
    <<: *engross
    command: [worker, --queue, previews]
    mem_limit: 2g
    cpus: 1

  # The HTTP API and the console. It has no signing key either. Put a proxy that speaks TLS in front.
  web:
    <<: *engross
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      ENGROSS_TEMPORAL_UI_URL: http://127.0.0.1:8233
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
    mem_limit: 3g

  postgres:
    image: postgres:18
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      RECORDS_PASSWORD: ${RECORDS_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      # Over TCP, which the image opens only after databases.sql has run.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]
      interval: 3s
      retries: 40
    restart: unless-stopped
    mem_limit: 2g

  minio:
    build: {context: ., dockerfile: minio.Dockerfile}
    environment:
      MINIO_ROOT_USER: engross
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    volumes: [blobs:/data]
    ports: ["127.0.0.1:9000:9000"]
    restart: unless-stopped
    mem_limit: 1g

  temporal-schema:
    image: &temporal-tools temporalio/admin-tools:1.31.0
    environment:
      SQL_PASSWORD: ${POSTGRES_PASSWORD}
    entrypoint: [sh, -euc]
    command:
      - |
        upgrade() {
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u postgres --db $$1"
          $$tool setup-schema -v 0.0
          $$tool update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        upgrade temporal temporal
        upgrade temporal_visibility visibility
    depends_on:
      postgres: {condition: service_healthy}
    mem_limit: 256m

  temporal:
    image: temporalio/server:1.31.0
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: postgres
      POSTGRES_PWD: ${POSTGRES_PASSWORD}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/engross.yaml
    volumes: ["./temporal.yaml:/etc/temporal/engross.yaml:ro"]
    # Temporal and its UI ask for no login and reach every school, so they listen on loopback only.
    ports: ["127.0.0.1:7233:7233"]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 3s
      retries: 60
    depends_on:
      temporal-schema: {condition: service_completed_successfully}
    restart: unless-stopped
    mem_limit: 2g

  temporal-namespace:
    image: *temporal-tools
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [sh, -euc]
    command:
      - |
        until temporal operator namespace describe --namespace default; do
          temporal operator namespace create --namespace default --retention 7d || sleep 2
        done
    depends_on:
      temporal: {condition: service_healthy}
    mem_limit: 256m

  temporal-ui:
    image: temporalio/ui:2.49.1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]
    depends_on:
      temporal: {condition: service_healthy}
    restart: unless-stopped
    mem_limit: 256m

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped
    mem_limit: 512m

secrets:
  signing-key:
    file: ${SIGNING_KEY_FILE:?set it in .env}

volumes:
  postgres:
  blobs:
  prometheus:
