# A server and a worker on PostgreSQL and Temporal. docs/deployment.md says how to start them.
name: firebreak

x-password: &password ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}

x-firebreak: &firebreak
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  environment:
    FIREBREAK_DATABASE_URL: postgres://firebreak:${POSTGRES_PASSWORD:?}@postgres/firebreak
    FIREBREAK_PSEUDONYM_KEY: ${FIREBREAK_PSEUDONYM_KEY:?make one with openssl rand -hex 32}
    TEMPORAL_ADDRESS: temporal:7233
    TEMPORAL_NAMESPACE: firebreak
  volumes:
    - ${PROJECT_FOLDER:-./deploy}:/project
    # Shared, so that a purge on the worker reaches the backups that the server wrote.
    - state:/project/.firebreak
  depends_on:
    postgres: { condition: service_healthy }
    temporal-namespace: { condition: service_completed_successfully }

services:
  server:
    <<: *firebreak
    command: [serve, --host, 0.0.0.0, --no-worker]
    # A server ends its predecessor's local token, which it knows by the host name.
    hostname: server
    ports: ['127.0.0.1:7117:7117']

  worker:
    <<: *firebreak
    command: [worker, --host, 0.0.0.0, --port, '7118']
    # Its port serves only metrics. It exits if it fails.
    healthcheck: { disable: true }

  postgres:
    image: postgres:16
    restart: unless-stopped
    # Each of Temporal's four services keeps pools of its own.
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: firebreak
      POSTGRES_PASSWORD: *password
    volumes: ['postgres:/var/lib/postgresql/data']
    healthcheck:
      # Over TCP, since the server that runs during first set-up answers on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, firebreak]
      interval: 2s
      retries: 60

  # Safe to run at each start: it makes what is missing, and upgrades the rest.
  temporal-schema:
    image: temporalio/admin-tools:1.31.0
    environment:
      SQL_PASSWORD: *password
    entrypoint: [/bin/sh, -euc]
    command:
      - |
        prepare() {
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u firebreak --db $$1"
          $$tool create
          $$tool setup-schema -v 0.0
          $$tool update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        prepare temporal temporal
        prepare temporal_visibility visibility
    depends_on:
      postgres: { condition: service_healthy }

  # It asks no caller who they are, so its port is not published.
  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: firebreak
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs: [{ source: temporal-dynamic, target: /etc/temporal/dynamic.yaml }]
    healthcheck:
      test: [CMD, nc, -z, localhost, '7233']
      interval: 2s
      retries: 90
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  temporal-namespace:
    image: temporalio/admin-tools:1.31.0
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    entrypoint: [/bin/sh, -euc]
    command:
      - |
        for attempt in $$(seq 30); do
          temporal operator namespace describe --namespace firebreak && exit 0
          temporal operator namespace create --namespace firebreak || true
          sleep 2
        done
        exit 1
    depends_on:
      temporal: { condition: service_healthy }

configs:
  # Temporal does not start without this file, even if it sets nothing.
  temporal-dynamic: { content: '{}' }

volumes:
  postgres:
  state:
