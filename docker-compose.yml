# Redis, the HTTP API and workers. See docs/operations.md.
#
#   printf 'REDIS_PASSWORD=%s\nPASSDOWN_API_TOKEN=%s\n' $(openssl rand -hex 32) $(openssl rand -hex 32) > .env
#   docker compose up --detach --build --scale worker=3
name: passdown

x-passdown: &passdown
  build:
    context: .
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  logging:
    driver: local # rotates, unlike the default
  depends_on:
    redis:
      condition: service_healthy

# A name with no value is passed on only if it is set.
x-store: &store
  PASSDOWN_RETENTION_DAYS:
  PASSDOWN_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env, to the output of openssl rand -hex 32}@redis:6379/0

services:
  redis:
    image: redis:8-alpine
    # Every write reaches the disk before it is acknowledged, and no key is ever evicted.
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env, to the output of openssl rand -hex 32}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory
      - ${REDIS_MAXMEMORY:-2gb}
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes:
      - redis-data:/data
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      timeout: 3s
      start_period: 2m

  api:
    <<: *passdown
    command: [passdown, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *store
      PASSDOWN_API_TOKEN: ${PASSDOWN_API_TOKEN:?set it in .env, to the output of openssl rand -hex 32}
    ports:
      - ${API_ADDRESS:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
      interval: 10s
      timeout: 5s
      start_period: 15s

  worker:
    <<: *passdown
    command: [passdown, worker, --concurrency, "${WORKER_CONCURRENCY:-200}"]
    environment:
      <<: *store
      OPENAI_BASE_URL:
      OPENAI_API_KEY:
      PASSDOWN_MODEL:
      PASSDOWN_MODEL_WINDOW:
      PASSDOWN_MODEL_SHAPE:
      PASSDOWN_MODEL_TIMEOUT:
      PASSDOWN_MODEL_ATTEMPTS:
      PASSDOWN_MODEL_BACKOFF:
      PASSDOWN_REQUESTS_PER_MINUTE:
      PASSDOWN_TOKENS_PER_MINUTE:
      PASSDOWN_JOB_DEADLINE:
      PASSDOWN_IN_FLIGHT_MIB:
    healthcheck:
      test: [CMD, passdown, doctor, --this-worker]
      interval: 30s
      timeout: 10s
      start_period: 15s

volumes:
  redis-data:
