# Settings come from a file named .env beside this one: see docs/hosting.md.
name: stemmarium

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-stemmarium: &stemmarium
  <<: *service
  build: .
  init: true
  cap_drop: [ALL]
  env_file:
    - path: .env
      required: false
  environment:
    STEMMARIUM_URL: ${STEMMARIUM_URL:?set it in .env to the address of the site}
    STEMMARIUM_SECRET_KEY: ${STEMMARIUM_SECRET_KEY:?set it in .env to the output of openssl rand -hex 32}
    DATABASE_URL: postgres://stemmarium@postgres/stemmarium
    # Apart from the address, where some characters would need escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it in .env to the output of openssl rand -hex 32}
    REDIS_URL: redis://redis
  volumes: ["kernels:/data"]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  web:
    <<: *stemmarium
    command: [stemmarium, serve, --workers, "0", --listen, 0.0.0.0]
    # Only the TLS proxy on this host may reach it.
    ports: ["127.0.0.1:${STEMMARIUM_PORT:-8000}:8000"]
    networks: [default, backend]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz?workers=no')"]
      start_period: 60s

  worker:
    <<: *stemmarium
    command: [stemmarium, worker, --workers, "${STEMMARIUM_WORKERS:-2}"]
    # Pages come before searches.
    cpu_shares: 256
    networks: [backend]
    healthcheck:
      test: [CMD, stemmarium, health]
      start_period: 60s

  postgres:
    <<: *service
    image: postgres:15-bookworm
    environment:
      POSTGRES_USER: stemmarium
      POSTGRES_PASSWORD: *password
      POSTGRES_INITDB_ARGS: --data-checksums
    # The web server holds up to 9 connections, and each worker process up to 4.
    command: [postgres, -c, max_connections=300]
    shm_size: 256mb
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [backend]
    healthcheck:
      # Over TCP, which the server opens only once the new database is ready.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, stemmarium]
      interval: 5s
      start_period: 60s

  redis:
    <<: *service
    image: redis:7.2-bookworm
    # Its messages only wake workers, so it keeps nothing on disk.
    command: [redis-server, --save, "", --appendonly, "no"]
    networks: [backend]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

networks:
  backend:
    internal: true

volumes:
  database:
  kernels:
