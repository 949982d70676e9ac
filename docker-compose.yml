x-segmentd: &segmentd
  build: .
  init: true
  restart: unless-stopped
  environment:
    SEGMENTD_REDIS_URL: redis://redis:6379
    SEGMENTD_STORE_URL: file:///var/lib/segmentd/store
    SEGMENTD_CACHE_DIR: /var/cache/segmentd
    SEGMENTD_ALLOWED_HOSTS: api
    SEGMENTD_API_KEYS: ${SEGMENTD_API_KEYS:-}
    SEGMENTD_CORS_ORIGINS: ${SEGMENTD_CORS_ORIGINS:-}
  volumes:
    - store:/var/lib/segmentd
    - kernels:/var/cache/segmentd
  depends_on:
    redis:
      condition: service_healthy

x-probe: &probe
  interval: 15s
  timeout: 10s
  start_period: 15m # The first start compiles the kernels.

services:
  api:
    <<: *segmentd
    # Open inside the container only: the port is published on loopback. Set SEGMENTD_API_KEYS
    # before publishing it any wider.
    command: [segmentd, api, --host, 0.0.0.0, --port, "8000", --no-auth]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      <<: *probe
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8000/readyz")

  worker-interactive:
    <<: *segmentd
    command: [segmentd, worker, --lane, interactive]
    healthcheck:
      <<: *probe
      test: [CMD, segmentd, worker, --lane, interactive, --check]

  worker-bulk:
    <<: *segmentd
    command: [segmentd, worker, --lane, bulk]
    cpu_shares: 128 # A process's niceness counts only within its own container.
    healthcheck:
      <<: *probe
      test: [CMD, segmentd, worker, --lane, bulk, --check]

  redis:
    image: redis:7.2-alpine
    restart: unless-stopped
    # With the default, `everysec`, a killed Redis can lose writes that it has confirmed.
    command:
      [redis-server, --port, "6379", --dir, /data, --appendonly, "yes", --appendfsync, "no", --save, ""]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 2s
      retries: 30

volumes:
  store:
  kernels:
  redis:
