# A cluster on one machine, for trying it out. docs/cluster.md says how to start it.
name: headroom

x-node: &node
  image: headroom
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    HEADROOM_STORE: postgres://headroom:${POSTGRES_PASSWORD:?choose a password of letters and digits}@postgres/headroom
    HEADROOM_LOG_STORE: nats://nats:4222
    HEADROOM_ADMIN_TOKEN: ${HEADROOM_ADMIN_TOKEN:?choose the first token}
    TEMPORAL_ADDRESS: temporal:7233
  volumes:
    - ${HEADROOM_SITE:?give the absolute path of a site}:/site:ro
  depends_on:
    postgres: { condition: service_healthy }
    nats: { condition: service_started }
    temporal: { condition: service_healthy }

services:
  api:
    <<: *node
    build: { context: .., dockerfile: deploy/Dockerfile } # The other nodes use the same image.
    command: [up, /site, --role, api, --host, 0.0.0.0, --public-url, 'http://127.0.0.1:7700']
    ports: ['127.0.0.1:7700:7700']

  analyzer:
    <<: *node
    command: [up, /site, --role, analyzer]
    deploy: { replicas: 2 }

  worker:
    <<: *node
    command: [up, /site, --role, worker, --public-url, 'http://127.0.0.1:7700']

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: headroom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, headroom]
      interval: 2s
      retries: 30

  nats:
    image: nats:2
    restart: unless-stopped
    command: [--jetstream, --store_dir, /data]
    volumes: [nats:/data]

  # The single-binary server, which its makers do not support for production.
  temporal:
    image: temporalio/temporal
    restart: unless-stopped
    command: [server, start-dev, --headless, --ip, 0.0.0.0, --db-filename, /home/temporal/temporal.db]
    volumes: [temporal:/home/temporal]
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace, default]
      interval: 2s
      retries: 30

volumes:
  postgres:
  nats:
  temporal:
